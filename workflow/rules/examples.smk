def sampling(wildcards):
    keys = "label completed horizon drop_last_turn truncate min_turns balance split group folds"
    return task_keys(wildcards, *keys.split(), "seed", "pool") | {"kind": TASKS[wildcards.task].kind}


rule make_examples:
    input:
        unpack(lambda w: PLAN.corpus(w.task, "dialogues", "turns")),
    output:
        **PLAN.examples("{task}"),
    log:
        LOGS + "/{task}/examples.log",
    cache: True
    resources:
        mem_mb=memory(20),
        runtime=minutes(0.02),
    params:
        job=job("evaluation.examples.write_examples", sampling),
    run:
        run_job(params.job, input, output, log)
