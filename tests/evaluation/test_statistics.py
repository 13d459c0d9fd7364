import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

from dialasso.evaluation import statistics
from dialasso.report.corpus import word_error_rate


def predictions(folds, seed=0, size=400):
    rng = np.random.default_rng(seed)
    truth = np.arange(size) % 4 == 0
    stated = np.clip(0.3 * truth + rng.uniform(0, 0.7, size), 0.01, 0.99).round(2)
    return pl.DataFrame(
        {
            "example": np.arange(size),
            "group": np.arange(size) // 20,
            "fold": np.arange(size) * folds // size,
            "label": np.where(truth, "b", "a"),
            "predicted": np.where(stated > 0.5, "b", "a"),
            "probability_a": 1 - stated,
            "probability_b": stated,
        }
    )


def test_balanced_accuracy_over_folds_has_a_t_interval():
    frame = predictions(5)
    scores = [
        metrics.balanced_accuracy_score(fold["label"], fold["predicted"])
        for fold in frame.partition_by("fold")
    ]
    found = statistics.accuracy(frame, True)
    expected = stats.t.interval(0.95, 4, np.mean(scores), stats.sem(scores))
    assert (found.value, found.low, found.high) == pytest.approx((np.mean(scores), *expected))


def test_one_test_set_has_a_binomial_interval():
    frame = predictions(1)
    right = (frame["label"] == frame["predicted"]).sum()
    found = statistics.accuracy(frame, False)
    expected = stats.binomtest(right, 400).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_auc_and_log_loss_agree_with_scikit_learn():
    frame = predictions(1)
    truth, stated = frame["label"], frame["probability_b"]
    assert statistics.auc(frame, ["a", "b"]).value == pytest.approx(
        metrics.roc_auc_score(truth, stated)
    )
    assert statistics.log_loss(frame, ["a", "b"], False) == pytest.approx(
        metrics.log_loss(truth, stated)
    )


def test_the_bootstrap_resamples_speakers_and_not_rows():
    perfect = predictions(1).with_columns(predicted="label")
    wrong = pl.when(pl.col("group") == 0).then(pl.lit("c")).otherwise("label")
    one_speaker = statistics.difference(perfect, perfect.with_columns(predicted=wrong), False)
    wrong = pl.when(pl.col("example") % 20 == 0).then(pl.lit("c")).otherwise("label")
    everyone = statistics.difference(perfect, perfect.with_columns(predicted=wrong), False)
    assert (one_speaker.value, everyone.value) == pytest.approx((0.05, 0.05))
    assert one_speaker.low == 0 and everyone.low == pytest.approx(0.05)


def test_word_error_rate_of_a_worked_example():
    turns = pl.DataFrame({"transcript": ["a b c d", "e"], "text": ["a x d", "e f"]})
    assert word_error_rate(turns) == 3 / 5
