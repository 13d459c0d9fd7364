"""A ConvoKit corpus folder, read as one table with a row per utterance."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from dialasso.corpus.reading import Reading
from dialasso.corpus.records import Record, documents, flatten, to_frame
from dialasso.corpus.streams import explained
from dialasso.errors import InputError

# Each field's name, and the name that it had before ConvoKit 2.3.
FIELDS = {
    "dialogue": ("conversation_id", "root"),
    "speaker": ("speaker", "user"),
    "text": ("text",),
    "start": ("timestamp",),
}
# Parses from ConvoKit's TextParser, which are trees and not attributes of a turn.
SKIPPED = "parsed"


def objects(path: Path, reading: Reading) -> Iterator[Record]:
    encoding = reading.settings.encoding
    with explained(path, encoding), path.open(encoding=encoding) as text:
        for record in documents(text, str(path)):
            if not isinstance(record, dict):
                raise InputError(f"{path} should hold JSON objects, as ConvoKit writes them.")
            yield record


def metadata(paths: list[Path], reading: Reading) -> Record:
    """Newer corpora wrap each entry's metadata in `meta`."""
    return {
        key: entry.get("meta", entry)
        for path in paths
        for record in objects(path, reading)
        for key, entry in record.items()
        if isinstance(entry, dict)
    }


def convokit_rows(files: Mapping[str, list[Path]], reading: Reading) -> pl.DataFrame:
    conversations = metadata(files.get("conversations", []), reading)
    speakers = metadata(files.get("speakers", []), reading)

    def rows() -> Iterator[Record]:
        for path in files["turns"]:
            for number, utterance in enumerate(objects(path, reading), 1):
                row: dict[str, Any] = {
                    role: next((utterance[name] for name in names if name in utterance), None)
                    for role, names in FIELDS.items()
                }
                own = dict(utterance.get("meta") or {})
                if own.pop(SKIPPED, None) and number == 1:
                    reading.notes.append(f"Left out the parse trees of {path}.")
                for prefix, meta in (
                    ("conversation", conversations.get(str(row["dialogue"])) or {}),
                    ("utterance", own),
                ):
                    row |= {f"{prefix}.{k}" if k in row else k: v for k, v in meta.items()}
                about = speakers.get(str(row["speaker"])) or {}
                row |= {f"speaker.{key}": value for key, value in about.items()}
                yield flatten(row, str(path), number)

    frame = to_frame(rows())
    if frame.is_empty():
        raise InputError(f"{files['turns'][0]} holds no utterance. Dump the corpus again.")
    return frame if frame["start"].count() else frame.drop("start")
