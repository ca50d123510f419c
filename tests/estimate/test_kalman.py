"""The filter, against the joint normal distribution written out in full."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from unmodeled._estimate.filtering import kalman

ROWS, STATES, CHANNELS = 9, 31, 3  # 31 columns take every width of the compiled products.


@pytest.fixture
def model(rng):
    """Two logs, with a gap."""
    A, C = rng.normal(0, 0.18, (ROWS, STATES, STATES)), rng.normal(size=(ROWS, CHANNELS, STATES))
    fresh, R = np.zeros((ROWS, STATES)), rng.uniform(0.1, 1, (ROWS, CHANNELS))
    A[[0, 5]], fresh[[0, 5]], R[3, 1] = 0, 2, np.inf
    return A, C, rng.normal(size=(ROWS, 1, STATES)), np.array([0.3]), fresh, R


def test_the_innovations_give_the_likelihood_of_all_rows_together(model, rng):
    A, C, G, q, fresh, R = model
    drift, offset = rng.normal(size=(ROWS, STATES, 1)), rng.normal(size=(ROWS, CHANNELS, 1))
    gains = kalman.gains(*model)
    z = kalman.innovations(A, gains, drift, offset)

    steps = np.eye(ROWS * STATES) - np.roll(block_diag(*A), -STATES, axis=1)
    shown, seen = block_diag(*C) @ np.linalg.inv(steps), np.isfinite(R).ravel()
    process = block_diag(*(q * g.T @ g + np.diag(f) for g, f in zip(G, fresh, strict=True)))
    covariance = (shown @ process @ shown.T + np.diag(R.ravel()))[seen][:, seen]
    errors = (shown @ drift.ravel() + offset.ravel())[seen]
    assert (z**2).sum() == pytest.approx(errors @ np.linalg.solve(covariance, errors))
    scales = np.diagonal(gains.W, axis1=1, axis2=2).ravel()[seen]
    assert -2 * np.log(scales).sum() == pytest.approx(np.linalg.slogdet(covariance)[1])


def test_the_adjoint_is_the_transpose(model, rng):
    gains = kalman.gains(*model)
    drift, offset, other = (rng.normal(size=(ROWS, n, 1)) for n in (STATES, CHANNELS, CHANNELS))
    of_drift, of_offset = kalman.adjoint(model[0], gains, other)
    z = kalman.innovations(model[0], gains, drift, offset)
    assert np.vdot(z, other) == pytest.approx(np.vdot(drift, of_drift) + np.vdot(offset, of_offset))


def test_the_adjoint_varies_as_white_innovations_would_make_it(model):
    A, _, G, *_ = model
    gains = kalman.gains(*model)
    every = np.eye(ROWS * CHANNELS).reshape(ROWS, CHANNELS, -1)
    of_drift, of_offset = kalman.adjoint(A, gains, every)
    of_sources, of_offsets = kalman.adjoint_variances(A, gains, G)
    assert of_sources == pytest.approx(((G @ of_drift) ** 2).sum(axis=(0, 2)))
    assert of_offsets == pytest.approx((of_offset**2).sum(axis=2))
