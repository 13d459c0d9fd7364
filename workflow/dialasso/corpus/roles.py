"""Give a raw table's columns their roles, and apply the study's row filters."""

import polars as pl

from dialasso.corpus.label_settings import Condition
from dialasso.corpus.reading import FILE, Reading, column, data_columns
from dialasso.corpus.schema import column_key
from dialasso.corpus.settings import JsonSettings
from dialasso.corpus.times import seconds
from dialasso.corpus.values import LIMITS, as_category, as_text, exploded, matches, numbers
from dialasso.errors import InputError, nearest

KEY = "KEY"  # the dialogue as the raw files name it, before any cut at idle gaps
TIMES = ("start", "end", "system_start", "system_end")
NUMBERS = ("turn", "planned_turns", "open", "rank", "slot", "score")
OF_DIALOGUE = ("speaker", "split", "planned_turns", "open")
OF_TURN = ("turn", "role", "text", "system_text", "system_acts", "transcript", *TIMES)
ROLES = {
    "turns": (*OF_TURN, *OF_DIALOGUE),
    "dialogues": ("start", *OF_DIALOGUE),
    "words": ("turn", "word", "start", "end"),
    "hypotheses": ("turn", "rank", "text", "score"),
    "arcs": ("turn", "slot", "word", "score"),
}
SETTING = {
    ("words", "start"): "word_start",
    ("words", "end"): "word_end",
    ("hypotheses", "text"): "hypothesis",
}
ACT = r"""[^\s|;,()\[\]"']+(\([^)]*\))?"""


def missing_column(frame: pl.DataFrame, name: str, key: str) -> InputError:
    hint = nearest(column_key(name), data_columns(frame))
    return InputError(f"{frame[FILE][0]} has no column '{name}', which `{key}` needs. {hint}")


def sources(frame: pl.DataFrame, table: str, reading: Reading) -> dict[str, str]:
    """The raw column of each role that this table has."""
    settings, present = reading.settings, frame.columns
    named = {
        role: column_key(name)
        for role in ROLES[table]
        if (name := getattr(settings.columns, SETTING.get((table, role), role)))
    }
    found = {role: name for role, name in named.items() if name in present}
    taken = {*found.values(), *reading.key_names()}
    for role in ROLES[table]:
        defaults = [role]
        if table == "words" and role in TIMES and getattr(settings.columns, role):
            defaults.append(column_key(getattr(settings.columns, role)))
        if role == "text" and isinstance(settings, JsonSettings):
            defaults.append("content")
        for name in defaults:
            free = name not in taken or role == "speaker"
            if name in present and free and not reading.ignores(name):
                found.setdefault(role, name)
    for role, name in named.items():
        either_table = role in OF_DIALOGUE or (role == "start" and table == "dialogues")
        needed = reading.known is None or role in ("turn", "role", "start")
        unplayed = role not in found or (table == "turns" and name not in present)
        if needed and unplayed and not either_table:
            raise missing_column(frame, name, f"columns.{SETTING.get((table, role), role)}")
    return found


def is_tidy(values: pl.Series) -> bool:
    """Most text needs no cleaning, which on millions of rows would take most of the time."""
    large = values.dtype == pl.String and len(values) > 100_000
    return large and not values.unique().str.contains(r"^\s|\s$|^$|[^[:ascii:]]").any()


def dialogue_key(frame: pl.DataFrame, found: dict[str, str], reading: Reading) -> pl.Expr:
    names, settings = reading.key_names(), reading.settings
    if not settings.columns.dialogue and "dialogue" not in frame:
        if settings.idle_gap and "speaker" in found:
            names = [found["speaker"]]
        else:
            raise InputError(
                f"{frame[FILE][0]} has no column 'dialogue'. Name the dialogue's id as `columns: "
                "{dialogue: ...}`, or name the speaker and start columns and set `idle_gap: 30min`."
                f" {nearest('dialogue', data_columns(frame))}"
            )
    for name in names:
        if name not in frame:
            raise missing_column(frame, name, "columns.dialogue")
    if len(names) == 1 and is_tidy(frame[names[0]]):
        return column(names[0])
    parts = [as_text(column(name), frame[name].dtype) for name in names]
    if len(parts) == 1:
        return parts[0]
    escaped = [part.str.replace_all(r"[/\\]", r"\${0}") for part in parts]
    return pl.concat_str(escaped, separator="/")


def role_value(frame: pl.DataFrame, role: str, name: str, reading: Reading) -> pl.Expr | pl.Series:
    value, dtype = column(name), frame[name].dtype
    if role in TIMES:
        return seconds(frame, name, reading)
    if role in NUMBERS:
        fix = f", or, if this is not the {role}, set `ignore: [{name}]`"
        found = numbers(frame, name, reading, fix)
        return found.cast(pl.Boolean if role == "open" else pl.Float64)
    if role == "system_acts":
        acts = value if dtype == pl.List else value.cast(pl.String).str.extract_all(ACT)
        return acts.cast(pl.List(pl.String)).fill_null([])
    if role in ("role", "split"):
        return as_category(value, dtype)
    if is_tidy(frame[name]):
        return value
    if role == "speaker":
        return as_text(value, dtype).str.normalize("NFC")
    # Word processors curl the apostrophe, which would split "don't" into two words.
    return as_text(value, dtype).str.normalize("NFKC").str.replace_all("’", "'", literal=True)


def assign_roles(
    frame: pl.DataFrame, table: str, reading: Reading
) -> tuple[pl.DataFrame, set[str]]:
    """Also returns the raw names of the roles' columns, which stay so that tasks can name them."""
    found = sources(frame, table, reading)
    values = {role: role_value(frame, role, name, reading) for role, name in found.items()}
    displaced = {
        f"raw_{role}": pl.col(role)
        for role in ROLES[table]
        if role in frame and role not in found.values()
    }
    aliases = {name: values[role] for role, name in found.items() if name not in ROLES[table]}
    stale = {"dialogue", *ROLES[table]} - found.keys()
    frame = frame.with_columns(
        **{KEY: dialogue_key(frame, found, reading)} | displaced | aliases | values
    )
    frame = frame[[name for name in frame.columns if name not in stale]]
    frame = reading.keep(frame, frame[KEY].is_not_null(), f"{table} without a dialogue")
    return frame, {*aliases, *reading.key_names()}


def passes(frame: pl.DataFrame, name: str, condition: Condition, reading: Reading) -> pl.Series:
    if frame[name].dtype == pl.List:
        items = exploded(frame, name)
        avoided = condition.is_not is not None
        found = passes(items, name, condition, reading)
        hits = items["PARENT"].filter(~found if avoided else found)
        rows = frame.with_row_index("PARENT")["PARENT"]
        return rows.is_in(hits.implode()) != avoided
    numeric = LIMITS.keys() & condition.tests().keys()
    values = numbers(frame, name, reading) if numeric else frame[name]
    return matches(values, condition).fill_null(list(condition.tests()) == ["is_not"])


def conditions(frame: pl.DataFrame, reading: Reading) -> dict[str, Condition]:
    """The filters on columns that this table has."""
    return {
        column_key(name): wanted if isinstance(wanted, Condition) else Condition(equals=wanted)
        for name, wanted in reading.settings.where.items()
        if column_key(name) in frame
    }


def filter_rows(frame: pl.DataFrame, table: str, reading: Reading) -> pl.DataFrame:
    if not (filters := conditions(frame, reading)):
        return frame
    kept = frame[FILE].is_not_null()
    for name, condition in filters.items():
        wanted = passes(frame, name, condition, reading)
        if not wanted.any():
            seen = ", ".join(map(str, frame[name].drop_nulls().unique(maintain_order=True)[:10]))
            raise InputError(
                f"No row of {frame[FILE][0]} passes `where` on '{name}', which holds: {seen}."
            )
        kept &= wanted
    return reading.keep(frame, kept, f"{table} that fail `where` on {', '.join(filters)}")
