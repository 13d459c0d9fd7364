"""A matrix of plain, squared and threshold columns whose thresholds are never spelled out.

The cuts of an input column divide its range into cells, and a threshold column is the indicator
of a run of neighbouring cells. One byte per value, its cell, stands for all of them.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

PER_INPUT = ("fill", "low", "high")
GRAM_ROWS = 1024


@dataclass(frozen=True, eq=False)
class Terms:
    """What each column of a design is.

    Input column `base` has NaN replaced by `fill`, is clipped to [`low`, `high`] and is squared if
    `squared`. Call that v. The column is (v − mean) / scale where `cut` is NaN, and
    (1[v < cut] − mean) / scale elsewhere. `fill`, `low` and `high` have an entry per input column.
    """

    base: np.ndarray
    squared: np.ndarray
    cut: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    fill: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def take(self, columns: np.ndarray) -> "Terms":
        """The terms of some columns, over the same input columns."""
        names = [field.name for field in fields(self) if field.name not in PER_INPUT]
        return replace(self, **{name: getattr(self, name)[columns] for name in names})


class Columns(NamedTuple):
    """The arrays of a design that compiled code reads."""

    values: np.ndarray
    cells: np.ndarray
    base: np.ndarray
    squared: np.ndarray
    runs: np.ndarray
    mean: np.ndarray
    scale: np.ndarray


@dataclass(frozen=True, eq=False)
class Design:
    """The expanded columns of some rows. Made by `expand`."""

    terms: Terms
    edges: np.ndarray  # inputs × edges, ascending; cell c holds edges[c − 1] <= v < edges[c]
    runs: np.ndarray  # columns × 2: a threshold is 1 where start <= cell < stop; else stop is 0
    values: np.ndarray  # inputs × rows, filled and capped
    cells: np.ndarray  # inputs × rows
    z_scored: bool = True  # False for other rows than those the terms were learned on

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[1], len(self.runs)

    def transform(self, X: ArrayLike) -> "Design":
        """The same columns for other rows."""
        values = by_column(X)
        if len(values) != len(self.values):
            raise ValueError(f"X has {len(values)} columns, the design has {len(self.values)}")
        fill_and_cap(values, self.terms.fill, self.terms.low, self.terms.high)
        return replace(self, values=values, cells=find_cells(values, self.edges), z_scored=False)

    def take(self, columns: np.ndarray) -> "Design":
        """Some of the columns, sharing this design's data."""
        return replace(self, terms=self.terms.take(columns), runs=self.runs[columns])

    def toarray(self) -> np.ndarray:
        """Every column spelled out: 8 bytes per row and column."""
        out = np.empty(self.shape[::-1])
        _spell_out(self.columns, out)
        return out.T

    def __matmul__(self, weights: ArrayLike) -> np.ndarray:
        weights = np.asarray(weights, dtype=float)
        if weights.ndim not in (1, 2) or len(weights) != self.shape[1]:
            raise ValueError(f"cannot multiply a design of shape {self.shape} by {weights.shape}")
        scores = self.scores(np.ascontiguousarray(np.atleast_2d(weights.T)))
        return scores[0] if weights.ndim == 1 else scores.T

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """WXᵀ for W of shape k × columns."""
        out = np.zeros((len(weights), self.shape[0]))
        for class_weights, scores in zip(weights, out, strict=True):
            _multiply(self.columns, self.edges.shape[1] + 1, class_weights, scores)
        return out

    def correlate(self, residuals: np.ndarray) -> np.ndarray:
        """RX for R of shape k × rows."""
        out = np.empty((len(residuals), self.shape[1]))
        for residual, sums in zip(residuals, out, strict=True):
            _correlate(self.columns, self.edges.shape[1] + 1, residual, sums)
        return out

    def moments(self, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """MX and M(X²). The latter is exact for thresholds; for the rest it takes X² to be 1."""
        terms, first, total = self.terms, self.correlate(masses), masses.sum(axis=1, keepdims=True)
        skew = np.where(np.isnan(terms.cut), 0, (1 - 2 * terms.mean) / terms.scale)
        return first, np.maximum(total + skew * first, 1.1 * first**2 / total)

    def gram(self, columns: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Xᵀm and Xᵀ·diag(m)·X for some columns, spelled out a few rows at a time."""
        some, roots = self.take(columns), np.sqrt(masses)
        first, second = np.zeros(len(columns)), np.zeros((len(columns), len(columns)))
        for start in range(0, len(masses), GRAM_ROWS):
            rows = slice(start, start + GRAM_ROWS)
            values, cells = self.values[:, rows].copy(), self.cells[:, rows].copy()
            scaled = replace(some, values=values, cells=cells).toarray().T * roots[rows]
            first += scaled @ roots[rows]
            second += scaled @ scaled.T
        return first, second

    @property
    def columns(self) -> Columns:
        terms = self.terms
        return Columns(
            self.values, self.cells, terms.base, terms.squared, self.runs, terms.mean, terms.scale
        )


def by_column(X: ArrayLike) -> np.ndarray:
    """A float64 copy of X, transposed so that each input column is contiguous."""
    X = np.asarray(X)
    if X.ndim != 2:
        raise ValueError(f"X must be rows × columns, but has shape {X.shape}")
    values = np.empty(X.shape[::-1])
    for start in range(0, len(X), 256):  # a block of rows stays in cache while it is transposed
        block = values[:, start : start + 256]
        block[:] = X[start : start + 256].T
        if np.isinf(block).any():
            raise ValueError("X contains infinity; use NaN for a missing value")
    return values


@njit(cache=True, nogil=True)
def fill_and_cap(values: np.ndarray, fill: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    for base in range(len(values)):
        column, missing, floor, ceiling = values[base], fill[base], low[base], high[base]
        for row in range(len(column)):
            value = missing if np.isnan(column[row]) else column[row]
            column[row] = min(max(value, floor), ceiling)


def find_cells(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each value, how many of its input column's edges are at or below it."""
    cells = np.empty(values.shape, np.min_scalar_type(edges.shape[1]))
    _find_cells(values, edges, cells)
    return cells


@njit(cache=True, nogil=True)
def _find_cells(values: np.ndarray, edges: np.ndarray, cells: np.ndarray) -> None:
    # A lookup in a fine even grid lands on or just below the cell, which beats a binary search.
    slots = 1024
    first_cell = np.empty(slots, np.uint32)
    for base in range(len(values)):
        column, out = values[base], cells[base]
        bounds = np.append(edges[base], np.inf)
        count = np.searchsorted(bounds, np.inf)
        above = np.searchsorted(bounds, bounds, side="right")  # many edges can coincide at zero
        origin = bounds[0] if count else 0.0
        density = slots / (bounds[count - 1] - origin + 1e-300) if count else 0.0
        first_cell[:] = 0
        for edge in bounds[:count]:
            slot = int((edge - origin) * density) + 1
            if slot < slots:
                first_cell[slot] += 1
        for slot in range(1, slots):
            first_cell[slot] += first_cell[slot - 1]
        for row in range(len(column)):
            value = column[row]
            cell = np.uint64(
                first_cell[np.uint64(min(max((value - origin) * density, 0.0), slots - 1.0))]
            )
            while bounds[cell] <= value:
                cell = np.uint64(above[cell])
            out[row] = cell


@njit(cache=True, nogil=True)
def _spell_out(X: Columns, out: np.ndarray) -> None:
    values, cells, base, squared, runs, mean, scale = X
    for term in range(len(base)):
        start, stop, centre, factor = runs[term, 0], runs[term, 1], mean[term], 1 / scale[term]
        value, cell, column = values[base[term]], cells[base[term]], out[term]
        if stop:
            for row in range(len(column)):
                column[row] = (((cell[row] >= start) & (cell[row] < stop)) - centre) * factor
        elif squared[term]:
            for row in range(len(column)):
                column[row] = (value[row] * value[row] - centre) * factor
        else:
            for row in range(len(column)):
                column[row] = (value[row] - centre) * factor


@njit(cache=True, nogil=True)
def _multiply(X: Columns, n_cells: int, weights: np.ndarray, out: np.ndarray) -> None:
    """The thresholds of one input column add up to a step function: one lookup per value."""
    values, cells, base, squared, runs, mean, scale = X
    steps = np.zeros(n_cells + 1)
    stepped = False
    offset = 0.0
    for term in range(len(base)):
        if weights[term] != 0:
            weight, centre, value = weights[term] / scale[term], mean[term], values[base[term]]
            if runs[term, 1]:
                steps[runs[term, 0]] += weight
                steps[runs[term, 1]] -= weight
                offset -= weight * centre
                stepped = True
            elif squared[term]:
                for row in range(len(out)):
                    out[row] += weight * (value[row] * value[row] - centre)
            else:
                for row in range(len(out)):
                    out[row] += weight * (value[row] - centre)
        if stepped and (term + 1 == len(base) or base[term + 1] != base[term]):
            for index in range(1, n_cells):
                steps[index] += steps[index - 1]
            cell = cells[base[term]]
            for row in range(len(out)):
                out[row] += steps[cell[row]]
            steps[:] = 0
            stepped = False
    for row in range(len(out)):
        out[row] += offset


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _correlate(X: Columns, n_cells: int, residual: np.ndarray, out: np.ndarray) -> None:
    """One histogram of the residual and one running sum serve an input column's thresholds."""
    values, cells, base, squared, runs, mean, scale = X
    n_rows, total = len(residual), residual.sum()
    # Four histograms, so that repeats of one cell do not wait for each other's additions.
    histograms = np.zeros((4, n_cells))
    first, second, third, fourth = histograms[0], histograms[1], histograms[2], histograms[3]
    below = np.zeros(n_cells + 1)
    summed = -1
    for term in range(len(base)):
        centre = mean[term]
        product = 0.0
        if runs[term, 1]:
            if summed != base[term]:
                summed = base[term]
                cell = cells[summed]
                for block in range(n_rows // 4):
                    first[cell[4 * block]] += residual[4 * block]
                    second[cell[4 * block + 1]] += residual[4 * block + 1]
                    third[cell[4 * block + 2]] += residual[4 * block + 2]
                    fourth[cell[4 * block + 3]] += residual[4 * block + 3]
                for row in range(n_rows - n_rows % 4, n_rows):
                    first[cell[row]] += residual[row]
                running = 0.0
                for index in range(n_cells):
                    running += (first[index] + second[index]) + (third[index] + fourth[index])
                    below[index + 1] = running
                for index in range(n_cells):
                    first[index] = second[index] = third[index] = fourth[index] = 0.0
            product = below[runs[term, 1]] - below[runs[term, 0]] - centre * total
        elif squared[term]:
            value = values[base[term]]
            for row in range(n_rows):
                product += (value[row] * value[row] - centre) * residual[row]
        else:
            value = values[base[term]]
            for row in range(n_rows):
                product += (value[row] - centre) * residual[row]
        out[term] = product / scale[term]
