"""Spare a path the fits that dev would not choose, which at weak λ are its dearest."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dialasso.linear.matrices import as_matrix
from dialasso.linear.path import Fit
from dialasso.models.fitting import Fitting

# In standard errors of the best dev loss: how far over it a loss must stand.
TURNED = 0.75  # to end the path
BEATEN = 0.05  # for a rough fit to go unfinished


def predictor(fitting: Fitting, X: Any) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """From a fit's weights and intercepts to the outcome's values for the rows of X."""
    matrix, offsets = as_matrix(X)
    shifted = np.flatnonzero(offsets)

    def values(coef: np.ndarray, intercept: np.ndarray) -> np.ndarray:
        intercept = intercept + coef[:, shifted] @ offsets[shifted]
        return fitting.outcome.values(matrix.scores(coef).T + intercept, fitting.classes)

    return values


class Scout:
    """Follows dev loss down one path. Its methods are the arguments of `fit_path`."""

    def __init__(self, fitting: Fitting, dev: Callable[..., np.ndarray]) -> None:
        self.fitting, self.dev = fitting, dev
        self.seen: list[tuple[float, float]] = []  # each λ's dev loss, and its standard error
        self.skipped = False

    def skip(self, sketch: Callable[[], Fit]) -> bool:
        """A rough fit is a detour, so it is made only where the loss looks about to rise."""
        self.skipped = False
        if len(self.seen) >= 3:
            (best, error), (first, second, last) = min(self.seen), self.latest()
            if last > best or 2 * (second - last) < first - second:
                rough = self.fitting.dev_loss(self.dev(*sketch()))
                self.skipped = rough[0] > best + BEATEN * error
                if self.skipped:
                    self.seen.append(rough)
        return self.skipped

    def enough(self, coef: np.ndarray, intercept: np.ndarray) -> bool:
        """Whether dev loss is clearly over its best, and has risen twice in a row."""
        if not self.skipped:
            self.seen.append(self.fitting.dev_loss(self.dev(coef, intercept)))
        (best, error), last = min(self.seen), self.latest()
        return len(last) == 3 and last[0] < last[1] < last[2] > best + TURNED * error

    def latest(self) -> list[float]:
        return [loss for loss, _ in self.seen[-3:]]
