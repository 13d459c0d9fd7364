"""The objective, and the duality gap that certifies a point of it whichever solver found it."""

from dataclasses import dataclass

import numpy as np

from dialasso.linear import loss, norms
from dialasso.linear.loss import Labels, Loss
from dialasso.linear.matrices import Matrix
from dialasso.linear.screening import Screen


@dataclass(frozen=True, eq=False)
class Point:
    weights: np.ndarray  # (1 or classes) × columns
    intercept: np.ndarray  # optimal for these weights
    scores: np.ndarray  # without the intercept
    loss: Loss
    correlations: np.ndarray  # the loss's negative gradient in the weights


@dataclass(frozen=True, eq=False)
class Problem:
    matrix: Matrix
    labels: Labels
    norm: norms.Norm

    def at(
        self,
        weights: np.ndarray,
        intercept: np.ndarray,
        screen: Screen | None = None,
        strength: float = 0.0,
    ) -> Point:
        """Evaluate some weights from scratch, on all columns.

        With a screen, correlations that cannot count in the gap at `strength` are estimates.
        """
        scores, intercept = self.matrix.scores(weights), intercept.copy()
        fit = loss.centre(self.labels, scores, intercept)
        if screen:
            level = strength * self.norm.factors[0] * self.norm.l1
            correlations = screen.correlate(fit.residuals, level)
        else:
            correlations = self.matrix.correlate(fit.residuals)
        return Point(weights, intercept, scores, fit, correlations)

    def gap(self, point: Point, strength: float) -> float:
        """Duality gap over objective. The dual point is the residuals, shrunk until feasible."""
        primal = point.loss.value + strength * norms.value(self.norm, point.weights.ravel())
        shrink, cost = norms.dual_point(self.norm, point.correlations.ravel(), strength)
        dual = loss.entropy(self.labels, point.loss.probabilities, shrink) - cost
        return max(1 - dual / primal, 0.0)
