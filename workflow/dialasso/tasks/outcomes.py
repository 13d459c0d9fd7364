"""What a task predicts: one of some classes, or a number.

A model's `values` are rows × classes probabilities, or rows × 1 numbers.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
from scipy.special import expit, softmax


def class_weights(codes: np.ndarray) -> np.ndarray:
    """Weights with mean 1 that give every class the same total."""
    counts = np.bincount(codes)
    return len(codes) / (np.count_nonzero(counts) * counts[codes])


@dataclass(frozen=True)
class Classes:
    names: list[str]  # sorted
    balanced: bool = False
    loss: ClassVar[str] = "logistic"

    def truth(self, labels: pl.Series) -> np.ndarray:
        return labels.cast(pl.Enum(self.names)).to_physical().to_numpy().astype(np.int64)

    def among(self, truth: np.ndarray) -> list[str]:
        return [self.names[code] for code in np.flatnonzero(np.bincount(truth))]

    def weights(self, truth: np.ndarray) -> np.ndarray | None:
        return class_weights(truth) if self.balanced else None

    def targets(self, truth: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The classes as columns of 0 and 1, with their names. Two classes need only one."""
        columns = (truth[:, None] == np.arange(len(self.names))).astype(float)
        return (columns[:, 1:], [""]) if len(self.names) == 2 else (columns, self.names)

    def values(self, scores: np.ndarray, fitted: list[str]) -> np.ndarray:
        """A single score is the log-odds of the second of two. An unfitted class has no chance."""
        known = (
            expit(np.hstack([-scores, scores])) if scores.shape[1] == 1 else softmax(scores, axis=1)
        )
        if fitted == self.names:
            return known
        values = np.zeros((len(scores), len(self.names)))
        values[:, np.searchsorted(self.names, fitted)] = known
        return values

    def losses(self, values: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(values[np.arange(len(truth)), truth].astype(np.float64), 1e-15))

    def accuracy(self, values: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> float:
        return float(shares @ (values.argmax(axis=1) == truth))

    def columns(self, values: np.ndarray) -> dict[str, Any]:
        chances = {f"probability_{name}": values[:, j] for j, name in enumerate(self.names)}
        predicted = [self.names[j] for j in values.argmax(axis=1).tolist()]
        return {"predicted": pl.Series(values=predicted, dtype=pl.String)} | chances


class Number:
    """The same for a score or a rating. R² stands where classes have accuracy."""

    names: ClassVar[list[str]] = []
    loss: ClassVar[str] = "squared"

    def truth(self, labels: pl.Series) -> np.ndarray:
        return labels.to_numpy()

    def among(self, truth: np.ndarray) -> list[str]:
        return []

    def weights(self, truth: np.ndarray) -> np.ndarray | None:
        return None

    def targets(self, truth: np.ndarray) -> tuple[np.ndarray, list[str]]:
        return truth[:, None], [""]

    def values(self, scores: np.ndarray, fitted: list[str]) -> np.ndarray:
        return scores

    def losses(self, values: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return (values[:, 0] - truth) ** 2 / 2

    def accuracy(self, values: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> float:
        spread = truth.var()
        return float(1 - np.mean((values[:, 0] - truth) ** 2) / spread) if spread else 0.0

    def columns(self, values: np.ndarray) -> dict[str, Any]:
        return {"predicted": values[:, 0].astype(np.float64)}


Outcome = Classes | Number


def outcome_of(classes: list[str], balanced: bool = False) -> Outcome:
    """A number has no classes."""
    return Classes(classes, balanced) if classes else Number()
