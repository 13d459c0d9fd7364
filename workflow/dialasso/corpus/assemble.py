"""From raw tables, whichever files they came from, to a corpus."""

from collections.abc import Iterable

import polars as pl

from dialasso.corpus.inside import attach
from dialasso.corpus.kinds import assign_kinds
from dialasso.corpus.reading import FILE, ROW, Reading, column, data_columns, place
from dialasso.corpus.roles import (
    KEY,
    OF_DIALOGUE,
    ROLES,
    assign_roles,
    conditions,
    filter_rows,
    missing_column,
)
from dialasso.corpus.schema import Corpus, column_key
from dialasso.corpus.sequence import (
    begins,
    cut_dialogues,
    in_order,
    merge_parties,
    varying,
    without_repeats,
)
from dialasso.corpus.times import FIRST_DATE
from dialasso.errors import InputError


def check_names(raw: dict[str, pl.DataFrame], reading: Reading) -> None:
    """Stop at a setting that names a column which no table has."""
    settings = reading.settings
    present = {name for frame in raw.values() for name in frame.columns}
    named = [(f"columns.{role}", getattr(settings.columns, role)) for role in OF_DIALOGUE]
    named += [("kinds", name) for name in settings.kinds]
    named += [("ignore", name) for name in settings.ignore if not set(name) & set("*?[")]
    for key, name in named:
        if name and not {column_key(name), column_key(name).removeprefix("system_")} & present:
            raise missing_column(raw["turns"], name, key)
    for name in settings.where:
        if not any(column_key(name) in raw.get(table, ()) for table in ("turns", "dialogues")):
            raise missing_column(raw["turns"], name, "where")


def free_columns(frame: pl.DataFrame, table: str, aliases: Iterable[str]) -> list[str]:
    reserved = {"dialogue", *ROLES[table], *aliases}
    return [name for name in data_columns(frame) if name not in reserved]


def listed_dialogues(raw: pl.DataFrame, reading: Reading) -> tuple[pl.DataFrame, set[str]]:
    listed, aliases = assign_roles(raw, "dialogues", reading)
    if not listed[KEY].is_unique().all():
        whole_row = pl.struct(KEY, *map(column, data_columns(listed)))
        first = listed.select(whole_row.is_first_distinct()).to_series()
        listed = reading.keep(listed, first, "dialogues that repeat an earlier row")
        if (again := ~listed[KEY].is_first_distinct()).any():
            raise InputError(
                f"{place(listed, again)}: the dialogue '{listed[KEY].filter(again)[0]}' has another "
                "row with other values. Keep one, or list more columns under `columns.dialogue`."
            )
    return listed, aliases


def dialogue_rows(turns: pl.DataFrame, moved: list[str], reading: Reading) -> pl.DataFrame:
    """What the turns say about their dialogues."""
    values = [column(name).first() for name in moved]
    values += [pl.col(name).drop_nulls().first() for name in OF_DIALOGUE if name in turns]
    if "start" in turns and (turns["start"] > FIRST_DATE).any():
        values.append(pl.col("start").min())
    if "speaker" in turns and reading.known is None:
        several = turns.group_by("dialogue").agg(pl.col("speaker").drop_nulls().n_unique() > 1)
        reading.note(
            int(several["speaker"].sum()),
            "Dialogues with several speakers, each given to its first (if ids repeat between "
            "speakers, list both columns under `columns.dialogue`)",
        )
    return turns.group_by("dialogue", maintain_order=True).agg(pl.first(KEY, FILE, ROW), *values)


def add_listed(dialogues: pl.DataFrame, listed: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Where both tables have a column, the dialogues file wins."""
    has_turns = listed[KEY].is_in(dialogues[KEY].implode())
    if not has_turns.any():
        raise InputError(
            f"No dialogue of {listed[FILE][0]} is in {dialogues[FILE][0]}: one has ids such as "
            f"'{listed[KEY][0]}', the other '{dialogues[KEY][0]}'. Check `columns.dialogue`."
        )
    listed = reading.keep(listed, has_turns, "dialogues without a turn")
    shared = [name for name in listed.columns if name in dialogues and name != KEY]
    joined = dialogues.join(listed, on=KEY, how="left", maintain_order="left", suffix="LISTED")
    unlisted = joined[ROW + "LISTED"].null_count()
    reading.note(unlisted, f"Dialogues that {listed[FILE][0]} lacks, kept with empty columns")
    return joined.with_columns(
        pl.coalesce(name + "LISTED", name).alias(name)
        if name in (FILE, ROW, *ROLES["dialogues"])
        else column(name + "LISTED").alias(name)
        for name in shared
    ).drop(name + "LISTED" for name in shared)


def with_speakers(dialogues: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    if "speaker" not in dialogues:
        if reading.known is None:
            reading.notes.append(
                "There is no speaker column, so folds go by dialogue. If people have several "
                "dialogues, accuracy will look better than it is for new people."
            )
        return dialogues.with_columns(speaker="dialogue")
    if unknown := dialogues["speaker"].null_count():
        reading.note(unknown, "Dialogues without a speaker, each counted as a new one")
        return dialogues.with_columns(speaker=pl.coalesce("speaker", "dialogue"))
    return dialogues


def stored(frame: pl.DataFrame, *first: str) -> pl.DataFrame:
    names = [*first, *(name for name in data_columns(frame) if name not in first)]
    return pl.DataFrame([frame[name] for name in names])


def assemble(raw: dict[str, pl.DataFrame], reading: Reading) -> Corpus:
    """Empties `raw` as it goes, so that a large table is not held twice."""
    if reading.known is None:
        check_names(raw, reading)
    rows, aliases = assign_roles(filter_rows(raw.pop("turns"), "turns", reading), "turns", reading)
    listed = None
    if "dialogues" in raw:
        everyone = raw.pop("dialogues")
        listed, more = listed_dialogues(filter_rows(everyone, "dialogues", reading), reading)
        aliases |= more
        if conditions(everyone, reading):
            passed = rows[KEY].is_in(listed[KEY].implode())
            rows = reading.keep(rows, passed, "turns of dialogues that fail `where`")
    source = rows[FILE][0] if rows.height else "The turns table"
    rows = (
        cut_dialogues(without_repeats(in_order(rows, reading), reading), reading)
        if rows.height
        else rows
    )
    if rows.is_empty():
        raise InputError(f"{source} has no usable turn. {' '.join(reading.notes)}")
    closing = pl.DataFrame()
    if "role" in rows:
        rows, closing = merge_parties(rows, free_columns(rows, "turns", aliases), reading)
    position = pl.int_range(pl.len(), dtype=pl.Int32)
    rows = rows.with_columns(
        **({"NUMBER": "turn"} if "turn" in rows else {}),
        turn=position - pl.when(begins("dialogue")).then(position).forward_fill(),
    )
    others = free_columns(rows, "turns", ())
    if reading.known is None:
        staying = varying(rows, others)
        # A turn's role under its raw name stays beside that role, where a label rule finds both.
        named = {
            column_key(name)
            for role in ROLES["turns"]
            if role not in OF_DIALOGUE
            if (name := getattr(reading.settings.columns, role))
        }
        staying += [name for name in others if name in named]
    else:
        staying = list(reading.known.get("turns", {}))
    moved = [name for name in others if name not in staying]
    dialogues = dialogue_rows(rows, moved, reading)
    if listed is not None:
        dialogues = add_listed(dialogues, listed, reading)
    rows = pl.DataFrame(
        [c for c in rows.get_columns() if c.name not in (*moved, *OF_DIALOGUE, "role")]
    )
    tables = {"dialogues": with_speakers(dialogues, reading), "turns": rows}
    kinds = {}
    for table in ("dialogues", "turns", "words", "hypotheses", "arcs"):
        if table in raw:
            inner, more = assign_roles(raw.pop(table), table, reading)
            inner = inner.drop(more, strict=False)
            tables[table] = attach(inner, table, rows, reading)
            del inner
        if table in tables and table in ("dialogues", "turns", "words"):
            free = free_columns(tables[table], table, aliases)
            tables[table], kinds[table] = assign_kinds(tables[table], table, free, reading)
        elif reading.known and reading.known.get(table):
            raise InputError(f"The model needs a `{table}` table, as in the training logs.")
    if closing.width > 1:
        tables["dialogues"] = tables["dialogues"].join(
            closing, on="dialogue", how="left", maintain_order="left"
        )
    if "open" in dialogues:
        reading.note(int(dialogues["open"].sum()), "Dialogues still open, which no rule labels")
    return Corpus(
        dialogues=stored(tables.pop("dialogues"), "dialogue", "speaker"),
        **{table: stored(frame, "dialogue", "turn") for table, frame in tables.items()},
        kinds=kinds,
        notes=tuple(dict.fromkeys(reading.notes)),
    )
