"""Regression with no penalty, the baseline of both papers."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dialasso.linear import wide
from dialasso.linear.loss import Loss
from dialasso.linear.matrices import Matrix, as_matrix
from dialasso.linear.path import Path, pack, uncentred
from dialasso.linear.regression import read_loss
from dialasso.linear.squared import Squared


def fit_unregularized(
    X: Any,
    y: ArrayLike,
    *,
    loss: str = "logistic",
    sample_weight: ArrayLike | None = None,
    max_iter: int = 100,
) -> Path:
    """At most `max_iter` steps of L-BFGS. Separable data have no optimum, so there is no gap.

    The path has one fit, at λ = 0. The other arguments are those of `fit_path`.
    """
    matrix, offsets = as_matrix(X)
    measure, unit = read_loss(loss, y, sample_weight, matrix.shape[0]), 1.0
    if isinstance(measure, Squared):  # the tolerances are absolute
        unit = np.sqrt(measure.shares @ measure.outcomes**2) or 1.0
        measure = replace(measure, outcomes=measure.outcomes / unit)
    descend = wide.descend if matrix.shape[1] > matrix.shape[0] else _descend
    weights, intercept, converged = descend(matrix, measure, max_iter)
    weights = unit * weights
    fits = [pack(weights, uncentred(weights, unit * intercept + measure.origin, offsets))]
    gaps = np.full(1, np.nan)
    return Path(np.zeros(1), gaps, np.array([converged]), measure.classes, matrix.shape[1], fits)


def _descend(matrix: Matrix, loss: Loss, max_iter: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """As `wide.descend`."""
    from scipy.optimize import minimize  # slow to import, and most matrices are wide

    count = len(start := loss.null_intercept())

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        scores = matrix.scores(flat[count:].reshape(count, -1))
        value, _, residuals = loss.evaluate(scores, flat[:count])
        return value, -np.append(residuals.sum(axis=1), matrix.correlate(residuals))

    options = {"maxiter": max_iter, "maxcor": wide.MEMORY, "gtol": wide.FLAT, "ftol": wide.STALLED}
    start = np.append(start, np.zeros(count * matrix.shape[1]))
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return result.x[count:].reshape(count, -1), result.x[:count], result.success
