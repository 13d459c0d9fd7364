"""Where both parties have rows, a turn is one of the user's with the system's rows before it."""

import numpy as np
import polars as pl

from dialasso.corpus.normalize.actions import TOOLS
from dialasso.corpus.normalize.lost import count_lost
from dialasso.corpus.normalize.roles import OF_DIALOGUE, missing_column
from dialasso.corpus.normalize.sequence import first_rows, varying
from dialasso.corpus.normalize.values import as_words, distinct, listed, per_value
from dialasso.corpus.reading import FILE, Reading, without
from dialasso.corpus.schema import CLOSING, column, column_key
from dialasso.errors import InputError
from dialasso.settings.labels import Values

USERS = [
    *("user", "human", "customer", "caller", "client"),
    *("student", "learner", "child", "patient", "visitor"),
]


def plays(role: pl.Series, party: Values) -> pl.Series:
    names = listed(party)
    return per_value(role, lambda value: listed(value)[0] in names, pl.Boolean)


def of_user(role: pl.Series, user: Values | None, system: Values | None) -> pl.Series:
    if user == "*" and system is not None:
        return ~plays(role, system)
    return plays(role, list(USERS) if user is None else user)


def two_parties(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """The rows of the user and the system, told apart by USER."""
    settings, role = reading.settings, rows["role"]
    user = of_user(role, settings.user, settings.system)
    if not user.any():
        fix = reading.advice(
            " Set `user` to the user's value, or, if the column does not tell the parties apart, "
            "list it under `ignore`."
        )
        raise InputError(
            f"{rows[FILE][0]} has no row of the user's: the column "
            f"'{settings.columns.role or 'role'}' holds only "
            f"{', '.join(role.drop_nulls().unique().sort()[:10])}.{fix}"
        )
    system = ~user if settings.system is None else plays(role, settings.system)
    if "ACTION" in rows:
        tool = plays(role, list(TOOLS))
        user &= ~tool
        user = user.fill_null(False) if user.has_nulls() else user
        system |= ~user & (rows["ACTION"].is_not_null() | tool)
    silent = rows["dialogue"].n_unique() - rows["dialogue"].filter(user).n_unique()
    reading.note(silent, "Left out dialogues in which the user has no row")
    if silent:
        count_lost(rows, user, ["dialogue"], "in which the user has no row", reading)
        share = silent / rows["dialogue"].n_unique()
        reading.left_out["dialogues without a row of the user's"] = share
    others = sorted(distinct(role.filter(~(user | system))))[:5]
    whose = "rows of neither party" + (f", but of {', '.join(others)}" if others else "")
    return reading.keep(rows.hstack([user.alias("USER")]), user | system, whose)


def system_columns(rows: pl.DataFrame, free: list[str], reading: Reading) -> dict[str, pl.Expr]:
    """What to gather from the system's rows before a turn."""
    if (plan := reading.plan) is None:
        filled = ~rows["USER"]
        names = [name for name in varying(rows, free) if rows[name].filter(filled).count()]
    else:
        names = [n for n in free if {f"system_{n}", f"{CLOSING}system_{n}"} & plan.needs]
    gathered = {}
    for name in names:
        values = column(name).explode() if rows[name].dtype == pl.List else column(name)
        gathered[f"system_{name}"] = values.drop_nulls()
    summaries = {
        "text": pl.col("text").str.join(" "),
        "start": pl.col("start").min(),
        "end": pl.col("end").max(),
    }
    gathered |= {f"system_{name}": value for name, value in summaries.items() if name in rows}
    had_end = plan.roles.get("turns", {}).get("end") if plan else None
    lost_end = had_end and not reading.form(had_end).of_dialogue
    if "start" in rows and "end" not in rows and not lost_end:  # A typed message ends when sent.
        gathered["system_end"] = pl.col("start").max()
    gathered = {name: value for name, value in gathered.items() if name not in rows}
    if "system_acts" in rows:
        gathered["ACTS"] = pl.col("system_acts").explode().drop_nulls()
    return gathered


def rows_at(said: pl.DataFrame, present: np.ndarray, at: np.ndarray) -> list[pl.Series]:
    """What was gathered for the runs `at`, and null where a run is not `present`."""
    places = pl.Series(np.where(present, at, np.nan), nan_to_null=True).cast(pl.UInt32)
    return [values[places] for values in said.get_columns() if values.name != "RUN"]


def merge_parties(
    rows: pl.DataFrame, free: list[str], reading: Reading
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The turns, and for each dialogue that has one, the system's rows after the last."""
    if on_any_row := [name for name in OF_DIALOGUE if name in rows and name != "speaker"]:
        rows = rows.with_columns(pl.col(on_any_row).drop_nulls().first().over("dialogue"))
    user, first = rows["USER"].to_numpy(), first_rows(rows)
    # A run is the system's rows between two of the user's, or at either end of a dialogue.
    after_system = ~first & ~np.roll(user, 1)
    run = np.cumsum(~user & ~after_system) - 1
    system = rows.hstack([pl.Series("RUN", run)])[np.flatnonzero(~user)]
    gathered = system_columns(rows, free, reading)
    said = system.group_by("RUN", maintain_order=True).agg(**gathered)
    turns = rows[np.flatnonzero(user)].hstack(rows_at(said, after_system[user], run[user]))
    if "ACTS" in said:
        acts = pl.concat_list(pl.col("ACTS").fill_null([]), "system_acts")
        turns, said = turns.with_columns(system_acts=acts), said.rename({"ACTS": "system_acts"})
    starts = np.flatnonzero(first)
    last = (np.append(starts[1:], len(user)) - 1)[np.logical_or.reduceat(user, starts)]
    if reading.plan is None:
        ending = int((~user[last]).sum())
        reading.note(ending, "Dialogues that end with system rows, which are of no turn")
    closing = rows_at(said, ~user[last], run[last])
    return turns, pl.DataFrame([values.alias(CLOSING + values.name) for values in closing])


def shift_replies(rows: pl.DataFrame, reading: Reading) -> tuple[pl.DataFrame, pl.DataFrame]:
    """As `merge_parties`, where each turn's row has the answer to it."""
    name = column_key(reading.settings.columns.reply or "")
    if name not in rows:
        raise missing_column(rows, name, "columns.reply")
    rows = rows.with_columns(REPLY=as_words(column(name), rows[name].dtype))
    last = pl.col("REPLY").filter(pl.col("dialogue").is_last_distinct())
    closing = rows.select(last.alias(CLOSING + "system_text"))
    rows = rows.with_columns(system_text=pl.col("REPLY").shift().over("dialogue"))
    return without(rows, ("REPLY", name)), closing
