"""Turn features that sum up the rows inside a turn: its words and its recogniser's hypotheses."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
import polars as pl

from dialasso.corpus.schema import Corpus, column
from dialasso.features.derived import Feature
from dialasso.features.keys import base_key
from dialasso.features.table import FeatureTable, Wanted

KEY = ["dialogue", "turn"]
MODEL_READING = "adult_"
BATCH_ROWS = 500_000
AS_WRITTEN = pl.QueryOptFlags.none()
SAME_TURN = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in KEY)
PAUSE = pl.when(SAME_TURN).then(pl.col("start") - pl.col("end").shift())
Names = frozenset[str]


def word_statistics(turns: Names, words: Names, numbers: Names, flags: Names) -> Iterator[Feature]:
    """From the two tables' columns, and those of the words that hold numbers or truth values."""
    measures = {name: (column(name), [name]) for name in sorted(numbers)}
    if "start" in words and "end" in words:
        start, end, times = pl.col("start"), pl.col("end"), ["start", "end"]
        measures["duration"] = (end - start, times)
        measures["pause"] = (pl.col("PAUSE"), times)
        if not {"text", *times} <= turns:
            rate = 60 * pl.len() / (end.max() - start.min())
            yield Feature(base_key("words_per_minute"), rate, tuple(times))
    if "word" in words and "text" not in turns:
        word = pl.col("word").str.to_lowercase()
        measures["length"] = (word.str.len_chars(), ["word"])
        yield Feature(base_key("words"), pl.len(), ("word",))
        yield Feature(base_key("word_types"), word.n_unique(), ("word",))
    for name, (value, sources) in measures.items():
        if name in flags:
            yield Feature(base_key("share_of_words", name), value.mean(), tuple(sources))
        elif name.startswith(MODEL_READING) and name.removeprefix(MODEL_READING) in measures:
            own = name.removeprefix(MODEL_READING)
            alike = pl.corr(value, measures[own][0])
            yield Feature(
                base_key("correlation_with_adult_word", own), alike, (name, *measures[own][1])
            )
        else:
            for statistic, summary in {
                "mean": value.mean(),
                "median": value.median(),
                "spread_of": value.std(),
                "lowest": value.min(),
                "highest": value.max(),
            }.items():
                yield Feature(base_key(f"{statistic}_word", name), summary, tuple(sources))


@lru_cache  # a live dialogue would spend longer on writing these down than on computing them
def of_words(*columns: Names) -> tuple[Feature, ...]:
    return tuple(word_statistics(*columns))


def confidence_statistics() -> Iterator[Feature]:
    score, text = pl.col("score"), pl.col("text")
    odds = (score - score.max()).exp()
    posterior = odds / odds.sum()
    for name, value in {
        "confidence": (posterior * (text == text.first())).sum(),
        "entropy": posterior.entropy(),
        "best_score": score.max(),
        "score_range": (score.max() - score.min()).clip(0, 100),  # log 0 may be −1e10
        "distinct_hypotheses": text.n_unique(),
        "length_spread": text.str.count_matches(r"\S+").std(),
    }.items():
        yield Feature(base_key(f"recogniser_{name}"), value, ("hypotheses",))


def batches(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Slices that end where a turn does, since summing up takes many times the rows' memory."""
    edges = [0, rows.height]
    if rows.height > BATCH_ROWS:
        starts = rows.select(~SAME_TURN).to_series().arg_true().to_numpy()
        edges[1:1] = starts[np.flatnonzero(np.diff(starts // BATCH_ROWS, prepend=0))].tolist()
    return (rows[start:end] for start, end in pairwise(edges))


def per_turn(
    corpus: Corpus,
    rows: pl.DataFrame,
    features: Iterable[Feature],
    wanted: Wanted,
    **shared: pl.Expr,
) -> FeatureTable:
    """`shared` are further columns of the rows, which the features read."""
    chosen = [
        f for f in (features if rows.height else ()) if wanted is None or f.key.base in wanted
    ]
    values = np.full((corpus.turns.height, len(chosen)), np.nan, np.float32)
    if chosen:
        summaries = {str(j): f.number for j, f in enumerate(chosen)}
        alone = corpus.turns["turn"][-1] == corpus.turns.height - 1
        turns = None if alone else corpus.turns[KEY].with_row_index("ROW").lazy()
        for batch in batches(rows):
            # For one live dialogue, joining, planning and streaming take longer than the sums.
            lazy = batch.lazy().with_columns(**shared)
            if turns is None:
                summed = lazy.group_by(ROW="turn").agg(**summaries)
            else:
                summed = lazy.group_by(KEY).agg(**summaries).join(turns, on=KEY)
            found = summed.collect(engine="in-memory", optimizations=AS_WRITTEN)
            values[found["ROW"].to_numpy()] = found[:, list(summaries)].to_numpy()
        values[~np.isfinite(values)] = np.nan
    return FeatureTable(values, [f.key for f in chosen], [f.sources for f in chosen])


def word_features(corpus: Corpus, wanted: Wanted) -> FeatureTable:
    words = corpus.words
    numbers = [name for name, kind in corpus.kinds.get("words", {}).items() if kind == "number"]
    flags = [name for name, dtype in words.schema.items() if dtype == pl.Boolean]
    features = of_words(*map(frozenset, (corpus.turns.columns, words.columns, numbers, flags)))
    # A shift within each group is slow, so the pauses are found beforehand.
    shared = {"PAUSE": PAUSE} if "start" in words and "end" in words else {}
    return per_turn(corpus, words, features, wanted, **shared)


def hypothesis_features(corpus: Corpus, wanted: Wanted) -> FeatureTable:
    return per_turn(corpus, corpus.hypotheses, confidence_statistics(), wanted)
