"""The tutorial's commands, from a wheel that is installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys

import polars as pl
import pytest

from planted import ROOT

pytestmark = pytest.mark.wheel


def test_the_tutorial(tmp_path):
    def run(*command, **options):
        done = subprocess.run(command, text=True, capture_output=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    build = ("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, ROOT)
    run(sys.executable, "-m", "pip", *build)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pins = ("--constraint", ROOT / "envs" / "requirements.txt")
    run(tmp_path / "venv/bin/pip", "install", *pins, *tmp_path.glob("*.whl"))

    folder = shutil.copytree(ROOT / "docs" / "examples", tmp_path / "my logs")
    env = os.environ | {"PATH": f"{tmp_path / 'venv/bin'}{os.pathsep}{os.defpath}"}
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    printed = run("bash", "-e", "-c", "".join(steps), cwd=folder, env=env)

    assert "240 dialogues" in printed and "Done. Open results/mine/report.html" in printed
    assert pl.read_csv(folder / "results/mine/resolved/headline.csv")["accuracy"][0] > 0.65
    new = pl.read_csv(folder / "simulated_today.csv", infer_schema=False)
    scores = pl.read_csv(folder / "scores.csv", infer_schema=False)
    assert scores["dialogue"].to_list() == ["0241", "0242", "0243"]
    assert pl.read_csv(folder / "turns.csv")["probability_fails"].count() == new.height

    for study in ((), ("dstc2",)):  # the wheel carries the studies, the grammar and the profiles
        planned = run(
            "dialasso", "run", *study, "--dry-run", "--profile", "slurm", cwd=folder, env=env
        )
        assert "cells/W1/rules/fold0.npz" in planned
