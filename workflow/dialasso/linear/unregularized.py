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
    start = np.zeros((matrix.shape[1] + 1, len(loss.null_intercept(labels))))
    start[-1] = loss.null_intercept(labels)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        point = flat.reshape(start.shape)
        value, probabilities = loss.evaluate(labels, matrix @ point[:-1], point[-1])
        residual = loss.residuals(labels, probabilities)
        return value, -np.append(matrix.correlate(residual), residual.sum(axis=0))

    options = {"maxiter": max_iter, "gtol": 1e-7, "ftol": 1e-13}
    result = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    point = result.x.reshape(start.shape)
    fits = [pack(point[:-1], point[-1], offsets)]
    gaps, converged = np.full(1, np.nan), np.array([result.success])
    return Path(np.zeros(1), gaps, converged, classes, matrix.shape[1], fits)
