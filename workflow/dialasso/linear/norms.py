"""A penalty laid over a problem's weights: its value and its dual."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from dialasso.linear.penalties import GroupLasso, Penalty

kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


class Norm(NamedTuple):
    """Σ factor·(l1·‖block‖₁ + ridge/2·‖block‖² + group·√size·‖block‖) over blocks of weights.

    Weights are columns × classes, flattened. Block b is `order[starts[b]:starts[b + 1]]`.
    """

    l1: float
    ridge: float
    group: float
    by_maximum: bool
    order: np.ndarray
    starts: np.ndarray
    factors: np.ndarray


def lay_out(penalty: Penalty, shape: tuple[int, int], class_factors: ArrayLike | None) -> Norm:
    """Blocks are the penalty's groups, or the classes if it has none."""
    if not isinstance(penalty, Penalty):
        raise ValueError(f"penalty must be an object such as Lasso(), but is {penalty!r}")
    n_columns, n_scores = shape
    factors = np.ones(n_scores) if class_factors is None else np.asarray(class_factors, float)
    if factors.shape != (n_scores,) or not (np.isfinite(factors) & (factors > 0)).all():
        raise ValueError(
            f"class_factors needs a positive number for each of the {n_scores} weight vectors"
        )
    l1, ridge, group = penalty.shares()
    if isinstance(penalty, GroupLasso) and group:
        labels = _label_groups(penalty.groups, shape).ravel()
        order = np.argsort(labels, kind="stable")
        starts = np.append(np.flatnonzero(np.diff(labels[order], prepend=-1)), len(order))
        spread = factors[order % n_scores]
        factors = spread[starts[:-1]]
        if (np.repeat(factors, np.diff(starts)) != spread).any():
            raise ValueError("class_factors do not go with groups that span classes")
    else:
        order = np.arange(n_columns * n_scores).reshape(shape).T.ravel()
        starts = np.arange(n_scores + 1) * n_columns
    return Norm(l1, ridge, group, penalty.by_maximum, order, starts, factors)


def _label_groups(groups: ArrayLike | None, shape: tuple[int, int]) -> np.ndarray:
    n_columns, n_scores = shape
    if groups is None:
        return np.broadcast_to(np.arange(n_columns)[:, None], shape)
    groups = np.asarray(groups)
    if groups.shape not in ((n_columns,), (n_scores, n_columns)):
        raise ValueError(
            f"groups must have shape ({n_columns},) or {(n_scores, n_columns)}, not {groups.shape}"
        )
    labels = np.unique(groups, return_inverse=True)[1].reshape(groups.shape)
    return labels.T if groups.ndim == 2 else labels[:, None] * n_scores + np.arange(n_scores)


@kernel
def value(norm: Norm, weights: np.ndarray) -> float:
    total = 0.0
    for block in range(len(norm.factors)):
        members = norm.order[norm.starts[block] : norm.starts[block + 1]]
        absolute, squares, largest = 0.0, 0.0, 0.0
        for index in members:
            size = abs(weights[index])
            if size:
                absolute, squares, largest = absolute + size, squares + size**2, max(largest, size)
        length = np.sqrt(len(members)) * (largest if norm.by_maximum else np.sqrt(squares))
        mixed = norm.l1 * absolute + norm.ridge / 2 * squares + norm.group * length
        total += norm.factors[block] * mixed
    return total


@kernel
def dual_norm(norm: Norm, correlations: np.ndarray, floor: float) -> float:
    """The least λ, from `floor` up, at which zero weights are optimal given these correlations."""
    highest = floor
    for block in range(len(norm.factors)):
        members = norm.order[norm.starts[block] : norm.starts[block + 1]]
        radius, level = norm.group * np.sqrt(len(members)), highest * norm.factors[block]
        if radius == 0:
            for index in members:
                if abs(correlations[index]) > level * norm.l1:
                    level = abs(correlations[index]) / norm.l1
        else:
            # Newton on ‖soft(c, l1·level)‖ = radius·level; by convexity it climbs to the root.
            for _ in range(100):
                absolute, squares = 0.0, 0.0
                for index in members:
                    excess = max(abs(correlations[index]) - norm.l1 * level, 0.0)
                    absolute, squares = absolute + excess, squares + excess**2
                length = absolute if norm.by_maximum else np.sqrt(squares)
                if length <= radius * level * (1 + 1e-15):
                    break
                level += (length - radius * level) / (radius + norm.l1 * absolute / length)
        highest = max(highest, level / norm.factors[block])
    return highest


@kernel
def conjugate(norm: Norm, correlations: np.ndarray, strength: float) -> float:
    """The convex conjugate of λ·penalty, which is finite where there is a ridge term."""
    total = 0.0
    for block in range(len(norm.factors)):
        level, squares = strength * norm.factors[block], 0.0
        for index in norm.order[norm.starts[block] : norm.starts[block + 1]]:
            squares += max(abs(correlations[index]) - level * norm.l1, 0.0) ** 2
        total += squares / (2 * level * norm.ridge)
    return total
