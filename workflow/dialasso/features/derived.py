"""Features that follow from a column's kind, whichever table it is in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from dialasso.corpus.schema import Kind, column
from dialasso.features.keys import Key, base_key


@dataclass(frozen=True)
class Feature:
    """`sources` are the raw columns that it reads, so that it leaves when one of them must."""

    key: Key
    value: pl.Expr
    sources: tuple[str, ...]

    @cached_property
    def number(self) -> pl.Expr:
        return self.value.cast(pl.Float32)


def tokens(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.extract_all(r"[\w']+")


def text_features(name: str, words: pl.Expr) -> Iterator[Feature]:
    lengths = words.list.eval(pl.element().str.len_chars())
    for measure, value in {
        "words": words.list.len(),
        "word_types": words.list.n_unique(),
        "mean_word_length": lengths.list.mean(),
        "longest_word": lengths.list.max(),
        "question_marks": column(name).str.count_matches("?", literal=True),
    }.items():
        yield Feature(base_key(measure, name), value, (name,))


def column_features(frame: pl.DataFrame, kinds: Mapping[str, Kind]) -> Iterator[Feature]:
    """A value that only dev or test rows hold is constant in training, and is dropped there."""
    for name, kind in sorted(kinds.items()):
        value = column(name)
        if kind == "number":
            yield Feature(base_key("value", name), value, (name,))
        elif kind == "text":
            yield from text_features(name, tokens(value))
        elif kind == "category":
            for level in sorted(frame[name].drop_nulls().unique()):
                yield Feature(base_key("is", name, level), value.eq_missing(level), (name,))
        elif kind == "tags":
            yield Feature(base_key("number_of", name), value.list.len(), (name,))
            for level in sorted(frame[name].explode().drop_nulls().unique()):
                present = value.list.contains(pl.lit(level)).fill_null(False)
                yield Feature(base_key("is", name, level), present, (name,))
