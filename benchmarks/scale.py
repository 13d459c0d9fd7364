"""Time and memory of each stage as a simulated corpus grows: python benchmarks/scale.py [TIMES...]

Each stage runs alone in a process, as it would on a cluster. Its time and peak memory include
Python, Snakemake and the libraries.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import polars as pl

import dialasso

ROOT = Path(__file__).parents[1]
TASKS = {
    "tutor": (162, {"label": "finished", "truncate": "random", "windows": ["h8t8"]}),
    "restaurant": (40, {"label": "act", "split": "corpus", "features": ["WN+PN+CNet"]}),
}
# Each stage's target, and the folders or files that are its input.
CORPUS = [
    ("ingest", "corpora/c/turns.parquet", ["corpora/c/raw/*"]),
    ("turn features", "corpora/c/turn_features.npz", ["corpora/c/[dtwh]*.parquet"]),
    ("examples", "t/examples.parquet", ["corpora/c/[dt]*.parquet"]),
]
STAGES = {
    "tutor": [
        *CORPUS,
        ("window h8t8", "t/features/h8t8.npz", ["corpora/c/*.npz"]),
        ("train a fold", "t/cells/h8t8/lasso/fold0.npz", ["t/features/*"]),
    ],
    "restaurant": [
        *CORPUS,
        ("WN", "t/features/WN.npz", ["corpora/c/[dth]*.parquet"]),
        ("PN", "t/features/PN.npz", ["corpora/c/[dth]*.parquet"]),
        ("CNet", "t/features/CNet.npz", ["corpora/c/[dta]*.parquet"]),
        ("train a fold", "t/cells/WN+PN+CNet/elastic_net/fold0.npz", ["t/features/*"]),
    ],
}


def make(folder: Path, target: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    files = ["--snakefile", str(ROOT / "Snakefile"), "--configfile", "study.json"]
    command = [sys.executable, "-m", "snakemake", f"results/{target}", "--cores", "1", *files]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{target} failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def measure(folder: Path, domain: str, times: int) -> None:
    speakers, task = TASKS[domain]
    corpus = {"format": "simulated", "domain": domain, "speakers": speakers * times}
    study = {"corpora": {"c": corpus}, "tasks": {"t": task | {"corpus": "c"}}}
    (folder / "study.json").write_text(json.dumps(study))
    make(folder, "corpora/c/raw/turns.parquet")
    turns = pl.scan_parquet(folder / "results/corpora/c/raw/turns.parquet").select(pl.len())
    for stage, target, inputs in STAGES[domain]:
        size = sum(p.stat().st_size for name in inputs for p in (folder / "results").glob(name))
        seconds, peak = make(folder, target)
        print(
            f"| {domain} {times}× | {turns.collect().item():,} | {stage} | {size / 1e6:,.1f} "
            f"| {seconds:.1f} | {peak:,.0f} |",
            flush=True,
        )


def live_dialogue(folder: Path) -> None:
    make(folder, "t/model.json")
    model, raw = dialasso.load(folder / "results/t/model.json"), folder / "results/corpora/c/raw"
    first = pl.read_parquet(raw / "dialogues.parquet")["dialogue"][0]
    frames = {p.stem: pl.read_parquet(p).filter(dialogue=first) for p in raw.glob("*.parquet")}
    took = []
    for _ in range(100):
        started = time.perf_counter()
        model.predict(**frames)
        took.append(time.perf_counter() - started)
    print(f"one live dialogue of {frames['turns'].height} turns: {1000 * median(took):.1f} ms")


def main() -> None:
    print(
        "| Corpus | Turns | Stage | Input, MB | CPU seconds | Peak MB |\n|---|--:|---|--:|--:|--:|"
    )
    for times in map(int, sys.argv[1:] or (1, 10, 100)):
        for domain in TASKS if times <= 10 else ["tutor"]:
            with tempfile.TemporaryDirectory() as folder:
                measure(Path(folder), domain, times)
                if times == 1:
                    live_dialogue(Path(folder))


if __name__ == "__main__":
    main()
