"""Prove that most columns of a matrix are below λ, without scanning them.

Along a path the residual r stays close to the plane of two earlier ones, whose correlations are
known. Write r = a·r₁ + b·r₂ + e. By Cauchy and Schwarz, xᵀr is within ‖x‖·‖e‖ of a·xᵀr₁ + b·xᵀr₂.
"""

import numpy as np

from dialasso.linear.design import Design
from dialasso.linear.matrices import Dense, Matrix

MOST_INPUTS = 0.6  # with a larger share in doubt, a full scan pays by tightening later bounds
MOST_COLUMNS = 0.25  # the same for an array, whose full scan is quicker for each column
HOPELESS = 0.65  # a bound that is loose by this share of λ leaves too much in doubt
ROUNDING = 1e-9
INFLATION, TINY = 1 + 1e-12 * np.eye(2), 1e-300 * np.eye(2)  # any mix is valid, if it is finite


class Screen:
    """Remembers the last two full scans of a matrix whose columns have the given `lengths`."""

    def __init__(self, matrix: Design | Dense, lengths: np.ndarray | float) -> None:
        self.matrix, self.lengths, self.usual, self.oldest = matrix, lengths, np.mean(lengths), 0
        self.residuals = np.zeros((2, matrix.shape[0]))
        self.correlations = np.zeros((2, matrix.shape[1]))
        self.inverse: np.ndarray = np.zeros((2, 2))  # of the residuals' products
        self.sizes = np.zeros(2)
        self.most = len(matrix.values) * (MOST_COLUMNS if type(matrix) is Dense else MOST_INPUTS)

    def correlate(self, residuals: np.ndarray, level: float) -> np.ndarray:
        """RX for one row R: exact wherever it reaches `level` in size, and below it elsewhere."""
        columns, residual, known = self.matrix.columns, residuals[0], self.residuals
        mix = self.inverse @ (known @ residual)
        remainder = np.linalg.norm(residual - mix @ known)
        sizes = np.linalg.norm(residual) + np.abs(mix) @ self.sizes
        slack = remainder + ROUNDING * sizes
        if self.usual * slack < HOPELESS * level:
            out = mix @ self.correlations
            doubtful = np.flatnonzero(np.abs(out) >= level - self.lengths * slack)
            inputs = columns.base[doubtful]
            if np.count_nonzero(inputs[1:] != inputs[:-1]) + 1 <= self.most:
                out[doubtful] = columns.correlate(doubtful, residual)
                return out[None]
        out = self.matrix.correlate(residuals)
        self.remember(residual, out[0])
        return out

    def remember(self, residual: np.ndarray, correlations: np.ndarray) -> None:
        self.residuals[self.oldest], self.correlations[self.oldest] = residual, correlations
        self.oldest = 1 - self.oldest
        products = self.residuals @ self.residuals.T
        self.inverse = np.linalg.inv(products * INFLATION + TINY)
        self.sizes = np.sqrt(products.diagonal())


def screen_for(matrix: Matrix) -> Screen | None:
    if isinstance(matrix, Dense):
        return Screen(matrix, matrix.lengths)
    if isinstance(matrix, Design) and matrix.z_scored:
        return Screen(matrix, np.sqrt(matrix.shape[0]))
    return None
