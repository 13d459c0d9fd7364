"""What a learner is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dialasso.features.table import FeatureTable
from dialasso.tasks.outcomes import Outcome


class Weights(NamedTuple):
    """Those that are not zero, of (1 or classes) × columns. SciPy's tables are slow to make."""

    shape: tuple[int, ...]
    places: np.ndarray  # in the flattened table
    values: np.ndarray  # in single precision, as they are stored

    @classmethod
    def of(cls, table: np.ndarray) -> "Weights":
        flat = table.astype(np.float32).ravel()
        places = np.flatnonzero(flat != 0)
        return cls(table.shape, places, flat[places])

    def table(self) -> np.ndarray:
        out = np.zeros(self.shape)
        out.ravel()[self.places] = self.values
        return out


@dataclass(frozen=True)
class Candidate:
    """A linear model has weights. Another gives its values for some rows itself."""

    # What the cell's table shows of it. `step` counts along one path, from its simplest model,
    # `index` over all paths, and `last` marks the end of a whole path.
    about: dict[str, Any] = field(default_factory=dict)
    weights: Weights = field(default_factory=lambda: Weights.of(np.empty((0, 0))))
    intercept: np.ndarray = field(default_factory=lambda: np.empty(0))
    values: Callable[[np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True)
class Fitting:
    """`train` and `dev` are masks over the rows of `tables` and `truth`."""

    tables: Sequence[FeatureTable]
    truth: np.ndarray
    outcome: Outcome
    train: np.ndarray
    dev: np.ndarray
    whole: bool  # whether a path must go on where dev no longer gains
    wanted: list[dict[str, Any]] | None = None  # the `about` of the only candidates to fit

    @cached_property
    def classes(self) -> list[str]:
        return self.outcome.among(self.truth[self.train])

    @cached_property
    def weights(self) -> np.ndarray | None:
        return self.outcome.weights(self.truth[self.train])

    def steps(self, count: int, l1_ratio: float | None = None) -> list[int]:
        """Which of a path's `count` candidates to fit."""
        if self.wanted is None:
            return list(range(count))
        return sorted({c["step"] for c in self.wanted if c.get("l1_ratio") == l1_ratio})

    @cached_property
    def judges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The dev rows' truth, their shares, and those without the classes that training lacked."""
        truth = self.truth[self.dev]
        weights = self.outcome.weights(truth)
        weights = np.ones(len(truth)) if weights is None else weights
        known = weights * np.isin(truth, self.truth[self.train]) if self.classes else weights
        return truth, weights / weights.sum(), known / max(known.sum(), 1e-300)

    def dev_accuracy(self, values: np.ndarray) -> float:
        return self.outcome.accuracy(values, *self.judges[:2])

    def dev_losses(self, values: np.ndarray) -> np.ndarray:
        return self.outcome.losses(values, self.judges[0])

    def dev_mean(self, losses: np.ndarray) -> tuple[float, float]:
        """The mean of a number for each dev row, and its standard error."""
        shares = self.judges[2]
        parts = shares * (losses - (mean := shares @ losses))
        return float(mean), float(parts @ parts) ** 0.5
