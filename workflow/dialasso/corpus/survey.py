"""Look at raw files and guess their corpus settings, from column names checked against values."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from dialasso.corpus.nested import (
    USUAL_KEYS,
    dialogue_records,
    find_turns_key,
    lists_of_objects,
    nested_rows,
)
from dialasso.corpus.parties import USERS
from dialasso.corpus.reading import Reading, data_columns
from dialasso.corpus.settings import JsonSettings, TableSettings
from dialasso.corpus.streams import explained, streams, suffix_of
from dialasso.corpus.tables import JSON, read_table
from dialasso.corpus.times import is_time
from dialasso.corpus.values import categories
from dialasso.errors import InputError

PERSON = "speaker|student|user|caller|customer|learner|child|participant|client|patient|subject"
TALK = "dialogue|dialog|conversation|convo?|session|call|chat|thread|ticket|episode|reading"
ID = "_?(id|no|nr|num|number|key|uuid|sid)"
# For each role, patterns of names from the likeliest down.
NAMES = {
    "dialogue": (f"({TALK})({ID})?", f".*_({TALK}){ID}"),
    "role": ("role|party|sender|from|author|actor|agent|who|side|source|speaker|caller_name",),
    "speaker": (f"({PERSON})({ID})?", f".*({PERSON}).*id", f"({PERSON})_?name|login"),
    "turn": (f"(turn|utterance|message|exchange)({ID}|_?index|_?idx)?|seq|sequence|position",),
    "start": (
        "start|(start|begin)_?(time|s|ms)|started(_at)?|time_?stamp|time|date_?time|ts",
        "(created|sent|logged)(_at)?|unix_?time|when|.*time_?stamp.*|date",
    ),
    "end": ("end|(end|stop)_?(time|s|ms)|ended(_at)?",),
    "text": (
        "text|user_(text|utterance|message|input)|utterance|message|content|body|said",
        "value|input|query|asr",
    ),
    "system_text": ("(system|bot|agent|assistant|tutor)_(text|utterance|message|reply)|prompt",),
}
USER_ROLES = [*USERS, "usr", "nlu", "in", "inbound"]

Guessed = dict[str, Any]


def plain_name(key: str) -> str:
    return re.sub(r"[\W_]+", "_", key).strip("_")


def named(frame: pl.DataFrame, patterns: tuple[str, ...]) -> Iterator[str]:
    for pattern in patterns:
        yield from (key for key in data_columns(frame) if re.fullmatch(pattern, plain_name(key)))


def fits(role: str, values: pl.Series) -> bool:
    sample = categories(values.drop_nulls().head(2000)).drop_nulls()
    if sample.is_empty():
        return False
    numeric = sample.str.contains(r"^-?[\d.,]+(e[+-]?\d+)?$").sum() > 0.9 * len(sample)
    if role == "role":
        return sample.n_unique() <= 6 and sample.is_in(USER_ROLES).any()
    if role in ("start", "end"):
        return numeric or is_time(sample[0])
    if role == "turn":
        return numeric
    return not numeric if "text" in role else values.dtype != pl.List


def guess_columns(frame: pl.DataFrame) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for role, patterns in NAMES.items():
        free = (key for key in named(frame, patterns) if key not in found.values())
        if name := next((key for key in free if fits(role, frame[key])), None):
            found[role] = name
    if {"dialogue", "speaker"} <= found.keys() and "role" not in found:
        key = [found["speaker"], found["dialogue"]]
        if frame[key].drop_nulls().n_unique() > 1.5 * frame[found["dialogue"]].n_unique():
            found["dialogue"] = key  # Each speaker has a session 1.
    return found


def row_settings(frame: pl.DataFrame, has_ids: bool = False) -> Guessed:
    """`has_ids` says that the files' structure already tells dialogues apart."""
    columns = guess_columns(frame)
    settings: Guessed = {"columns": columns}
    if "role" in columns:
        parties = categories(frame[columns["role"]]).drop_nulls().unique().sort()
        settings["user"] = [party for party in parties if party in USER_ROLES]
        if "assistant" in parties and "system" in parties:  # Then `system` is the hidden prompt.
            settings["system"] = ["assistant"]
    elif "role" in frame:
        settings["ignore"] = ["role"]
    if "dialogue" not in columns and not has_ids:
        if "speaker" in columns and "start" in columns:
            settings["idle_gap"] = "30min"
        else:
            ids = (key for key in data_columns(frame) if frame[key].n_unique() < frame.height)
            columns["dialogue"] = columns.get("speaker") or next(ids, data_columns(frame)[0])
    return settings


def table_of(frame: pl.DataFrame, alone: bool) -> str:
    if alone:
        return "turns"
    for table, sign in (("arcs", "slot"), ("words", "word"), ("hypotheses", "rank")):
        if sign in frame and (table != "arcs" or "word" in frame):
            return table
    key = next(named(frame, (*NAMES["dialogue"], "id")), data_columns(frame)[0])
    return "dialogues" if frame[key].n_unique() > 0.9 * frame.height else "turns"


def guess_tables(paths: list[Path]) -> Guessed:
    settings = TableSettings(turns=str(paths[0]))
    frames = {path: read_table([path], "turns", settings, Reading(settings)) for path in paths}
    alike = len({frozenset(frame.columns) for frame in frames.values()}) == 1
    tables: dict[str, list[Path]] = {"turns": []}
    for path, frame in frames.items():
        tables.setdefault(table_of(frame, alike), []).append(path)
    if not tables["turns"]:
        raise InputError(f"None of {', '.join(map(str, paths))} has a row per turn. Add that file.")
    guessed = row_settings(frames[tables["turns"][0]])
    for path in tables.get("dialogues", [])[:1]:
        if speaker := guess_columns(frames[path]).get("speaker"):
            guessed["columns"].setdefault("speaker", speaker)
    return {"format": "table"} | {key: path_list(files) for key, files in tables.items()} | guessed


def path_list(paths: list[Path]) -> str | list[str]:
    """A glob where one stands for many files, and for no others."""
    everything = paths[0].with_name(f"*{paths[0].suffix}")
    if len(paths) > 3 and set(everything.parent.glob(everything.name)) == set(paths):
        return str(everything)
    return str(paths[0]) if len(paths) == 1 else list(map(str, paths))


def guess_nested(paths: list[Path]) -> Guessed | None:
    """None if the objects are turns, and so make a table."""
    guessed: Guessed = {"format": "json", "files": path_list(paths)}
    settings = JsonSettings.model_validate(guessed)
    first = [record for _, _, record in islice(dialogue_records(paths, settings), 200)]
    first = [record for record in first if isinstance(record, dict)]
    if len(first) == 1:
        for key in lists_of_objects(first[0]):
            if find_turns_key(first[0][key][0]) and key.lower() not in USUAL_KEYS:
                guessed["dialogues_key"], first = key, first[0][key]
                break
    keys = list(filter(None, map(find_turns_key, first)))
    if not keys or not any(keys[0] in lists_of_objects(record) for record in first):
        return None
    settings = JsonSettings.model_validate(guessed | {"turns_key": keys[0]})
    records = islice(dialogue_records(paths, settings), 2000)
    frame = nested_rows(records, settings, Reading(settings))
    ids = [key for key in named(frame, (*NAMES["dialogue"], "id")) if key != "dialogue"]
    ids = [key for key in ids if frame[key].n_unique() == frame["dialogue"].n_unique()]
    rest = row_settings(frame, has_ids=True)
    rest["columns"].pop("dialogue", None)
    if ids:
        rest["columns"]["dialogue"] = ids[0]
    return guessed | {"turns_key": keys[0]} | rest


def first_members(path: Path) -> list[str]:
    if path.is_dir():
        return [str(file) for file in islice(path.rglob("*.json"), 20)]
    with explained(path, "utf-8"):
        return [name for name, _ in islice(streams(path), 20)]


def guess_corpus(paths: list[Path]) -> Guessed:
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file {path}.")
    folder = paths[0] if paths[0].is_dir() else paths[0].parent
    if (folder / "utterances.jsonl").is_file() and (folder / "speakers.json").is_file():
        return {"format": "convokit", "path": str(folder)}
    members = first_members(paths[0])
    if any(Path(name).name in ("log.json", "label.json") for name in members) and len(members) > 1:
        return {"format": "dstc", "path": str(paths[0] if len(paths) == 1 else folder)}
    if paths[0].is_dir():
        raise InputError(f"{folder} is a folder. Name its files, as in {folder / '*.csv'}.")
    if any(suffix_of(name) in JSON for name in members) and (nested := guess_nested(paths)):
        return nested
    return guess_tables(paths)
