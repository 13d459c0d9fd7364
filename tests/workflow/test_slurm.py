"""Through real sbatch, on the single-node SLURM of tests/slurm-local.sh."""

import subprocess
import time

import pytest

from planted import ROOT, command, job_logs, snakemake, tables

pytestmark = pytest.mark.slurm
CLUSTER = [str(ROOT / "tests" / "slurm-local.sh"), "exec"]


def queue(*options):
    listed = [*CLUSTER, "squeue", "--noheader", "--format=%i %T", *options]
    printed = subprocess.run(listed, check=True, capture_output=True, text=True).stdout
    return dict(line.split() for line in printed.splitlines())


def test_slurm_survives_scancel_and_gives_the_local_tables(both_kinds, expected):
    earlier = queue("--states=all")
    with (both_kinds / "printed").open("w") as printed:
        run = [*CLUSTER, *command("--profile", ROOT / "profiles" / "slurm")]
        process = subprocess.Popen(run, cwd=both_kinds, stdout=printed, stderr=printed)
    while process.poll() is None and not any("/fold" in job for job in job_logs(both_kinds)):
        time.sleep(0.2)
    subprocess.run([*CLUSTER, "scancel", *queue("--states=running")], check=True)
    assert process.wait(3000) == 0, (both_kinds / "printed").read_text()

    submitted = [state for job, state in queue("--states=all").items() if job not in earlier]
    assert "CANCELLED" in submitted and "COMPLETED" in submitted
    assert len(submitted) < len(job_logs(both_kinds)) / 3
    assert tables(both_kinds / "results") == expected


def test_a_failed_fold_names_itself_and_ungrouped_the_others_finish(both_kinds):
    study = both_kinds / "study.yaml"
    study.write_text(
        study.read_text().replace("label: act", "label: act\n    class_factors: {x: 2}")
    )
    snakemake(both_kinds, "results/acts/features/W1.npz")
    bad, good = (f"results/acts/cells/W1/{model}/fold0.npz" for model in ("lasso", "svm"))
    run = (bad, good, "--profile", ROOT / "profiles" / "slurm", "--keep-going", "--retries", 0)
    printed = snakemake(both_kinds, *run, prefix=CLUSTER, fails=True)
    assert "A submission of 2 jobs failed" in printed and "model lasso, fold 0) failed" in printed
    snakemake(both_kinds, *run, "--group-components", "folds=1", prefix=CLUSTER, fails=True)
    assert (both_kinds / good).is_file() and not (both_kinds / bad).exists()
