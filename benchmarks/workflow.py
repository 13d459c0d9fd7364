"""What the workflow costs beside its jobs: python benchmarks/workflow.py [STUDY]

Runs the study from nothing on one core and on two, and then with nothing to do.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]


def timed(folder: Path, *arguments: object) -> tuple[float, float]:
    """Wall and CPU seconds of one Snakemake run."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    command = [sys.executable, "-m", "snakemake", *map(str, arguments)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return time.monotonic() - started, cpu


def in_jobs(folder: Path) -> tuple[int, float]:
    logs = [path.read_text() for path in (folder / "results" / "logs").rglob("*.log")]
    return len(logs), sum(float(re.findall(r"done in ([\d.]+)", log)[-1]) for log in logs)


def main() -> None:
    study = ["--configfile", os.path.abspath(sys.argv[1])] if sys.argv[1:] else []
    ours = ["--config", "results=results", "--snakefile", ROOT / "Snakefile", *study]
    with tempfile.TemporaryDirectory() as scratch:
        walls = {}
        for cores in (1, 2):
            (folder := Path(scratch, str(cores))).mkdir()
            walls[cores], cpu = timed(folder, "--cores", cores, *ours)
            jobs, useful = in_jobs(folder)
            print(
                f"{cores} core(s): {jobs} jobs in {walls[cores]:.0f} s, {cpu:.0f} CPU s, of which "
                f"{1 - useful / cpu:.0%} outside the jobs",
                flush=True,
            )
        print(f"two cores against one: {walls[1] / walls[2]:.2f}×")
        (empty := Path(scratch, "empty")).mkdir()
        (empty / "Snakefile").write_text("rule all:\n    input: []\n")
        idle, bare = (
            median(timed(place, "--cores", 2, *arguments)[0] for _ in range(5))
            for place, arguments in ((folder, ours), (empty, []))
        )
        print(f"nothing to do: {idle:.2f} s; an empty Snakefile: {bare:.2f} s; {idle / bare:.1f}×")


if __name__ == "__main__":
    main()
