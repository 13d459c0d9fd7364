"""Put rows in order, cut them into dialogues, and make one turn of each user row."""

import polars as pl

from dialasso.corpus.label_settings import seconds_in
from dialasso.corpus.reading import FILE, Reading, column, data_columns, place, refuse
from dialasso.corpus.roles import KEY, OF_DIALOGUE
from dialasso.corpus.values import comparable, listed
from dialasso.errors import InputError

CLOSING = "closing_"  # starts the dialogue columns that hold system rows after the last turn
USERS = [
    *("user", "human", "customer", "caller", "client"),
    *("student", "learner", "child", "patient", "visitor"),
]


def begins(name: str) -> pl.Expr:
    return pl.col(name).ne_missing(pl.col(name).shift())


def last_time(frame: pl.DataFrame) -> pl.Expr:
    return pl.max_horizontal(name for name in ("start", "end") if name in frame)


def in_order(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Dialogues as they first appear; within one by turn, else by time, else as in the file."""
    order = {"FIRST": pl.col("AT").min().over(KEY)}
    if "turn" in rows:
        rows = reading.keep(rows, rows["turn"].is_not_null(), "turns without a turn number")
        order["ORDER"] = pl.col("turn")
    elif "start" in rows:
        order["ORDER"] = pl.col("start")
        if untimed := rows["start"].null_count():
            reading.note(untimed, "Turns without a time, each kept after the row above it")
            order["ORDER"] = pl.col("start").forward_fill().backward_fill().over(KEY)
    keys = rows.with_row_index("AT").select("AT", **order)
    moved = keys.sort(*order, "AT")["AT"]
    if moved.is_sorted():
        return rows
    rows = rows[moved]
    late = rows.select(((pl.lit(moved) < pl.lit(moved).shift()) & ~begins(KEY)).sum()).item()
    reading.note(late, f"Turns put in order by their {'number' if 'turn' in rows else 'time'}")
    return rows


def without_repeats(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    order = next((name for name in ("turn", "start") if name in rows), None)
    if order is None:
        return rows
    tied = ~begins(KEY) & ~begins(order)
    if not rows.select(tied.any()).item():
        return rows
    whole_row = pl.struct(KEY, *map(column, data_columns(rows)))
    first = rows.select(whole_row.is_first_distinct()).to_series()
    if order == "start":  # Two like clicks can share a second.
        reading.note(int((~first).sum()), "Turns kept although they repeat a row, time and all")
        return rows
    rows = reading.keep(rows, first, "turns that repeat an earlier row")
    if "role" not in rows:
        refuse(
            rows,
            "turn",
            rows.select(tied).to_series(),
            "is the number of another, different turn of this dialogue. Remove one, name a `role` "
            "column if both parties have rows, or list more columns under `columns.dialogue`.",
        )
    return rows


def cut_dialogues(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Add `dialogue`, and `open` where the settings say how long a dialogue may pause."""
    gap, dialogue = reading.settings.idle_gap, pl.col(KEY)
    within = reading.settings.open_within or gap
    if within and "start" not in rows:
        raise InputError(
            f"{rows[FILE][0]} has no time to find pauses by. Name one as `columns: {{start: ...}}`."
        )
    if gap:
        before = last_time(rows).cum_max().forward_fill().shift()
        piece = (pl.col("start") - before > seconds_in(gap)).fill_null(False).cum_sum() + 1
        dialogue = pl.format("{}#{}", KEY, piece.over(KEY))
    rows = rows.with_columns(dialogue=dialogue)
    if within and "open" not in rows and reading.known is None:
        quiet = last_time(rows).max() - last_time(rows).max().over("dialogue")
        rows = rows.with_columns(open=(quiet < seconds_in(within)).fill_null(False))
    return rows


def varying(rows: pl.DataFrame, names: list[str]) -> list[str]:
    """Those of `names` whose value changes within some dialogue."""
    inside = ~rows.select(begins("dialogue")).to_series()
    return [name for name in names if (rows[name].ne_missing(rows[name].shift()) & inside).any()]


def system_columns(rows: pl.DataFrame, free: list[str], reading: Reading) -> dict[str, pl.Expr]:
    """What to gather from the system's rows before a turn."""
    if reading.known is None:
        names = varying(rows, free)
    else:
        wanted = {name for kinds in reading.known.values() for name in kinds}
        names = [name for name in free if f"system_{name}" in wanted]
    gathered = {
        f"system_{name}": (
            column(name).explode() if rows[name].dtype == pl.List else column(name)
        ).drop_nulls()
        for name in names
    }
    summaries = {
        "text": pl.col("text").str.join(" "),
        "start": pl.col("start").min(),
        "end": pl.col("end").max(),
    }
    gathered |= {f"system_{name}": value for name, value in summaries.items() if name in rows}
    if "start" in rows and "end" not in rows:  # A typed message ends when it is sent.
        gathered["system_end"] = pl.col("start").max()
    gathered = {name: value for name, value in gathered.items() if name not in rows}
    if "system_acts" in rows:
        gathered["SYSTEM_ACTS"] = pl.col("system_acts").explode().drop_nulls()
    return gathered


def merge_parties(
    rows: pl.DataFrame, free: list[str], reading: Reading
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The user's rows with the system's before each, and per dialogue the system's last rows."""
    settings, role = reading.settings, comparable(rows["role"])
    user = role.is_in(listed(USERS if settings.user is None else settings.user))
    if not user.any():
        raise InputError(
            f"{rows[FILE][0]} has no row of the user's. Set `user` to the user's value in the role "
            f"column ({', '.join(role.drop_nulls().unique().sort()[:10])}), or, if it does not "
            "tell the parties apart, list that column under `ignore`."
        )
    system = ~user if settings.system is None else role.is_in(listed(settings.system))
    rows = reading.keep(rows.with_columns(USER=user), user | system, "rows of neither party")
    if reading.known is None and (
        silent := rows["dialogue"].n_unique() - rows.filter("USER")["dialogue"].n_unique()
    ):
        reading.note(silent, "Left out dialogues in which the user has no row")
    rows = rows.with_columns(
        *(
            pl.coalesce(name, pl.col(name).drop_nulls().first().over("dialogue"))
            for name in OF_DIALOGUE
            if name in rows and name != "speaker"
        ),
        TURN=(begins("dialogue") | pl.col("USER").shift(fill_value=False)).cum_sum(),
    )
    gathered = system_columns(rows, free, reading)
    said = rows.filter(~pl.col("USER")).group_by("TURN", "dialogue").agg(**gathered)
    turns = rows.filter("USER").join(
        said, on=["TURN", "dialogue"], how="left", maintain_order="left"
    )
    if "SYSTEM_ACTS" in gathered:
        acts = pl.concat_list(pl.col("SYSTEM_ACTS").fill_null([]), "system_acts")
        turns, said = (
            turns.with_columns(system_acts=acts),
            said.rename({"SYSTEM_ACTS": "system_acts"}),
        )
    if reading.known is not None:
        return turns, pl.DataFrame()
    after = ~rows["TURN"].is_in(turns["TURN"].implode())
    if after.any():
        reading.note(
            int(after.sum()),
            f"System rows after the user's last, which only labels read (first at {place(rows, after)})",
        )
    closing = said.join(turns, on="TURN", how="anti").drop("TURN")
    return turns, closing.rename(lambda name: name if name == "dialogue" else CLOSING + name)
