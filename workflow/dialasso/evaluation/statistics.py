"""Accuracies, their intervals, and paired differences, from out-of-fold predictions."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtrit

from dialasso.seeds import generator

Z = float(ndtri(0.975))
RESAMPLES = 2000
RIGHT = pl.col("label") == pl.col("predicted")


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def columns(self, name: str, prefix: str = "ci") -> dict[str, float]:
        return {name: self.value, f"{prefix}_low": self.low, f"{prefix}_high": self.high}


def row_weights(predictions: pl.DataFrame, balanced: bool) -> np.ndarray:
    """Every fold weighs 1, and if `balanced` so much for each of its classes."""
    count = pl.len().over("fold")
    if balanced:
        count = pl.len().over("fold", "label") * pl.col("label").n_unique().over("fold")
    return predictions.select(1 / count).to_series().to_numpy()


def binomial(share: float, count: float) -> Estimate:
    """Wilson's interval, which stays inside [0, 1] and is not empty at either end."""
    centre = (share + Z**2 / (2 * count)) / (1 + Z**2 / count)
    half = Z * np.sqrt(max(share * (1 - share), 0) / count + Z**2 / (4 * count**2))
    half /= 1 + Z**2 / count
    return Estimate(share, max(0.0, float(centre - half)), min(1.0, float(centre + half)))


def over_folds(values: np.ndarray) -> Estimate:
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean, mean, mean)
    half = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    return Estimate(mean, max(0.0, mean - float(half)), min(1.0, mean + float(half)))


def accuracy(predictions: pl.DataFrame, balanced: bool) -> Estimate:
    """The mean over folds with a t-interval; on a single test set, a binomial interval."""
    weights = row_weights(predictions, balanced)
    fold = np.unique(predictions["fold"].to_numpy(), return_inverse=True)[1]
    right = predictions.select(RIGHT).to_series().to_numpy()
    per_fold = np.bincount(fold, weights * right) / np.bincount(fold, weights)
    if len(per_fold) == 1:
        return binomial(float(per_fold[0]), 1 / np.sum(weights**2))
    return over_folds(per_fold)


def bootstrap_mean(values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Estimate:
    """A weighted mean, with the interval from resampling whole groups."""
    codes = np.unique(groups, return_inverse=True)[1]
    sums, totals = np.bincount(codes, weights * values), np.bincount(codes, weights)
    rng = generator("bootstrap")
    means = np.empty(RESAMPLES)
    for batch in np.array_split(means, 1 + len(sums) // 500):
        drawn = rng.integers(len(sums), size=(len(batch), len(sums)))
        batch[:] = sums[drawn].sum(axis=1) / totals[drawn].sum(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return Estimate(float(sums.sum() / totals.sum()), float(low), float(high))


def contrast(terms: list[tuple[float, pl.DataFrame]], balanced: bool) -> Estimate:
    """Σ factor × accuracy over predictions for the same examples, paired by speaker."""
    first = terms[0][1]
    assert all(other["example"].equals(first["example"]) for _, other in terms)
    values = sum(factor * other.select(RIGHT).to_numpy()[:, 0] for factor, other in terms)
    return bootstrap_mean(
        np.asarray(values), row_weights(first, balanced), first["group"].to_numpy()
    )


def difference(first: pl.DataFrame, second: pl.DataFrame, balanced: bool) -> Estimate:
    return contrast([(1.0, first), (-1.0, second)], balanced)


def probabilities(predictions: pl.DataFrame, classes: list[str]) -> np.ndarray:
    return np.column_stack([predictions[f"probability_{name}"] for name in classes]).astype(float)


def log_loss(predictions: pl.DataFrame, classes: list[str], balanced: bool) -> float:
    truth = predictions["label"].to_numpy()[:, None] == np.array(classes)
    right = np.maximum(probabilities(predictions, classes)[truth], 1e-15)
    return float(np.average(-np.log(right), weights=row_weights(predictions, balanced)))


def auc(predictions: pl.DataFrame, classes: list[str]) -> Estimate:
    """Within each fold, the mean over classes of one against the rest."""
    per_fold = []
    for fold in predictions.partition_by("fold"):
        areas = []
        for name in classes:
            own = (fold["label"] == name).to_numpy()
            if 0 < (count := own.sum()) < len(own):
                ranks = fold[f"probability_{name}"].rank().to_numpy()[own]
                areas.append((ranks.mean() - (count + 1) / 2) / (len(own) - count))
        per_fold += [np.mean(areas)] if areas else []
    return over_folds(np.array(per_fold or [np.nan]))
