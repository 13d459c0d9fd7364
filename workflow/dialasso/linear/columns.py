"""Products with any list of a design's columns, straight from its values and cells."""

from typing import NamedTuple

import numpy as np

from dialasso.linear.compiling import exact_kernel, kernel


class Columns(NamedTuple):
    """The arrays of a `Design`, as compiled code reads them."""

    values: np.ndarray
    cells: np.ndarray
    n_cells: int
    base: np.ndarray
    squared: np.ndarray
    runs: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    def multiply(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        out = np.zeros(self.values.shape[1])
        out += _multiply(self, columns, weights, np.zeros(self.n_cells + 1), out)
        return out

    def correlate(self, columns: np.ndarray, residual: np.ndarray) -> np.ndarray:
        out = np.empty(len(columns))
        _correlate(self, columns, residual, np.zeros((5, self.n_cells + 1)), out)
        return out

    def indicators(self, thresholds: np.ndarray) -> np.ndarray:
        """Thresholds × rows, true or false."""
        runs, cells = (
            self.runs[thresholds].astype(self.cells.dtype),
            self.cells[self.base[thresholds]],
        )
        cells -= runs[:, :1]  # wraps around, so that one comparison checks both ends
        return cells < runs[:, 1:] - runs[:, :1]

    def spell_out(self, columns: np.ndarray) -> np.ndarray:
        """Columns × rows."""
        out, stepped = self.values[self.base[columns]], self.runs[columns, 1] > 0
        out[self.squared[columns] & ~stepped] **= 2
        if stepped.any():
            out[stepped] = self.indicators(columns[stepped])
        out -= self.mean[columns, None]
        out *= 1 / self.scale[columns, None]
        return out


@exact_kernel
def _multiply(
    X: Columns, columns: np.ndarray, weights: np.ndarray, steps: np.ndarray, out: np.ndarray
) -> float:
    """The thresholds of one input column add up to a step function: one lookup per value.

    Returns what is still to be added to every row.
    """
    values, cells, n_cells, bases, squared, runs, mean, scale = X
    stepped, offset = False, 0.0
    for index in range(len(columns)):
        term = columns[index]
        weight, centre, base = weights[index] / scale[term], mean[term], bases[term]
        if runs[term, 1]:
            steps[runs[term, 0]] += weight
            steps[runs[term, 1]] -= weight
            offset -= weight * centre
            stepped = True
        else:
            square = squared[term]
            for row in range(len(out)):
                value = values[base, row]
                out[row] += weight * ((value * value if square else value) - centre)
        if stepped and (index + 1 == len(columns) or bases[columns[index + 1]] != base):
            height, own = 0.0, cells[base]
            for cell in range(n_cells):
                steps[cell] = height = height + steps[cell]
            for row in range(np.uint64(len(out))):
                out[row] += steps[own[row]]
            for cell in range(len(steps)):
                steps[cell] = 0
            stepped = False
    return offset


@kernel
def _correlate(
    X: Columns, columns: np.ndarray, residual: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """One histogram of the residual and one running sum serve an input column's thresholds.

    `sums` has four histograms, so that repeats of one cell do not wait for each other's additions,
    and then their running sum.
    """
    values, cells, n_cells, bases, squared, runs, mean, scale = X
    n_rows, total, summed = len(residual), 0.0, -1
    for row in range(n_rows):
        total += residual[row]
    for index in range(len(columns)):
        term = columns[index]
        centre, base, product = mean[term], bases[term], 0.0
        if runs[term, 1]:
            if summed != base:
                summed, running, own = base, 0.0, cells[base]
                for block in range(n_rows >> 2):
                    for k in range(4):
                        at = np.uint64(4 * block + k)
                        sums[k, own[at]] += residual[at]
                for row in range(n_rows & -4, n_rows):
                    sums[0, cells[base, row]] += residual[row]
                for cell in range(n_cells):
                    running += (sums[0, cell] + sums[1, cell]) + (sums[2, cell] + sums[3, cell])
                    sums[4, cell + 1] = running
                    sums[0, cell] = sums[1, cell] = sums[2, cell] = sums[3, cell] = 0.0
            product = sums[4, runs[term, 1]] - sums[4, runs[term, 0]] - centre * total
        elif squared[term]:
            for row in range(n_rows):
                product += (values[base, row] * values[base, row] - centre) * residual[row]
        else:
            for row in range(n_rows):
                product += (values[base, row] - centre) * residual[row]
        out[index] = product / scale[term]
