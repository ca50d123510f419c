"""The Kalman filter and smoother of a linear model that varies from row to row.

    x[k] = A[k] x[k-1] + drift[k] + w[k]        error[k] = C[k] x[k] + offset[k] + v[k]

At a log's first row A is zero, so the logs simply follow each other. The error is whitened to
z = W error, and the filtered state is x - M z. The smoother is that of Durbin and Koopman, "Time
Series Analysis by State Space Methods", chapter 4.
"""

from typing import Any, NamedTuple

import numpy as np

from unmodeled._simulate.compiled.matrix_kernel import (
    add_product,
    add_transposed,
    copy,
    multiply,
    multiply_transposed,
    transpose,
)
from unmodeled._simulate.compiled.native import cached, compiled
from unmodeled._types import Array


class Gains(NamedTuple):
    """`WC` is W C, and `P` the predicted covariance. A gap's row of `W` is zero."""

    W: Array
    WC: Array
    M: Array
    P: Array


@compiled
def _at(table: Array, row: int = 0) -> int:
    """Its address. The table must be in C order, and outlive the call."""
    return int(np.int64(table.ctypes.data) + row * table.strides[0])


@cached
def _covariances(
    A: Array, C: Array, G: Array, q: Array, fresh: Array, R: Array, out: Any, scratch: Array
) -> None:
    W, WC, M, P = out
    (m, n), now, moved = C.shape[1:], scratch[0], scratch[1, 0]
    one, other = _at(scratch, 1), _at(scratch, 2)
    for k in range(len(A)):
        multiply(one, _at(A, k), _at(now), (n, n, n))
        transpose(other, one, n)
        multiply(_at(now), _at(A, k), other, (n, n, n))
        for source in range(len(q)):
            change = _at(G, k) + 8 * source * n
            add_product(_at(now), change, change, (n, 1, n), q[source])
        for i in range(n):
            now[i, i] += fresh[k, i]
            for j in range(i):
                now[i, j] = now[j, i] = (now[i, j] + now[j, i]) / 2
        copy(_at(P, k), _at(now), n * n)
        # The channels are taken one at a time, which amounts to Cholesky's factors.
        for c in range(m):
            if R[k, c] == np.inf:
                continue
            multiply(one, _at(C, k) + 8 * c * n, _at(now), (1, n, n))
            variance = 0.0
            for i in range(n):
                variance += C[k, c, i] * moved[i]
            scale = 1 / np.sqrt(max(variance, 0.0) + R[k, c])
            for earlier in range(c):
                shared = 0.0
                for i in range(n):
                    shared += C[k, c, i] * M[k, i, earlier]
                for j in range(earlier + 1):
                    W[k, c, j] -= scale * shared * W[k, earlier, j]
            W[k, c, c] = scale
            for i in range(n):
                M[k, i, c] = moved[i] = scale * moved[i]
            add_product(_at(now), one, one, (n, 1, n), -1.0)
        multiply(_at(WC, k), _at(W, k), _at(C, k), (m, m, n))


def _dense(*tables: Array) -> list[Array]:
    return [np.ascontiguousarray(table, float) for table in tables]


def gains(A: Array, C: Array, G: Array, q: Array, fresh: Array, R: Array) -> Gains:
    """Process noise is the sum of sources `G` (rows, sources, n), with variances `q`.

    `fresh` (rows, n) has further variances, such as those of a start. `R` (rows, channels) has
    those of the measurements, and infinity for a gap.
    """
    rows, m, n = C.shape
    found = Gains(*(np.zeros((rows, *shape)) for shape in ((m, m), (m, n), (n, m), (n, n))))
    _covariances(*_dense(A, C, G, q, fresh, R), tuple(found), np.zeros((3, n + (not n), n)))
    return found


@cached
def _forward(
    A: Array, gains: Any, drift: Array, offset: Array, z: Array, x: Array, scratch: Array
) -> None:
    (W, WC, M, _), (_, m, width), n = gains, z.shape, A.shape[1]
    for k in range(len(A)):
        now, before = _at(scratch, k % 2), _at(scratch, 1 - k % 2)
        copy(now, _at(drift, k), n * width)
        add_product(now, _at(A, k), before, (n, n, width), 1.0)
        if len(x):
            copy(_at(x, k), now, n * width)
        multiply(_at(z, k), _at(WC, k), now, (m, n, width))
        add_product(_at(z, k), _at(W, k), _at(offset, k), (m, m, width), 1.0)
        add_product(now, _at(M, k), _at(z, k), (n, m, width), -1.0)


def innovations(
    A: Array, gains: Gains, drift: Array, offset: Array, predicted: Array | None = None
) -> Array:
    """Whitened errors (rows, channels, k), for k drifts (rows, n, k) and offsets.

    The predicted states go into `predicted`.
    """
    (A, drift, offset), z = _dense(A, drift, offset), np.empty(offset.shape)
    x = np.zeros((0, 0, 0)) if predicted is None else predicted
    _forward(A, tuple(gains), drift, offset, z, x, np.zeros((2, *drift.shape[1:])))
    return z


@cached
def _backward(A: Array, gains: Any, z: Array, r: Array, u: Array, left: Array) -> None:
    (W, WC, M, _), (_, m, width), n = gains, z.shape, A.shape[1]
    r[-1:] = 0
    for k in range(len(A) - 1, -1, -1):
        copy(_at(left), _at(z, k), m * width)
        add_transposed(_at(left), _at(M, k), _at(r, k), (m, n, width), -1.0)
        multiply_transposed(_at(u, k), _at(W, k), _at(left), (m, m, width))
        add_transposed(_at(r, k), _at(WC, k), _at(left), (n, m, width), 1.0)
        if k:
            multiply_transposed(_at(r, k - 1), _at(A, k), _at(r, k), (n, n, width))


def adjoint(A: Array, gains: Gains, z: Array) -> tuple[Array, Array]:
    """The transpose of `innovations`: the slopes of its product with `z` in drifts and offsets."""
    (A, z), r, u = _dense(A, z), np.empty((*A.shape[:2], z.shape[2])), np.empty(z.shape)
    _backward(A, tuple(gains), z, r, u, np.empty(z.shape[1:]))
    return r, u


@cached
def _variances(A: Array, gains: Any, G: Array, out: Any, squares: Array, tall: Array) -> None:
    (W, WC, M, _), (of_w, of_v), (n, m) = gains, out, tall.shape[1:]
    N, one, other = _at(squares, 0), _at(squares, 1), _at(squares, 2)
    K, NM, NK, along = tall[0], tall[1], tall[2], squares[1, 0]
    for k in range(len(A) - 1, -1, -1):
        multiply(_at(K), _at(M, k), _at(W, k), (n, m, m))
        multiply(_at(NM), N, _at(M, k), (n, n, m))
        multiply(_at(NK), _at(NM), _at(W, k), (n, m, m))
        for c in range(m):
            total = 0.0
            for j in range(c, m):
                total += W[k, j, c] ** 2
            for i in range(n):
                total += K[i, c] * NK[i, c]
            of_v[k, c] = total
        # N becomes (1 - M WC)' N (1 - M WC) + WC' WC.
        add_product(N, _at(NM), _at(WC, k), (n, m, n), -1.0)
        copy(_at(K), _at(WC, k), m * n)
        add_transposed(_at(K), _at(M, k), N, (m, n, n), -1.0)
        add_transposed(N, _at(WC, k), _at(K), (n, m, n), 1.0)
        for source in range(G.shape[1]):
            multiply(one, _at(G, k) + 8 * source * n, N, (1, n, n))
            total = 0.0
            for i in range(n):
                total += G[k, source, i] * along[i]
            of_w[source] += total
        multiply_transposed(one, _at(A, k), N, (n, n, n))
        transpose(other, one, n)
        multiply_transposed(N, _at(A, k), other, (n, n, n))


def adjoint_variances(A: Array, gains: Gains, G: Array) -> tuple[Array, Array]:
    """What the squares of `adjoint` are expected to be: along each source in all, and by cell."""
    (A, G), (rows, n, m) = _dense(A, G), gains.M.shape
    found = np.zeros(G.shape[1]), np.zeros((rows, m))
    _variances(A, tuple(gains), G, found, np.zeros((3, n + (not n), n)), np.zeros((3, n, m)))
    return found
