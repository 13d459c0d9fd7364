import pytest

from planted import CALLS, act_task, logs, quick_task, snakemake, tables, write_logs, write_study


def write_both_kinds(folder):
    corpora = {"logs": write_logs(folder / "logs", *logs(speakers=18)), "calls": CALLS}
    tasks = {"done": quick_task(windows=["t2", "h1"]), "acts": act_task(models=["lasso", "svm"])}
    write_study(folder, corpora, tasks)


@pytest.fixture
def both_kinds(tmp_path):
    """A folder with a small study of both kinds of task, not yet run."""
    write_both_kinds(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def expected(tmp_path_factory):
    """That study's tables, from one undisturbed run on one core."""
    folder = tmp_path_factory.mktemp("undisturbed")
    write_both_kinds(folder)
    snakemake(folder, "--cores", 1)
    return tables(folder / "results")
