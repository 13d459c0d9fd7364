"""How many jobs a local run starts at once."""

import os

from planted import snakemake


def test_without_cores_no_more_jobs_run_than_there_are_cpus(both_kinds):
    one_cpu = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    printed = snakemake(both_kinds, "results/done/accuracy.csv", "--verbose", prefix=one_cpu)
    free = [line for line in printed.splitlines() if "Resources after job selection" in line]
    assert free and all("'_cores': 0," in line for line in free)
