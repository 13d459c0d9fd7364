"""The tables whose rows lie inside a turn: words, hypotheses and arcs."""

import polars as pl

from dialasso.corpus.reading import FILE, Reading, refuse
from dialasso.corpus.roles import KEY, SETTING, missing_column
from dialasso.errors import InputError

REQUIRED = {"words": ("turn",), "hypotheses": ("turn", "text"), "arcs": ("turn", "slot", "word")}
NULL_WORDS = ["!null", "<eps>", "<epsilon>", "*delete*"]
LOWEST_SCORE = -700.0  # stands for log 0, and still has a positive exponential


def log_scores(rows: pl.DataFrame, table: str, reading: Reading) -> pl.DataFrame:
    if "score" not in rows:
        reading.notes.append(f"The {table} have no `score` column, so all weigh the same.")
        return rows.with_columns(score=0.0)
    score, scale = rows["score"], reading.settings.scores
    if scale is None and score.is_between(0, 1).all() and (score > 0).any():
        reading.notes.append(f"The scores of the {table} are read as probabilities.")
        scale = "probability"
    if scale == "probability":
        refuse(rows, "score", score < 0, "is no probability. Set `scores: log`.")
        score = score.log().clip(LOWEST_SCORE)
    reading.note(score.null_count(), f"Rows of the {table} without a score, which weigh nothing")
    return rows.with_columns(score=score.fill_null(LOWEST_SCORE))


def attach(rows: pl.DataFrame, table: str, turns: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Order `rows` as `turns` is, and give them its `dialogue` and `turn`."""
    for role in REQUIRED[table]:
        if role not in rows:
            raise missing_column(rows, role, f"columns.{SETTING.get((table, role), role)}")
    if "NUMBER" not in turns:
        raise InputError(
            f"{turns[FILE][0]} needs a turn column, to which the rows of {rows[FILE][0]} can "
            "refer. Name it as `columns: {turn: ...}`."
        )
    index = turns.select(KEY, turn="NUMBER").with_row_index("AT")
    index = index.unique([KEY, "turn"], keep="first")
    at = rows.select(KEY, "turn").join(index, on=[KEY, "turn"], how="left", maintain_order="left")
    rows = rows.with_columns(at["AT"]).drop(KEY, "turn")
    del at
    rows = reading.keep(rows, rows["AT"].is_not_null(), f"{table} that belong to no turn")
    order = {"words": "start", "hypotheses": "rank", "arcs": "slot"}[table]
    if table != "words":
        rows = log_scores(rows, table, reading)
    if table == "arcs":
        rows = reading.keep(rows, rows["slot"].is_not_null(), "arcs without a slot")
    if order in rows:
        within = rows[order].forward_fill().fill_null(0)
    else:
        within = -rows["score"] if table == "hypotheses" else rows["AT"]
    step = rows["AT"].cast(pl.Int64).diff()
    if ((step < 0) | ((step == 0) & (within.cast(pl.Float64).diff() < 0))).any():
        rows = rows.sort("AT", pl.lit(within), maintain_order=True)
    numbered = {name: turns[name].gather(rows["AT"]) for name in ("dialogue", "turn")}
    rows = rows.with_columns(**numbered)
    if table == "hypotheses":
        rank = pl.int_range(pl.len(), dtype=pl.Int32).over("AT")
        return rows.with_columns(pl.col("text").fill_null(""), rank=rank)
    if table == "arcs":
        word = pl.col("word")
        return rows.with_columns(
            slot=(pl.col("slot").rank("dense").over("AT") - 1).cast(pl.Int32),
            word=pl.when(~word.str.to_lowercase().is_in(NULL_WORDS)).then(word),
        )
    return rows
