from dialasso.names import MODELS, NGRAM_BLOCKS
from dialasso.running.jobs import describe_job, run_job
from dialasso.running.resources import memory, minutes
from dialasso.running.tracking import epoch
from dialasso.study import cells as grid
from dialasso.study import outputs
from dialasso.study.plan import CORPUS_TABLES, one_of, result_files, share_of

TASKS = PLAN.study.tasks
CORPUS = f"{PLAN.root}/corpora/{{corpus}}"
TASK = f"{PLAN.root}/{{task}}"
CELL = TASK + "/{grid}/{features}/{model}"
LOGS = f"{PLAN.root}/logs"
WINDOW = r"(?:static|length|(?:h\d+t\d+|[ht]\d+)(?:-avg)?)"
BLOCK = f"(?:{WINDOW}|{one_of(NGRAM_BLOCKS)})"


wildcard_constraints:
    corpus=one_of(PLAN.raw),
    task=one_of(TASKS),
    grid=r"cells|cells-\d+",
    window=WINDOW,
    block=one_of(NGRAM_BLOCKS),
    features=rf"{BLOCK}(?:\+{BLOCK})*",
    model=one_of(MODELS),
    fold=r"\d+",
    step=r"\d+",


def job(function, *sources):
    return describe_job(function, workflow.included_stack[-1].get_path_or_uri(True), *sources)


def task_keys(wildcards, *keys):
    return TASKS[wildcards.task].model_dump(include=set(keys), mode="json")


def by_kind(**requests):
    def amount(wildcards, input, attempt):
        return requests[TASKS[wildcards.task].kind](wildcards, input, attempt)

    return amount
