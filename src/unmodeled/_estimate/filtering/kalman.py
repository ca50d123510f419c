"""The Kalman filter and smoother of a linear model that varies from row to row.

    x[k] = A[k] x[k-1] + drift[k] + w[k]        error[k] = C[k] x[k] + offset[k] + v[k]

At a log's first row A is zero, so the logs simply follow each other. The error is whitened to
z = W error, and the filtered state is x - M z. The smoother is that of Durbin and Koopman, "Time
Series Analysis by State Space Methods", chapter 4.
"""

from typing import Any, NamedTuple

import numpy as np

from unmodeled._simulate.compiled.native import cached, outlined_arrays
from unmodeled._types import Array


class Gains(NamedTuple):
    """`WC` is W C, and `P` the predicted covariance. A gap's row of `W` is zero."""

    W: Array
    WC: Array
    M: Array
    P: Array


@outlined_arrays
def _add_product(a: Array, b: Array, into: Array, factor: float) -> None:
    """Most of `a` may be zero, since bodies that do not touch do not mix."""
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            weight = factor * a[i, j]
            if weight != 0:
                for k in range(b.shape[1]):
                    into[i, k] += weight * b[j, k]


@outlined_arrays
def _product(a: Array, b: Array, into: Array) -> None:
    for i in range(into.shape[0]):
        for k in range(into.shape[1]):
            into[i, k] = 0
    _add_product(a, b, into, 1.0)


@outlined_arrays
def _transpose(a: Array, into: Array) -> None:
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            into[j, i] = a[i, j]


@cached
def _covariances(A: Array, C: Array, G: Array, q: Array, fresh: Array, R: Array, out: Any) -> None:
    W, WC, M, P = out
    m, n = C.shape[1:]
    now, one, other = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    moved = np.zeros((n, m))
    for k in range(len(A)):
        _product(A[k], now, one)
        _transpose(one, other)
        _product(A[k], other, now)
        for i in range(n):
            now[i, i] += fresh[k, i]
            for source in range(len(q)):
                weight = q[source] * G[k, source, i]
                if weight != 0:
                    for j in range(n):
                        now[i, j] += weight * G[k, source, j]
        for i in range(n):
            for j in range(i + 1):
                now[i, j] = now[j, i] = P[k, i, j] = P[k, j, i] = (now[i, j] + now[j, i]) / 2
        # The channels are taken one at a time, which amounts to Cholesky's factors.
        for c in range(m):
            if R[k, c] == np.inf:
                continue
            variance = 0.0
            for i in range(n):
                moved[i, c] = 0
                for j in range(n):
                    moved[i, c] += now[i, j] * C[k, c, j]
                variance += C[k, c, i] * moved[i, c]
            W[k, c, c] = scale = 1 / np.sqrt(max(variance, 0.0) + R[k, c])
            for earlier in range(c):
                shared = 0.0
                for i in range(n):
                    shared += C[k, c, i] * M[k, i, earlier]
                for j in range(earlier + 1):
                    W[k, c, j] -= scale * shared * W[k, earlier, j]
            for i in range(n):
                M[k, i, c] = moved[i, c] = scale * moved[i, c]
                for j in range(i + 1):
                    now[i, j] = now[j, i] = now[i, j] - moved[i, c] * moved[j, c]
        _product(W[k], C[k], WC[k])


def gains(A: Array, C: Array, G: Array, q: Array, fresh: Array, R: Array) -> Gains:
    """Process noise is the sum of sources `G` (rows, sources, n), with variances `q`.

    `fresh` (rows, n) has further variances, such as those of a start. `R` (rows, channels) has
    those of the measurements, and infinity for a gap.
    """
    rows, m, n = C.shape
    found = Gains(*(np.zeros((rows, *shape)) for shape in ((m, m), (m, n), (n, m), (n, n))))
    _covariances(A, C, G, q, fresh, R, tuple(found))
    return found


@cached
def _forward(
    A: Array, W: Array, WC: Array, M: Array, drift: Array, offset: Array, z: Array, x: Array
) -> None:
    before, now = np.zeros_like(drift[0]), np.zeros_like(drift[0])
    for k in range(len(A)):
        _product(A[k], before, now)
        for i in range(now.shape[0]):
            for j in range(now.shape[1]):
                before[i, j] = now[i, j] + drift[k, i, j]
        for i in range(now.shape[0] * (len(x) > 0)):
            for j in range(now.shape[1]):
                x[k, i, j] = before[i, j]
        _product(WC[k], before, z[k])
        _add_product(W[k], offset[k], z[k], 1.0)
        _add_product(M[k], z[k], before, -1.0)


def innovations(
    A: Array, gains: Gains, drift: Array, offset: Array, predicted: Array | None = None
) -> Array:
    """Whitened errors (rows, channels, k), for k drifts (rows, n, k) and offsets.

    The predicted states go into `predicted`.
    """
    z, unwanted = np.empty(offset.shape), np.zeros((0, 0, 0))
    given = map(np.ascontiguousarray, (drift, offset))
    _forward(A, *gains[:3], *given, z, unwanted if predicted is None else predicted)
    return z


@cached
def _backward(A: Array, W: Array, WC: Array, M: Array, z: Array, r: Array, u: Array) -> None:
    later, left = np.zeros_like(r[0]), np.zeros_like(z[0])
    for k in range(len(A) - 1, -1, -1):
        for j in range(z.shape[2]):
            for c in range(z.shape[1]):
                left[c, j] = z[k, c, j]
            for i in range(r.shape[1]):
                r[k, i, j] = later[i, j]
        _add_product(M[k].T, later, left, -1.0)
        _product(W[k].T, left, u[k])
        _add_product(WC[k].T, left, r[k], 1.0)
        _product(A[k].T, r[k], later)


def adjoint(A: Array, gains: Gains, z: Array) -> tuple[Array, Array]:
    """The transpose of `innovations`: the slopes of its product with `z` in drifts and offsets."""
    r, u = np.empty((len(A), A.shape[1], z.shape[2])), np.empty(z.shape)
    _backward(A, *gains[:3], np.ascontiguousarray(z), r, u)
    return r, u


@cached
def _variances(A: Array, W: Array, WC: Array, M: Array, G: Array, of_w: Array, of_v: Array) -> None:
    m, n = WC.shape[1:]
    N, one, other, rest = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    K, NK = np.zeros((n, m)), np.zeros((n, m))
    for k in range(len(A) - 1, -1, -1):
        _product(M[k], W[k], K)
        _product(N, K, NK)
        for c in range(m):
            for j in range(m):
                of_v[k, c] += W[k, j, c] ** 2
            for i in range(n):
                of_v[k, c] += K[i, c] * NK[i, c]
        _product(M[k], WC[k], rest)
        for i in range(n):
            rest[i, i] -= 1
        _product(rest.T, N, one)
        _transpose(one, other)
        _product(rest.T, other, N)
        _add_product(WC[k].T, WC[k], N, 1.0)
        for source in range(G.shape[1]):
            for i in range(n):
                for j in range(n * (G[k, source, i] != 0)):
                    of_w[source] += G[k, source, i] * N[i, j] * G[k, source, j]
        _product(A[k].T, N, one)
        _transpose(one, other)
        _product(A[k].T, other, N)


def adjoint_variances(A: Array, gains: Gains, G: Array) -> tuple[Array, Array]:
    """What the squares of `adjoint` are expected to be: along each source in all, and by cell."""
    of_sources, of_offsets = np.zeros(G.shape[1]), np.zeros(gains.W.shape[:2])
    _variances(A, *gains[:3], G, of_sources, of_offsets)
    return of_sources, of_offsets
