"""Tables of the chosen model's out-of-fold predictions: where it is right, and where not."""

import numpy as np
import polars as pl

from dialasso.corpus.schema import column_key
from dialasso.errors import InputError, nearest
from dialasso.evaluation.statistics import (
    RIGHT,
    Estimate,
    binomial,
    bootstrap_mean,
    probabilities,
    row_weights,
)
from dialasso.features.derived import column
from dialasso.report.results import Results, frame

BINS = 10
MISTAKES = 10
MAX_VALUES = 200  # of a column under `by`
CLUSTERS = 5  # fewer speakers than this cannot be resampled


def calibration(results: Results) -> pl.DataFrame:
    """Of the second of two classes; with more, of whichever class was predicted."""
    predictions, classes = results.chosen.predictions, results.classes
    values, two = probabilities(predictions, classes), len(classes) == 2
    stated = values[:, 1] if two else values.max(axis=1)
    happened = predictions.select(pl.col("label") == classes[1] if two else RIGHT).to_numpy()[:, 0]
    weights = row_weights(predictions, results.about["balanced"])
    bins = np.minimum((stated * BINS).astype(int), BINS - 1)
    rows = []
    for inside in (bins == k for k in np.unique(bins)):
        weight = weights[inside]
        share = float(np.average(happened[inside], weights=weight))
        rows.append(
            {
                "of": classes[1] if two else "the predicted class",
                "probability": float(np.average(stated[inside], weights=weight)),
                **binomial(share, weight.sum() ** 2 / (weight**2).sum()).columns("observed"),
                "n": int(inside.sum()),
            }
        )
    return frame(rows)


def mistakes(results: Results) -> pl.DataFrame:
    wrong = results.chosen.predictions.filter(~RIGHT)
    wrong = wrong.with_columns(probability=probabilities(wrong, results.classes).max(axis=1))
    worst = wrong.sort("probability", descending=True, maintain_order=True)
    worst = worst.unique("dialogue", keep="first", maintain_order=True).head(MISTAKES)
    turns = results.table("turns")
    said = [name for name in ("text", "transcript") if name in turns]
    last = turns.select("dialogue", *said, turns=pl.col("turn").cast(pl.Int64) + 1)
    shown = worst.select("dialogue", "speaker", "turns", "label", "predicted", "probability")
    return shown.join(last, on=["dialogue", "turns"], how="left", maintain_order="left")


def share_of(rows: pl.DataFrame, condition: pl.Expr) -> Estimate:
    """The wider, at each end, of the binomial interval and that from resampling speakers."""
    values = rows.select(condition).to_numpy()[:, 0].astype(float)
    plain = binomial(float(values.mean()), len(values))
    if rows["group"].n_unique() < CLUSTERS:
        return plain
    drawn = bootstrap_mean(values, np.ones(len(values)), rows["group"].to_numpy())
    return Estimate(plain.value, min(plain.low, drawn.low), max(plain.high, drawn.high))


def who(results: Results) -> pl.DataFrame:
    """Outcomes of all labelled examples, and accuracy on those that are long enough to score."""
    labelled = results.table("examples").filter(pl.col("label").is_not_null())
    scored = results.table("everyone").select("dialogue", "turns", "predicted")
    everyone = labelled.join(scored, on=["dialogue", "turns"], how="left", maintain_order="left")
    dialogues, outcome = results.table("dialogues"), results.settings["completed"]
    if outcome not in results.classes:
        commonest = labelled["label"].mode().sort()[0]
        outcome = results.classes[1] if len(results.classes) == 2 else commonest
    rows = []
    for name in dict.fromkeys([*map(column_key, results.settings["by"]), "speaker"]):
        if name not in dialogues:
            hint = nearest(name, dialogues.columns)
            raise InputError(f"`by` names '{name}', which is not a column of the dialogues. {hint}")
        values = dialogues.select(value=column(name)).to_series().gather(everyone["row"])
        if name != "speaker" and values.n_unique() > MAX_VALUES:
            raise InputError(f"`by` names '{name}', which has over {MAX_VALUES} values. Remove it.")
        if name == "speaker" and values.n_unique() == everyone["row"].n_unique():
            continue
        for part in everyone.with_columns(values).sort("value").partition_by("value"):
            value, tested = part["value"][0], part.drop_nulls("predicted")
            text = f"{value:g}" if isinstance(value, float) else str(value)
            rows.append(
                {"by": name, "value": "(empty)" if value is None else text}
                | {"n": part.height, "outcome": outcome}
                | share_of(part, pl.col("label") == outcome).columns("rate", "rate")
                | {"scored": tested.height}
                | (share_of(tested, RIGHT).columns("accuracy") if tested.height else {})
            )
    return frame(rows, "by", "value", "n")


def confusion(results: Results) -> pl.DataFrame:
    counts = results.chosen.predictions.group_by("label", "predicted").agg(n=pl.len())
    return counts.sort("label", "predicted")


def per_act(results: Results) -> pl.DataFrame:
    predictions, rows = results.chosen.predictions, []
    for act in results.classes:
        true, said = predictions["label"] == act, predictions["predicted"] == act
        hits, n, guesses = (int(mask.sum()) for mask in (true & said, true, said))
        rows.append(
            {
                "act": act,
                "n": n,
                "precision": hits / guesses if guesses else None,
                "recall": hits / n if n else None,
                "f1": 2 * hits / (n + guesses) if n + guesses else None,
            }
        )
    return frame(rows).sort("n", descending=True, maintain_order=True)
