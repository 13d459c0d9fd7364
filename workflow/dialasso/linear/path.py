"""Fit a penalized logistic regression for each λ of a grid, each to a certified duality gap."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dialasso.linear import active_set, loss, norms
from dialasso.linear.matrices import as_matrix
from dialasso.linear.penalties import Lasso, Penalty

MAX_ROUNDS = 40


class StoppedShort(UserWarning):
    """Some λ did not reach the duality gap that was asked for."""


@dataclass(frozen=True, eq=False)
class Path:
    """Fits at each of `lambdas`. `gaps` are duality gaps over objectives."""

    lambdas: np.ndarray
    gaps: np.ndarray
    converged: np.ndarray
    classes: np.ndarray
    n_columns: int
    fits: list[tuple[np.ndarray, np.ndarray, np.ndarray]]  # as `pack` makes them

    def coef(self, k: int) -> np.ndarray:
        """(1 or classes) × columns. With two classes, the weights favour the second."""
        bits, values, intercept = self.fits[k]
        weights = np.zeros(self.n_columns * len(intercept))
        weights[np.unpackbits(bits, count=len(weights)).view(bool)] = values
        return np.ascontiguousarray(weights.reshape(-1, len(intercept)).T)

    def intercept(self, k: int) -> np.ndarray:
        return self.fits[k][2].copy()


def pack(
    weights: np.ndarray, intercept: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A bit for each weight, those that are not zero, and the intercept for uncentred columns."""
    used = weights.ravel() != 0
    intercept = intercept - offsets @ weights
    if len(intercept) > 1:
        intercept -= intercept.mean()
    return np.packbits(used), weights.ravel()[used], intercept


def fit_path(
    X: Any,
    y: ArrayLike,
    penalty: Penalty = Lasso(),  # noqa: B008 (it is immutable)
    lambdas: ArrayLike | None = None,
    *,
    n_lambdas: int = 50,
    min_ratio: float = 0.05,
    sample_weight: ArrayLike | None = None,
    class_factors: ArrayLike | None = None,
    tol: float = 1e-6,
    stop: Callable[[], bool] | None = None,
) -> Path:
    matrix, offsets = as_matrix(X)
    n_rows, n_columns = matrix.shape
    classes, labels = loss.read_labels(y, sample_weight, n_rows)
    intercept = loss.null_intercept(labels)
    norm = norms.lay_out(penalty, (n_columns, len(intercept)), class_factors)
    both = np.append(np.zeros(n_columns), intercept)
    weights, intercept = both[:-1, None], both[-1:]
    _, probabilities, residual = loss.centre(labels, matrix @ weights, intercept)
    correlations = matrix.correlate(residual).ravel()
    if lambdas is None:
        top = norms.dual_norm(norm, correlations, 0.0) or 1.0
        lambdas = top * np.geomspace(1, min_ratio, n_lambdas)
    lambdas = np.array(lambdas, float)
    factor = active_set.empty_factor(n_rows, n_columns)
    targets = labels.shares * (2 * labels.codes - 1)
    fits, gaps = [], []
    for strength in lambdas:
        if stop and stop():
            raise KeyboardInterrupt
        for attempt in range(MAX_ROUNDS):
            active_set.descend(
                matrix.columns, targets, both, correlations, factor,
                strength * norm.l1, strength * norm.ridge, tol * 0.7**attempt,
            )  # fmt: skip
            fit, probabilities, residual = loss.centre(labels, matrix @ weights, intercept)
            correlations = matrix.correlate(residual).ravel()
            primal = fit + strength * norms.value(norm, weights.ravel())
            shrink = strength / norms.dual_norm(norm, correlations, strength)
            gap = max(1 - loss.entropy(labels, probabilities, shrink) / primal, 0)
            if gap <= tol:
                break
        fits.append(pack(weights, intercept, offsets))
        gaps.append(gap)
    converged = np.array(gaps) <= tol
    if not converged.all():
        warnings.warn(f"the largest gap is {max(gaps):.1e}", StoppedShort, stacklevel=2)
    return Path(lambdas, np.array(gaps), converged, classes, n_columns, fits)
