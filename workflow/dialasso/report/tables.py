"""Make one of a task's tables, and write it in each format."""

from collections.abc import Callable
from typing import Any

import polars as pl

from dialasso.files import Files, write_parquet, write_text
from dialasso.report import cautions, claims, corpus, grid, headline, predictions, weights
from dialasso.report.formats import to_latex
from dialasso.report.results import Results
from dialasso.spreadsheet import to_csv

MAKERS: dict[str, Callable[[Results], pl.DataFrame]] = {
    "accuracy": grid.accuracy,
    "sparsity": grid.sparsity,
    "learning_curve": grid.learning_curve,
    "penalties": grid.penalties,
    "baselines": grid.baselines,
    "gains": grid.gains,
    "headline": headline.headline,
    "leave_out": headline.leave_out,
    "how_early": headline.how_early,
    "calibration": predictions.calibration,
    "mistakes": predictions.mistakes,
    "who": predictions.who,
    "confusion": predictions.confusion,
    "per_act": predictions.per_act,
    "top_features": weights.top_features,
    "first_fold_features": weights.first_fold_features,
    "effects": weights.effects,
    "stability": weights.stability,
    "importance": weights.importance_map,
    "act_ngrams": weights.act_ngrams,
    "data": corpus.data,
    "filters": corpus.filters,
    "lengths": corpus.lengths,
    "corpus": corpus.corpus_statistics,
    "warnings": cautions.warnings,
    "claims": claims.claims,
}


def make_table(inputs: Files, outputs: Files, name: str, settings: dict[str, Any]) -> None:
    results = Results(inputs, settings)
    table, simulated = MAKERS[name](results), results.about["simulated"]
    write_parquet(outputs["parquet"], table)
    write_text(outputs["latex"], to_latex(table, simulated))
    marked = table.with_columns(data=pl.repeat("simulated", pl.len())) if simulated else table
    write_text(outputs["csv"], to_csv(marked))
