"""One study with a clean task, several planted faults, and names that could be taken for code."""

import json
import shutil

import matplotlib
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from dialasso.report.figures import draw
from dialasso.report.formats import to_latex
from dialasso.report.style import STYLE
from planted import CALLS, act_task, logs, quick_task, snakemake, write_logs, write_study

SCRIPT, MATH, FORMULA = "<script>alert(1)</script>", r"$x_1\bad$", "=1+1"
GRID = {
    "windows": ["h2t2", "t2", "h2", "t2-avg"],
    "also": [{"windows": ["t2-avg"], "models": ["unregularized"]}],
    "report": {"like": "completion", "top": 1, "early": [2], "by": ["grade"]},
    "folds": 5,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    turns, dialogues = logs(speakers=50)
    lengths, yes = turns["dialogue"].unique_counts(), pl.col("finished") == "yes"
    odd = dialogues.with_columns(
        finished=pl.when(yes).then(pl.lit(FORMULA)).otherwise(pl.lit(SCRIPT)),
        **{MATH: yes.cast(int) * 2 + np.random.default_rng(0).random(500)},
    )
    skewed = dialogues.with_columns(
        finished=lengths > 7,
        speaker=pl.when(pl.int_range(500) < 250).then(pl.lit("tester")).otherwise("speaker"),
    )
    corpora = {
        "logs": write_logs(folder / "logs", turns, dialogues),
        "odd": write_logs(folder / "odd", turns.rename({"speed": FORMULA}), odd),
        "skewed": write_logs(folder / "skewed", turns, skewed),
        "noise": write_logs(folder / "noise", *logs(speakers=50, effect=0)),
        "calls": CALLS,
    }
    tasks = {
        "clean": quick_task(**GRID),
        "noise": quick_task(**GRID, corpus="noise"),
        "leak": quick_task(corpus="odd"),
        "skewed": quick_task(corpus="skewed"),
        "narrow": quick_task(min_ratio=0.8, tolerance=1e-300),
        "acts": act_task(features=["W1", "WN"], models=["lasso", "unregularized", "svm"]),
    }
    write_study(folder, corpora, tasks)
    return folder / "results", snakemake(folder)


def table(run, task, name):
    return pl.read_parquet(run[0] / task / "tables" / f"{name}.parquet")


@pytest.mark.parametrize(
    ("task", "kinds"),
    [("leak", {"leak"}), ("skewed", {"length", "speaker"}), ("narrow", {"grid", "tolerance"})],
)
def test_planted_faults_raise_their_warnings(run, task, kinds):
    warnings = table(run, task, "warnings")
    assert kinds <= set(warnings["kind"])
    assert all(f"Warning for {task}: {text}" in run[1] for text in warnings["warning"])


def test_a_clean_corpus_raises_none_and_shows_what_was_planted(run):
    assert table(run, "clean", "warnings").is_empty()
    stable = table(run, "clean", "stability").row(0, named=True)
    assert (stable["feature"], stable["folds"], stable["raises"]) == ("speed", 5, 5)
    curve = table(run, "clean", "effects").filter(feature="speed")
    assert curve["value"][curve["effect"].diff().arg_max()] == pytest.approx(43, abs=2)
    assert table(run, "clean", "leave_out")["lost_low"][0] > 0.15
    assert table(run, "clean", "how_early")["accuracy"][0] < 0.6
    scores = dict(table(run, "clean", "headline").select("model", "accuracy").rows())
    assert scores["shuffled labels"] < 0.58 and scores["chosen model"] > 0.75
    verdicts = dict(table(run, "clean", "claims").select("claim", "verdict").rows())
    assert verdicts["Tails matter more for completion"] == "holds"


def test_pure_noise_claims_nothing(run):
    assert set(table(run, "noise", "claims")["verdict"]) == {"cannot tell"}
    assert "leak" not in table(run, "noise", "warnings")["kind"]


def test_simulated_results_say_so_and_get_no_verdict(run):
    claims = table(run, "acts", "claims")
    assert claims.height == 3 and claims["verdict"].is_null().all()
    assert set(pl.read_csv(run[0] / "acts/accuracy.csv")["data"]) == {"simulated"}
    assert "Simulated data" in (run[0] / "acts/tables/accuracy.tex").read_text()


def test_the_headline_takes_each_folds_own_dev_winner(run):
    home = run[0] / "noise"
    cells = [json.loads(path.read_text()) for path in home.glob("cells/*/lasso/selection.json")]
    for fold in json.loads((home / "chosen/selection.json").read_text())["folds"]:
        assert fold["dev_loss"] == min(cell["folds"][fold["fold"]]["dev_loss"] for cell in cells)


def test_text_stays_text_in_csv_latex_and_figures(run):
    assert set(pl.read_csv(run[0] / "leak/top_features.csv")["class"]) == {"'" + FORMULA}
    assert r"\$x\_1\textbackslash{}bad\$" in (run[0] / "leak/tables/stability.tex").read_text()
    assert r"\textless{}script\textgreater{}" in to_latex(pl.DataFrame({SCRIPT: [1]}), False)
    with matplotlib.rc_context(STYLE):
        label = draw("effects", table(run, "leak", "effects"), "leak", False).axes[0].xaxis.label
    assert label.get_text() == MATH and not label.get_parse_math()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_the_page_in_a_browser(run):
    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for event in ("console", "pageerror", "requestfailed", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (run[0] / "report.html").as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert page.evaluate("document.scripts.length") == 0
        assert page.evaluate("document.body.scrollWidth <= window.innerWidth")
        assert SCRIPT in (leak := page.inner_text("#leak")) and MATH in leak
        assert "not reliably better than chance" in page.inner_text("#noise")
        assert "last turn: speed below 4" in page.inner_text("#clean .answer")
    assert problems == [] and requests == [address]
    drawn = [
        figure
        for figure in run[0].glob("*/figures/*.png")
        if table(run, figure.parts[-3], figure.stem).height
    ]
    assert len(widths) == len(drawn) > 40 and min(widths) > 500
