"""Prove that most columns of a design are below λ, without scanning them.

Along a path the residual r stays close to the plane of two earlier ones, whose correlations are
known. Write r = a·r₁ + b·r₂ + e. A z-scored column x has length √n, so by Cauchy and Schwarz
xᵀr is within √n·‖e‖ of a·xᵀr₁ + b·xᵀr₂.
"""

import numpy as np

from dialasso.linear.compiling import kernel
from dialasso.linear.design import Design

MOST_INPUTS = 0.6  # with a larger share in doubt, a full scan pays by tightening later bounds
ROUNDING = 1e-9


class Screen:
    """Remembers the last two full scans of a design whose columns are z-scored on its rows."""

    def __init__(self, design: Design) -> None:
        self.design, self.oldest = design, 0
        self.residuals = np.zeros((2, design.shape[0]))
        self.correlations = np.zeros((2, design.shape[1]))

    def correlate(self, residuals: np.ndarray, level: float) -> np.ndarray:
        """RX for one row R: exact wherever it reaches `level` in size, and below it elsewhere."""
        design, residual = self.design, residuals[0]
        mix = np.linalg.lstsq(self.residuals.T, residual, rcond=1e-6)[0]
        remainder = np.linalg.norm(residual - mix @ self.residuals)
        sizes = np.linalg.norm(residual) + np.abs(mix) @ np.linalg.norm(self.residuals, axis=1)
        reach = np.sqrt(len(residual)) * (remainder + ROUNDING * sizes)
        out = mix @ self.correlations
        doubtful, n_inputs = _doubtful(out, level - reach, design.terms.base)
        if n_inputs <= MOST_INPUTS * len(design.values):
            out[doubtful] = design.take(doubtful).correlate(residuals)[0]
        else:
            out = design.correlate(residuals)[0]
            self.residuals[self.oldest], self.correlations[self.oldest] = residual, out
            self.oldest = 1 - self.oldest
        return out[None]


@kernel
def _doubtful(estimates: np.ndarray, limit: float, base: np.ndarray) -> tuple[np.ndarray, int]:
    """The columns whose estimates reach the limit, and how many inputs they belong to."""
    columns, count, n_inputs, last = np.empty(len(estimates), np.int64), 0, 0, -1
    for column in range(len(estimates)):
        if abs(estimates[column]) >= limit:
            columns[count] = column
            count += 1
            n_inputs += base[column] != last
            last = base[column]
    return columns[:count], n_inputs
