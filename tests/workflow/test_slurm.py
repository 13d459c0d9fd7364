"""Through real sbatch, on the single-node SLURM of tests/slurm-local.sh."""

import subprocess
import time

import pytest

from planted import ROOT, command, job_logs, tables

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
