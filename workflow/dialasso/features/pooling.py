"""What other speakers did with the same story, prompt or item: its popularity and success rate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from dialasso.features.table import FeatureTable

PRIOR_DIALOGUES = 5  # a rarely seen value's rate shrinks toward the overall rate
PARTS = 5

Pool = dict[str, Any]  # {"known": {value: [popularity, rate]}, "unseen": [popularity, rate]}


def learn_pool(keys: pl.Series, outcomes: pl.Series) -> Pool:
    overall = float(outcomes.sum()) / max(outcomes.count(), 1)
    outcome = pl.col("outcome")
    counted = (
        pl.DataFrame({"key": keys, "outcome": outcomes})
        .drop_nulls("key")
        .group_by("key")
        .agg(
            popularity=pl.len() / len(keys),
            rate=(outcome.sum() + PRIOR_DIALOGUES * overall) / (outcome.count() + PRIOR_DIALOGUES),
        )
    )
    known = {key: [popularity, rate] for key, popularity, rate in counted.sort("key").iter_rows()}
    return {"known": known, "unseen": [0.0, overall]}


def pooled_features(name: str, pool: Pool, keys: pl.Series) -> FeatureTable:
    values = np.array([pool["known"].get(key, pool["unseen"]) for key in keys], np.float32)
    names = [f"{name} popularity", f"{name} success rate"]
    return FeatureTable(values.reshape(-1, 2), names, ["", ""], [[name], [name]])


def cross_fitted(
    name: str, history: pl.DataFrame, examples: pl.DataFrame, training: np.ndarray
) -> tuple[FeatureTable, Mapping[str, Any]]:
    """Features for all `examples`, and the pool that the model keeps.

    `history` is the training speakers' dialogues. A training example's values come from other
    speakers only, or its own outcome would be part of its success rate.
    """
    key, outcome = f"pool:{name}", f"outcome:{name}"
    pool = learn_pool(history[key], history[outcome])
    table = pooled_features(name, pool, examples[key])
    for part in range(PARTS):
        others = history.filter(pl.col("group") % PARTS != part)
        rows = training & (examples["group"].to_numpy() % PARTS == part)
        inner = learn_pool(others[key], others[outcome])
        table.values[rows] = pooled_features(name, inner, examples[key].filter(rows)).values
    return table, pool
