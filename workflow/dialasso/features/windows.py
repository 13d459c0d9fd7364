"""Head and tail windows over the turns that an example may see."""

import numpy as np
import polars as pl

from dialasso.features.table import FeatureTable, load_table, save_table, side_by_side
from dialasso.files import Files, read_json
from dialasso.names import LENGTH, parse_window


def head_place(position: int) -> str:
    return f"turn {position + 1}"


def tail_place(back: int) -> str:
    return "last turn" if back == 0 else f"{back} before last turn"


def one_side(
    turns: FeatureTable, rows: np.ndarray, inside: np.ndarray, places: list[str], averaged: bool
) -> FeatureTable:
    """`rows` is examples × positions; where `inside` is false the dialogue is too short."""
    values = turns.values[np.where(inside, rows, 0)]
    values[~inside] = np.nan
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values, axis=1, dtype=np.float64) / (~np.isnan(values)).sum(axis=1)
    mean = mean.astype(np.float32)
    if not averaged:
        np.copyto(values, mean[:, None, :], where=~inside[:, :, None])  # the paper's padding
    return FeatureTable(
        mean if averaged else values.reshape(len(rows), len(places) * len(turns.names)),
        turns.names * len(places),
        [place for place in places for _ in turns.names],
        turns.sources * len(places),
    )


def window_features(
    name: str, examples: pl.DataFrame, turns: FeatureTable, static: FeatureTable
) -> FeatureTable:
    """An example is dialogue number `row`, seen as the `turns` turns from turn row `first` on."""
    first, length = (
        examples[key].to_numpy().astype(np.int64)[:, None] for key in ("first", "turns")
    )
    count = FeatureTable(length.astype(np.float32), ["number of turns"], [""], [[]])
    if name == LENGTH:
        return count
    window = parse_window(name)
    parts = [count, static.rows(examples["row"].to_numpy())]
    # The tail comes first: of two identical columns the earlier is kept.
    for size, word, place, origin, step in (
        (window.tail, "last", tail_place, first + length - 1, -1),
        (window.head, "first", head_place, first, 1),
    ):
        if size:
            positions = np.arange(size)
            averaged = window.averaged and size > 1
            places = [f"{word} {size} turns"] if averaged else [place(j) for j in range(size)]
            parts.append(
                one_side(turns, origin + step * positions, positions < length, places, averaged)
            )
    return side_by_side(parts)


def allowed(table: FeatureTable, label_columns: list[str], exclude: list[str]) -> FeatureTable:
    """Leave out what the study excludes, and all that is derived from the label's columns."""
    leaks = {j for j, sources in enumerate(table.sources) if set(sources) & set(label_columns)}
    return table.without(leaks | table.matching(exclude))


def featurize_window(inputs: Files, outputs: Files, window: str, exclude: list[str]) -> None:
    examples = pl.read_parquet(inputs["examples"], glob=False).filter("kept")
    turns, static = load_table(inputs["turn_features"]), load_table(inputs["static_features"])
    table = window_features(window, examples, turns, static)
    if window != LENGTH:
        table = allowed(table, read_json(inputs["about"])["label_columns"], exclude)
    save_table(table, outputs["features"])
