"""The tables of whole tasks, on logs with a known effect, with none, and with planted faults."""

import polars as pl
import pytest

from dialasso.report import cautions
from dialasso.report.tables import table_of
from planted import corpus_of, logs, results_of

GRID = {"windows": ["t2", "h2"], "report": {"like": "completion", "top": 1, "early": [2]}}


def test_a_clean_corpus_raises_no_warning_and_shows_what_was_planted():
    results = results_of(corpus_of(*logs(speakers=50)), **GRID)
    assert table_of("warnings", results).is_empty()
    stable = table_of("stability", results).row(0, named=True)
    assert (stable["feature"], stable["folds"], stable["raises"]) == ("speed", 3, 3)
    assert table_of("top_features", results)["feature"][0].startswith("last turn: speed below 4")
    curve = table_of("effects", results).filter(feature="speed")
    assert curve["value"][curve["effect"].diff().arg_max()] == pytest.approx(43, abs=2)
    assert table_of("leave_out", results)["lost_low"][0] > 0.15
    assert table_of("how_early", results)["accuracy"][0] < 0.6
    scores = dict(table_of("headline", results).select("model", "accuracy").rows())
    assert scores["shuffled labels"] < 0.58 and scores["chosen model"] > 0.75
    verdicts = dict(table_of("claims", results).select("claim", "verdict").rows())
    assert verdicts["Tails matter more for completion"] == "holds"


def test_pure_noise_claims_nothing_and_each_fold_takes_its_own_dev_winner():
    results = results_of(corpus_of(*logs(effect=0)), **GRID, lambdas=4, min_ratio=0.3)
    assert set(table_of("claims", results)["verdict"]) == {"cannot tell"}
    for k, fold in enumerate(results.chosen.folds):
        assert fold["dev_loss"] == min(c.folds[k]["dev_loss"] for c in results.find(["lasso"]))


def test_a_test_account_and_telling_lengths_are_warned_of():
    turns, dialogues = logs()
    skewed = dialogues.with_columns(
        finished=turns["dialogue"].unique_counts() > 7,
        speaker=pl.when(pl.int_range(300) < 150).then(pl.lit("tester")).otherwise("speaker"),
    )
    results = results_of(corpus_of(turns, skewed), lambdas=4)
    found = dict([*cautions.length(results), *cautions.speaker(results)])
    assert "'tester'" in found["speaker"] and "`truncate: matched`" in found["length"]


@pytest.mark.filterwarnings("ignore:.*stopped short")
def test_a_narrow_grid_and_an_unreachable_tolerance_are_warned_of(monkeypatch):
    monkeypatch.setattr("dialasso.linear.path.MAX_ROUNDS", 1)  # or the gap may round to 0
    monkeypatch.setattr("dialasso.linear.active_set.MAX_STEPS", 2)
    keys = {"min_ratio": 0.8, "tolerance": 1e-300, "lambdas": 2, "report": {"top": 0, "early": []}}
    results = results_of(corpus_of(*logs(speakers=15)), **keys)
    assert {"grid", "tolerance"} <= set(table_of("warnings", results)["kind"])
