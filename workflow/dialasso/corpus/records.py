"""JSON objects as rows. Nested keys are joined with dots, and every value is read as text."""

import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

import polars as pl

from dialasso.corpus.reading import FILE, ROW, check_size
from dialasso.corpus.schema import column_key
from dialasso.errors import InputError

MAX_DEPTH = 20
MAX_CHARACTERS = 500_000_000
# Numbers stay as written, so that long ids keep their digits.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)

Record = dict[str, Any]


def too_deep(source: str) -> InputError:
    return InputError(f"{source} is nested over {MAX_DEPTH} levels deep, the limit. Flatten it.")


def documents(text: IO[str], source: str) -> Iterator[Any]:
    """The one value of a JSON file or the many of JSON Lines. A list yields its items."""
    content = text.read(MAX_CHARACTERS + 1)
    if len(content) > MAX_CHARACTERS:
        raise InputError(
            f"{source} has over {MAX_CHARACTERS:,} characters, the limit for one JSON file. "
            "Split it, and name the parts with a glob."
        )
    end = 0
    while (start := json.decoder.WHITESPACE.match(content, end).end()) < len(content):  # type: ignore[attr-defined]
        try:
            value, end = DECODER.raw_decode(content, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{source}, line {error.lineno}, character {error.colno} is not valid JSON "
                f"({error.msg}). Correct it; JSON allows no comments and no comma before ] or }}."
            ) from None
        except RecursionError:
            raise too_deep(source) from None
        yield from value if isinstance(value, list) else [value]


def leaves(value: Any, name: str, in_list: bool, depth: int, row: Record, source: str) -> None:
    if depth > MAX_DEPTH:
        raise too_deep(source)
    if isinstance(value, dict):
        for key, inner in value.items():
            leaves(inner, f"{name}.{key}" if name else key, in_list, depth + 1, row, source)
    elif isinstance(value, list):
        for item in value:
            # Chat messages may hold their text in parts: [{"type": "text", "text": ...}].
            is_part = isinstance(item, dict) and item.get("type") == "text" and "text" in item
            leaves(item["text"] if is_part else item, name, True, depth + 1, row, source)
    elif value is not None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if not text.isascii():  # Half an emoji is valid in JSON, and in no Unicode string.
            text = text.encode(errors="replace").decode()
        if not in_list:
            row[name] = text
        elif isinstance(row.setdefault(name, []), list):
            row[name].append(text)
    elif not in_list:
        row.setdefault(name, None)


def flatten(record: Any, source: str, number: int) -> Record:
    if not isinstance(record, dict):
        raise InputError(
            f"{source}, row {number} is '{str(record)[:40]}', and should be an object."
        )
    row: Record = {FILE: source, ROW: number}
    for key, value in record.items():
        name = column_key(key) or "unnamed"
        if value == []:
            row[name] = []
        leaves(value, name, False, 1, row, source)
    return row


def to_frame(rows: Iterable[Record]) -> pl.DataFrame:
    columns: dict[str, list[Any]] = {FILE: [], ROW: []}
    keys = {FILE: FILE, ROW: ROW}
    count = 0
    for count, row in enumerate(rows, 1):
        for name, value in row.items():
            if name not in keys:
                keys[name] = column_key(name)
                columns.setdefault(keys[name], [])
                check_size(row[FILE], count, len(columns) - 2)
            cells = columns[keys[name]]
            if len(cells) < count:
                cells += [None] * (count - 1 - len(cells))
                cells.append(value)
    frame = {ROW: pl.Series(columns.pop(ROW), dtype=pl.UInt32)}
    frame[FILE] = pl.Series(columns.pop(FILE), dtype=pl.Categorical)
    for name, cells in columns.items():
        cells += [None] * (count - len(cells))
        if any(isinstance(cell, list) for cell in cells):
            lists = [[cell] if isinstance(cell, str) else cell for cell in cells]
            frame[name] = list_series(lists)
        else:
            frame[name] = pl.Series(cells, dtype=pl.String)
    return pl.DataFrame(frame)


def list_series(lists: list[list[str] | None]) -> pl.Series:
    """Going through JSON is many times faster than polars' own conversion of Python lists."""
    encoded = [None if items is None else json.dumps(items) if items else "[]" for items in lists]
    return pl.Series(encoded, dtype=pl.String).str.json_decode(pl.List(pl.String))
