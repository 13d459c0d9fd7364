"""A task's labels, from a column or a rule, with the columns that must then not be features."""

from typing import Any

import polars as pl

from dialasso.corpus.label_settings import YES_NO, Label, Rule, seconds_in
from dialasso.corpus.reading import column
from dialasso.corpus.schema import Corpus, column_key
from dialasso.corpus.sequence import CLOSING, last_time
from dialasso.corpus.times import FIRST_DATE
from dialasso.corpus.values import LIMITS, TRUTH, UNKNOWN, categories, comparable, listed, matches
from dialasso.errors import InputError, nearest

__all__ = ["Label", "label_dialogues", "label_turns"]

ROLE_COLUMNS = ("text", "system_text", "transcript", "system_acts", "start", "end", "speaker")
ROLE_COLUMNS += ("system_start", "system_end", "planned_turns")


def class_names(values: pl.Series) -> pl.Series:
    """Lower case. Yes and no become true and false, and so do 1 and 0 where nothing else occurs."""
    names = categories(values)
    names = names.set(names.is_in(UNKNOWN).fill_null(False), None)
    if names.is_in(list(TRUTH)).all():
        return names.replace(TRUTH)
    # A lone letter may be a grade or a sex, when other classes stand beside it.
    return names.replace({word: truth for word, truth in YES_NO.items() if len(word) > 1})


def find_column(corpus: Corpus, name: str) -> str:
    key = column_key(name)
    if key not in corpus.dialogues and key not in corpus.turns:
        names = [*corpus.dialogues.columns, *corpus.turns.columns]
        raise InputError(f"The label reads '{name}', which is not a column. {nearest(key, names)}")
    return key


def columns_read(corpus: Corpus, key: str) -> set[str]:
    """The column, its other party's half, and the role that it plays under another name."""
    keys = {key}
    for frame in (corpus.dialogues, corpus.turns):
        if key in frame:
            keys |= {
                role for role in ROLE_COLUMNS if role in frame and frame[role].equals(frame[key])
            }
    if "text" in keys:
        keys |= {"word", "hypotheses"}
    halves = {half for name in keys for half in (f"system_{name}", name.removeprefix("system_"))}
    return keys | {name for name in halves if name in corpus.turns or name in corpus.dialogues}


def cells(corpus: Corpus, key: str) -> pl.DataFrame:
    """Each value of a column, with its dialogue and whether it belongs to the last turn."""
    frame = corpus.turns if key in corpus.turns else corpus.dialogues
    system = f"system_{key}"
    if not frame[key].count() and (system in corpus.turns or system in corpus.dialogues):
        return cells(corpus, system)
    last = pl.col("dialogue").is_last_distinct()
    parts = [frame.select("dialogue", last=last, value=column(key))]
    if CLOSING + key in corpus.dialogues:
        parts.append(corpus.dialogues.select("dialogue", last=True, value=column(CLOSING + key)))
    parts = [part.explode("value") if part["value"].dtype == pl.List else part for part in parts]
    if len(parts) > 1:  # The closing rows were never given a kind.
        dtype = parts[0]["value"].dtype
        text = pl.Series(comparable(parts[1]["value"]) if dtype != pl.String else parts[1]["value"])
        if dtype != pl.String:
            text = text.replace({"true": "1", "false": "0"}).str.replace(",", ".")
        parts[1] = parts[1].with_columns(value=text.cast(dtype, strict=False))
        if not parts[0]["value"].count():
            parts = [corpus.dialogues.select("dialogue", last=True, value=column(CLOSING + key))]
            parts = [
                part.explode("value") if part["value"].dtype == pl.List else part for part in parts
            ]
    return pl.concat(parts)


def per_dialogue(corpus: Corpus, found: pl.DataFrame, value: pl.Expr) -> pl.Series:
    summary = found.group_by("dialogue").agg(label=value)
    dialogues = corpus.dialogues.select("dialogue")
    return dialogues.join(summary, on="dialogue", how="left", maintain_order="left")["label"]


def single_values(corpus: Corpus, key: str, as_classes: bool) -> pl.Series:
    """A dialogue's one value, which may be repeated on its turns or stand on just one of them."""
    if key in corpus.dialogues and corpus.dialogues[key].dtype != pl.List:
        if corpus.dialogues[key].count():
            return class_names(corpus.dialogues[key]) if as_classes else corpus.dialogues[key]
    found = cells(corpus, key)
    if as_classes:
        found = found.with_columns(value=class_names(found["value"]))
    found = found.drop_nulls("value").unique(["dialogue", "value"], maintain_order=True)
    mixed = found.filter(pl.col("dialogue").is_duplicated())
    if mixed.height:
        dialogue = mixed["dialogue"][0]
        first, second = mixed.filter(dialogue=dialogue)["value"][:2]
        raise InputError(
            f"The label '{key}' is both '{first}' and '{second}' in the dialogue '{dialogue}'. "
            f"Correct it, or use a rule such as `label: {{last_turn: {key}, equals: {first}}}`."
        )
    return per_dialogue(corpus, found, pl.col("value").first())


def holds(values: pl.Series, key: str, rule: Rule) -> pl.Series:
    if LIMITS.keys() & rule.tests().keys() and values.dtype == pl.String:
        numbers = values.cast(pl.Float64, strict=False)
        unread = values.filter(numbers.is_null() & ~values.is_in(UNKNOWN))
        if unread.len():
            raise InputError(
                f"The label compares '{key}' with a limit, but it holds '{unread[0]}'."
            )
        values = numbers
    found = matches(values, rule)
    if rule.equals is not None and not found.any():
        wanted = listed(rule.equals)[0]
        hint = nearest(wanted, comparable(values).drop_nulls().unique().sort()[:1000])
        raise InputError(f"The label looks for '{wanted}' in '{key}', and finds none. {hint}")
    return found


def returns(corpus: Corpus, within: float) -> pl.Series:
    """Null wherever the logs end too soon to tell, even after a return, lest those be favoured."""
    dialogues = corpus.dialogues
    if "start" not in dialogues or not (dialogues["start"] > FIRST_DATE).any():
        raise InputError("`returns_within` needs dates. Name them as `columns: {start: ...}`.")
    if dialogues["speaker"].equals(dialogues["dialogue"]):
        raise InputError("`returns_within` needs speakers. Name them as `columns: {speaker: ...}`.")
    frame = dialogues.select("speaker", "start", end="start").with_row_index()
    if "start" in corpus.turns:
        last = per_dialogue(corpus, corpus.turns, last_time(corpus.turns).max())
        last = pl.lit(last)
        frame = frame.with_columns(
            end=pl.when(last > FIRST_DATE).then(last).otherwise(pl.col("start") + last.fill_null(0))
        )
    wait = pl.col("start").shift(-1).over("speaker") - pl.col("end")
    watched = pl.col("end").max() - pl.col("end") >= within
    label = pl.when(watched).then((wait <= within).fill_null(False))
    return frame.sort("start", nulls_last=True).with_columns(label=label).sort("index")["label"]


def label_dialogues(
    corpus: Corpus, label: str | Rule | dict[str, Any]
) -> tuple[pl.Series, set[str]]:
    """A class for each row of `corpus.dialogues`, null where there is none yet."""
    if isinstance(label, str):
        key = find_column(corpus, label)
        return single_values(corpus, key, True).alias("label"), columns_read(corpus, key)
    rule = Rule.model_validate(label)
    if rule.returns_within:
        # Only later dialogues decide it, so the times within this one give nothing away.
        truth, read = returns(corpus, seconds_in(rule.returns_within)), {"speaker"}
    else:
        key = find_column(corpus, rule.column or rule.last_turn or rule.any_turn or "")
        read = columns_read(corpus, key)
        if rule.column:
            truth = holds(single_values(corpus, key, False), key, rule)
        else:
            found = cells(corpus, key)
            found = found.with_columns(value=holds(found["value"], key, rule))
            if rule.last_turn:
                found = found.filter("last")
            truth = per_dialogue(corpus, found, pl.col("value").any())
    if "open" in corpus.dialogues:
        truth = truth.set(corpus.dialogues["open"].fill_null(False), None)
    return truth.cast(pl.String).alias("label"), read


def label_turns(corpus: Corpus, name: str) -> tuple[pl.Series, set[str]]:
    """A class for each row of `corpus.turns`."""
    key, turns = find_column(corpus, name), corpus.turns
    if key not in turns:
        known = corpus.dialogues[["dialogue", key]]
        turns = turns.select("dialogue").join(
            known, on="dialogue", how="left", maintain_order="left"
        )
    return class_names(turns[key]).alias("label"), columns_read(corpus, key)
