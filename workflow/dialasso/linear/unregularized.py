"""Logistic regression with no penalty, the baseline of both papers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from dialasso.linear import loss
from dialasso.linear.matrices import as_matrix
from dialasso.linear.path import Path, pack


def fit_unregularized(
    X: Any, y: ArrayLike, *, sample_weight: ArrayLike | None = None, max_iter: int = 100
) -> Path:
    """At most `max_iter` steps of L-BFGS. Separable data have no optimum, so there is no gap."""
    matrix, offsets = as_matrix(X)
    classes, labels = loss.read_labels(y, sample_weight, matrix.shape[0])
    start = loss.null_intercept(labels)
    count = len(start)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        scores = matrix.scores(flat[count:].reshape(count, -1))
        value, _, residuals = loss.evaluate(labels, scores, flat[:count])
        return value, -np.append(residuals.sum(axis=1), matrix.correlate(residuals))

    options = {"maxiter": max_iter, "gtol": 1e-7, "ftol": 1e-13}
    start = np.append(start, np.zeros(count * matrix.shape[1]))
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    fits = [pack(result.x[count:].reshape(count, -1), result.x[:count], offsets)]
    gaps, converged = np.full(1, np.nan), np.array([result.success])
    return Path(np.zeros(1), gaps, converged, classes, matrix.shape[1], fits)
