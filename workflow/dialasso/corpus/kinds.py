"""Decide what kind of values each column holds, and store them as that kind."""

import re

import polars as pl

from dialasso.corpus.label_settings import YES_NO
from dialasso.corpus.reading import FILE, Reading, column
from dialasso.corpus.schema import Kind, column_key
from dialasso.corpus.times import is_time
from dialasso.corpus.values import (
    TRUTH,
    as_category,
    categories,
    exploded,
    number_text,
    numbers,
    with_mark,
)
from dialasso.errors import InputError

MAX_LEVELS = 100
FEW = 20  # Fewer values than this say nothing about whether a column is an id.
ID_NAME = re.compile(r"(^|[_.(-])(id|uuid|guid)\)?$|^(row|index|unnamed[:_]+\d+)$")
DATES = "it holds dates or times; if it says when a turn began, name it as `columns: {start: ...}`"
TOO_MANY = f"it has over {MAX_LEVELS} distinct values"
ID = "it looks like an id"

Guess = tuple[Kind | None, str]  # a kind, or else the reason why the column is left out


def guess_number(values: pl.Series, name: str) -> Guess:
    if ID_NAME.search(name):
        return guess_words(categories(values), name)
    if values.dtype.is_numeric() and values.len() >= FEW:
        if values.is_between(1e9, 2.5e9).all() or values.is_between(1e12, 2.5e12).all():
            return None, DATES
        if (values.head(FEW).diff() == 1).all() and (values.diff() == 1).all():
            return None, "it counts the rows"
    return "number", ""


def guess_words(values: pl.Series, name: str) -> Guess:
    distinct = values.unique(maintain_order=True)
    if all(map(is_time, distinct.head(FEW))):
        return None, DATES
    seldom_repeats = distinct.len() >= FEW and distinct.len() > values.len() / 2
    if not seldom_repeats and distinct.len() <= MAX_LEVELS:
        return "category", ""
    words = distinct.head(10_000).str.count_matches(r"\S+")
    if words.sum() >= 3 * words.len() and not ID_NAME.search(name):
        return "text", ""
    return None, ID if seldom_repeats else TOO_MANY


def guess_kind(values: pl.Series, name: str) -> Guess:
    if values.dtype == pl.List:
        kind, reason = guess_kind(values.explode(), name)
        return "tags" if kind == "category" else kind, reason
    if values.dtype in (pl.Datetime, pl.Date, pl.Time):
        return None, DATES
    if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Duration):
        return guess_number(values.drop_nulls(), name)
    distinct = values.drop_nulls().unique(maintain_order=True)
    text = number_text(distinct).drop_nulls()
    if text.is_empty():
        return None, "it is empty"
    if text.is_in(list(TRUTH)).all() and text.is_in(list(YES_NO)).any():
        return "number", ""
    sample = text.head(10_000)
    read = max((with_mark(sample, mark) for mark in ".,"), key=pl.Series.count)
    # A few strays among numbers are errors to report, not a reason to make a category.
    if read.count() >= 0.8 * sample.len() and not sample.str.contains(r"^0\d+$").any():
        if ID_NAME.search(name):
            return guess_words(categories(values).drop_nulls(), name)
        plain = values.cast(pl.String).cast(pl.Float64, strict=False).drop_nulls()
        return guess_number(plain, name) if plain.len() else ("number", "")
    return guess_words(categories(values).drop_nulls(), name)


def tags(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    inner = dtype.inner if isinstance(dtype, pl.List) else pl.String
    if not isinstance(dtype, pl.List):
        value = value.cast(pl.String).str.extract_all(r"[^;|,]+")
    cleaned = value.list.eval(as_category(pl.element(), inner).drop_nulls())  # type: ignore[arg-type]
    return cleaned.cast(pl.List(pl.String)).fill_null([])


def convert(frame: pl.DataFrame, name: str, kind: Kind | None, reading: Reading) -> pl.Expr:
    dtype = frame[name].dtype
    if kind == "number":
        fix = f", or set `kinds: {{{name}: category}}`"
        if dtype != pl.List:
            return pl.lit(numbers(frame, name, reading, fix)).alias(name)
        items = exploded(frame, name)
        items = items.select("PARENT", value=numbers(items, name, reading, fix).cast(pl.Float64))
        means = items.group_by("PARENT").mean()
        return pl.lit(
            pl.repeat(None, frame.height, dtype=pl.Float64, eager=True).scatter(
                means["PARENT"], means["value"]
            )
        ).alias(name)
    if kind == "tags" or (kind is None and dtype == pl.List):
        return tags(column(name), dtype).alias(name)
    return as_category(column(name), dtype).alias(name)


def unusable(values: pl.Series, kind: Kind) -> str:
    if kind in ("category", "tags"):
        levels = values.explode() if kind == "tags" else values
        if levels.drop_nulls().n_unique() > MAX_LEVELS:
            return TOO_MANY
    if not values.count():
        return "it is empty"
    return "it has one value" if values.eq_missing(values.head(1)).all() else ""


def assign_kinds(
    frame: pl.DataFrame, table: str, names: list[str], reading: Reading
) -> tuple[pl.DataFrame, dict[str, Kind]]:
    """Convert the columns `names`, which have no role. Those left out stay, without a kind."""
    if reading.known is not None:
        kinds = dict(reading.known.get(table, {}))
        if missing := [name for name in kinds if name not in names]:
            raise InputError(
                f"{frame[FILE][0]} lacks what the model needs of its {table}: the column "
                f"{', '.join(map(repr, missing))}. Give the files and columns of the training logs."
            )
        # A model may pool by a dialogue column that is no feature.
        needed = names if table == "dialogues" else list(kinds)
        converted = [convert(frame, name, kinds.get(name), reading) for name in needed]
        return frame.with_columns(converted) if converted else frame, kinds
    declared = {column_key(name): kind for name, kind in reading.settings.kinds.items()}
    kinds = {}
    for name in names:
        source = name.removeprefix("system_")
        kind: Kind | None = declared.get(name, declared.get(source))
        reason = ""
        if reading.ignores(name) or reading.ignores(source):
            kind, reason = None, "`ignore` names it"
        elif kind is None:
            kind, reason = guess_kind(frame[name], name)
        elif kind == "category" and frame[name].dtype == pl.List:
            kind = "tags"
        frame = frame.with_columns(convert(frame, name, kind, reading))
        if kind and not (reason := unusable(frame[name], kind)):
            kinds[name] = kind
        else:
            reading.notes.append(f"The {table}' column '{name}' gives no features: {reason}.")
    return frame, kinds
