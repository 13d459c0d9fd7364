"""Dialogues as they stood after some turn, which is what features are computed for."""

import polars as pl

from dialasso.corpus.schema import Corpus


def whole_dialogues(corpus: Corpus) -> pl.DataFrame:
    """Each dialogue's `row`, the row of its `first` turn, and its number of `turns`."""
    length = corpus.turns["dialogue"].rle().struct.field("len").cast(pl.Int64)
    frame = corpus.dialogues.select("dialogue", "speaker", row=pl.int_range(pl.len()))
    return frame.with_columns(first=length.cum_sum() - length, turns=length)


def each_turn(dialogues: pl.DataFrame) -> pl.DataFrame:
    return dialogues.with_columns(turns=pl.int_ranges(1, pl.col("turns") + 1)).explode("turns")
