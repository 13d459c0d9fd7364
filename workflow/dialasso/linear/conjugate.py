"""Any penalty and any number of classes, by conjugate gradients on the penalty's faces.

A step costs one product with the working set's columns and one with their transpose.
"""

import numpy as np

from dialasso.linear import faces, loss, norms
from dialasso.linear.problem import Point, Problem

NEAR = 0.8  # the working set is what would not stay zero at this share of λ
MAX_STEPS = 400
LONGEST_MOVE = 20.0  # of a row's scores in one step


class WorkingSet:
    """Some weights as one vector in block order, followed by the intercepts.

    Columns are centred on their means under the loss's curvature, which frees the weights from the
    intercepts, and `diagonal` is that of the Hessian in these coordinates.
    """

    def __init__(self, problem: Problem, point: Point, strength: float) -> None:
        columns, norm, self.places = norms.restrict(
            problem.norm, point.weights, point.correlations, NEAR * strength
        )
        self.matrix, self.size = problem.matrix.take(columns), len(self.places)
        self.norm = norm._replace(order=np.arange(self.size))
        self.whole = self.size == len(columns) * len(point.weights) and not norm.radii.any()
        self.cells = norm.order
        chances = point.loss.probabilities[-len(point.weights) :]
        masses = problem.labels.shares * np.maximum(chances * (1 - chances), 1e-12)
        total, (first, second) = masses.sum(axis=1), self.matrix.moments(masses)
        self.means = first / total[:, None]
        variances = np.maximum(second - first * self.means, 1e-5 * second) + 1e-100
        self.diagonal = self.join(variances, total)

    def join(self, table: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        return np.append(table if self.whole else table.take(self.cells), intercepts)

    def split(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights as classes × columns, and the intercepts for columns that are not centred."""
        if self.whole:
            table = vector[: self.size].reshape(self.means.shape)
        else:
            table = np.zeros(self.means.shape)
            table.ravel()[self.cells] = vector[: self.size]
        return table, vector[self.size :] - np.vecdot(table, self.means)

    def scores(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table, intercepts = self.split(vector)
        return self.matrix.scores(table), intercepts

    def correlate(self, residuals: np.ndarray) -> np.ndarray:
        sums, table = residuals.sum(axis=1), self.matrix.correlate(residuals)
        table -= self.means * sums[:, None]
        return self.join(table, sums)


def descend(
    problem: Problem, point: Point, strength: float, tol: float, before: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Better weights and intercepts. The first step goes on the way that led here from `before`."""
    working, labels = WorkingSet(problem, point, strength), problem.labels
    norm, size = working.norm, working.size
    start, previous, correlations = (
        np.append(table.take(working.places), np.zeros(len(table)))
        for table in (point.weights, before, point.correlations)
    )
    x, scores, intercept, fit = start, point.scores, point.intercept, point.loss
    objective = fit.value + strength * norms.value(norm, x)
    last_downhill = None
    for step in range(MAX_STEPS):
        downhill, direction = faces.steepest(norm, strength, x, correlations, working.diagonal)
        if downhill @ direction <= tol * objective:
            # The duality gap on the working set, with its small part from the loss estimated.
            shrink, cost = norms.dual_point(norm, correlations, strength)
            gap = objective - fit.value + cost - shrink * (correlations[:size] @ x[:size])
            if gap + (1 - shrink) ** 2 * objective <= 0.8 * tol * objective:
                break
        move = faces.tangent(norm, x, previous)
        along = move @ downhill
        if step == 0 and along > 0:
            direction, last_downhill = move, None
        else:
            if last_downhill is not None:  # Hestenes and Stiefel's conjugate direction
                bent = move @ last_downhill - along
                turn = direction @ downhill - direction @ last_downhill
                if bent > 0 and turn > 0 and direction @ downhill + turn / bent * along > 0:
                    direction += turn / bent * move
            last_downhill = downhill
        change, shift = working.scores(direction)
        bend, longest = loss.curvature(labels, fit.probabilities, change, shift)
        bend += faces.bend(norm, strength, x, direction)
        if not (slope := direction @ downhill) > 0:
            break
        length = min(slope / (bend + 1e-300), LONGEST_MOVE / (longest + 1e-300))
        for _ in range(50):
            trial, held_back, stopped = faces.advance(norm, x, direction, length)
            trial_scores, trial_intercept = change * length, intercept + length * shift
            trial_scores += scores
            if stopped:
                lost, lost_shift = working.scores(held_back)
                trial_scores -= lost
                trial_intercept -= lost_shift
            trial_fit = loss.evaluate(labels, trial_scores, trial_intercept)
            value = trial_fit.value + strength * norms.value(norm, trial)
            if value <= objective * (1 + 1e-13):
                break
            length /= 2
        else:
            break
        correlations += working.correlate(trial_fit.residuals - fit.residuals)
        previous, x, objective = x, trial, value
        scores, intercept, fit = trial_scores, trial_intercept, trial_fit
    weights = np.zeros(point.weights.shape)
    weights.ravel()[working.places] = x[:size]
    return weights, intercept
