"""The weighted log-loss and its dual. One column of scores is the log-odds of the second class."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


class Labels(NamedTuple):
    codes: np.ndarray
    shares: np.ndarray  # of the sample weight; they sum to 1
    totals: np.ndarray  # each class's share


def read_labels(
    y: ArrayLike, sample_weight: ArrayLike | None, n_rows: int
) -> tuple[np.ndarray, Labels]:
    """The sorted classes, and the rows' labels as the kernels take them."""
    y = np.asarray(y)
    if y.shape != (n_rows,):
        raise ValueError(f"y must have one label for each of {n_rows} rows, not shape {y.shape}")
    if (y != y).any():
        raise ValueError("y contains NaN")
    shares = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, float)
    if shares.shape != (n_rows,) or not (np.isfinite(shares) & (shares >= 0)).all():
        raise ValueError(f"sample_weight must be {n_rows} finite numbers, none negative")
    if n_rows and not shares.any():
        raise ValueError("sample_weight is zero for every row")
    classes = np.unique(y[shares > 0])  # a row without weight is as good as absent
    if len(classes) < 2:
        raise ValueError("y needs two or more classes, but has only one class or none")
    codes = np.minimum(np.searchsorted(classes, y), len(classes) - 1)
    shares = shares / shares.sum()
    return classes, Labels(codes, shares, np.bincount(codes, shares))


def null_intercept(labels: Labels) -> np.ndarray:
    logs = np.log(labels.totals)
    return np.diff(logs) if len(logs) == 2 else logs - logs.mean()


@kernel
def evaluate(labels: Labels, scores: np.ndarray, intercept: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss, and the probabilities as rows × classes."""
    n_classes = len(labels.totals)
    probabilities, loss = np.zeros((len(scores), n_classes)), 0.0
    first = n_classes - len(intercept)
    for row in range(len(scores)):
        top, others = 0, 0.0
        for k in range(first, n_classes):
            probabilities[row, k] = scores[row, k - first] + intercept[k - first]
            top = k if probabilities[row, k] > probabilities[row, top] else top
        highest, own = probabilities[row, top], probabilities[row, labels.codes[row]]
        for k in range(n_classes):
            probabilities[row, k] = np.exp(probabilities[row, k] - highest) if k != top else 0.0
            others += probabilities[row, k]
        probabilities[row, top] = 1.0
        for k in range(n_classes):
            probabilities[row, k] *= 1 / (1 + others)
        loss += labels.shares[row] * (np.log1p(others) + (highest - own))
    return loss, probabilities


@kernel
def residuals(labels: Labels, probabilities: np.ndarray) -> np.ndarray:
    """share·(y − p), the negative gradient in the scores."""
    n_rows, n_classes = probabilities.shape
    first = 1 if n_classes == 2 else 0
    out = np.empty((n_rows, n_classes - first))
    for row in range(n_rows):
        code, wrong = labels.codes[row], 0.0  # summed, since 1 − p cancels when p is near 1
        for k in range(n_classes):
            wrong += probabilities[row, k] if k != code else 0.0
        for k in range(first, n_classes):
            out[row, k - first] = labels.shares[row] * (
                wrong if k == code else -probabilities[row, k]
            )
    return out


@kernel
def centre(
    labels: Labels, scores: np.ndarray, intercept: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Optimize `intercept` in place, so that each class's residuals sum to zero.

    Returns the loss, probabilities and residuals there. The loss is infinite if that fails.
    """
    count = len(intercept)
    first = len(labels.totals) - count
    for _ in range(200):
        loss, probabilities = evaluate(labels, scores, intercept)
        residual = residuals(labels, probabilities)
        step, sizes, hessian = np.zeros(count), np.zeros(count), np.zeros((count, count))
        for row in range(len(scores)):
            for k in range(count):
                step[k] += residual[row, k]
                sizes[k] += abs(residual[row, k])
        balanced = True
        for k in range(count):
            balanced &= abs(step[k]) <= 1e-11 * sizes[k] + 1e-15 * loss
        if balanced:
            return loss, probabilities, residual
        for row in range(len(scores)):
            for k in range(count):
                mass = labels.shares[row] * probabilities[row, first + k]
                hessian[k, k] += mass
                for other in range(count):
                    hessian[k, other] -= mass * probabilities[row, first + other]
        for k in range(count):  # Gauss-Jordan, damped as a common shift changes nothing
            hessian[k, k] += 1e-9 * sizes[k] + 1e-300
            for other in range(count):
                ratio = hessian[other, k] / hessian[k, k] if other != k else 0.0
                step[other] -= ratio * step[k]
                for column in range(count):
                    hessian[other, column] -= ratio * hessian[k, column]
        longest = 1.0
        for k in range(count):
            step[k] /= hessian[k, k]
            longest = max(longest, abs(step[k]))
        for k in range(count):
            intercept[k] += step[k] / longest
    return np.inf, probabilities, residual


@kernel
def entropy(labels: Labels, probabilities: np.ndarray, shrink: float) -> float:
    """The loss's part of the dual objective, at the residuals times `shrink`."""
    total = 0.0
    for row in range(len(probabilities)):
        wrong, nats = 0.0, 0.0
        for k in range(probabilities.shape[1]):
            mass = shrink * probabilities[row, k]
            if k != labels.codes[row] and mass > 0:
                wrong, nats = wrong + mass, nats - mass * np.log(mass)
        if wrong < 1:
            nats -= (1 - wrong) * np.log1p(-wrong)
        total += labels.shares[row] * nats
    return total
