"""Choose each fold's candidate from its dev scores, and gather a cell's test predictions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low
from typing import Any

import numpy as np
import polars as pl

from dialasso.evaluation.result import Result
from dialasso.models.fitted import FittedPath
from dialasso.tasks.examples import Examples
from dialasso.tasks.outcomes import outcome_of

Candidates = list[dict[str, Any]]


def dev_costs(candidates: Candidates, rule: str) -> np.ndarray:
    """Lower is better. A model without probabilities has no loss, and goes by accuracy."""
    if rule == "accuracy" or "dev_loss" not in candidates[0]:
        return np.array([1 - candidate.get("dev_accuracy", 0) for candidate in candidates])
    return np.array([candidate["dev_loss"] for candidate in candidates])


def choose(candidates: Candidates, rule: str) -> int:
    """Ties go to the larger λ."""
    costs = dev_costs(candidates, rule)
    slack = 1e-12
    if rule == "one_se":
        slack += candidates[costs.argmin()].get("dev_loss_error", 0)
    good = np.flatnonzero(costs <= costs.min() + slack)
    return int(min(good, key=lambda k: (candidates[k].get("step", 0), costs[k])))


def worth_refitting(candidates: Candidates) -> Candidates:
    """What `loss` and `one_se` choose, so that a change between these rules trains nothing."""
    return [
        candidates[k] for k in sorted({choose(candidates, rule) for rule in ("loss", "one_se")})
    ]


def prediction_frame(
    examples: pl.DataFrame, folds: Mapping[int, tuple[np.ndarray, np.ndarray]], classes: list[str]
) -> pl.DataFrame:
    """`folds` has each fold's test rows and their values."""
    rows, values = map(np.concatenate, zip(*folds.values(), strict=True))
    fold = np.repeat(list(folds), [len(own) for own, _ in folds.values()])
    named = examples.select("dialogue", "speaker", "group", "turns", "label")[rows]
    return named.with_columns(
        example=pl.Series(rows, dtype=pl.Int64),
        fold=pl.Series(fold, dtype=pl.Int32),
        **outcome_of(classes).columns(values),
    ).sort("example")


def whole_weights(path: FittedPath, position: int, classes: list[str]) -> pl.DataFrame:
    """A candidate's terms with a weight for each of the task's classes, or one if there are two."""
    terms = path.model_terms(position)
    if path.classes == classes:
        return terms
    weights = np.zeros((terms.height, len(classes)), np.float32)
    learned = terms["weights"].to_numpy()
    weights[:, np.searchsorted(classes, path.classes[-learned.shape[1] :])] = learned
    return terms.with_columns(weights=pl.Series(weights, dtype=pl.Array(pl.Float32, len(classes))))


def by_index(path: FittedPath, values: Iterable[Any]) -> list[Any]:
    """A value for each candidate at its `index`, and None for those that were not fitted."""
    found = dict(zip((c.get("index", 0) for c in path.candidates), values, strict=True))
    return [found.get(index) for index in range(max(found) + 1)]


def select_cell(
    name: str, paths: Iterable[FittedPath], examples: Examples, rule: str, summary: dict[str, Any]
) -> Result:
    """`paths` are those of folds 0, 1 and so on. `summary` says which cell this is."""
    kept, outcome = examples.kept, examples.outcome
    folds, predictions, weights = [], {}, []
    for fold, path in enumerate(paths):
        if not path.candidates:
            continue
        best = choose(path.candidates, rule)
        predictions[fold] = path.test_rows, path.probabilities[best].copy()
        weights.append(
            whole_weights(path, best, outcome.names).with_columns(fold=pl.lit(fold, pl.Int32))
        )
        folds.append(
            {"index": 0}
            | path.candidates[best]
            | {
                "fold": fold,
                "setting": path.setting,
                "considered": path.considered,
                "classes": path.classes,
                "at_grid_end": path.candidates[best].get("last", False),
                "stopped_short": sum(not c.get("converged", True) for c in path.candidates),
                "path_dev_cost": by_index(path, dev_costs(path.candidates, rule).tolist()),
                "path_selected": by_index(path, (c["selected"] for c in path.candidates)),
            }
        )
    tested = prediction_frame(kept, predictions, outcome.names) if folds else pl.DataFrame()
    return Result(name, summary | {"folds": folds}, tested, pl.concat(weights or [pl.DataFrame()]))


def chosen_cost(fold: dict[str, Any]) -> float:
    return fold["path_dev_cost"][fold["index"]]


def final_choice(cells: Sequence[Result]) -> dict[str, Any]:
    """For the model that users take away: the cell with the least mean dev cost, the ℓ1 share that
    most of its folds chose, and the middle one of their steps. That cost estimates no accuracy."""
    cell = min(cells, key=lambda cell: sum(map(chosen_cost, cell.folds)))
    ((mix, _),) = Counter(fold.get("l1_ratio") for fold in cell.folds).most_common(1)
    alike = [fold for fold in cell.folds if fold.get("l1_ratio") == mix]
    middle = {key: median_low(fold.get(key, 0) for fold in alike) for key in ("index", "step")}
    return {"features": cell.features, "model": cell.model, "l1_ratio": mix} | middle


def choose_cells(cells: Sequence[Result]) -> Result:
    """Each fold takes the cell that did best on its own dev rows; the first of equals."""
    folds, predictions, weights = [], [], []
    for options in zip(*(cell.folds for cell in cells), strict=True):
        best = int(np.argmin([chosen_cost(option) for option in options]))
        cell, fold = cells[best], options[best]["fold"]
        folds.append(options[best] | {"features": cell.features, "model": cell.model})
        predictions.append(cell.predictions.filter(fold=fold))
        weights.append(cell.weights.filter(fold=fold))
    summary = {"folds": folds, "final": final_choice(cells)}
    return Result("chosen", summary, pl.concat(predictions).sort("example"), pl.concat(weights))
