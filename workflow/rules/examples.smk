rule make_examples:
    input:
        unpack(lambda w: PLAN.corpus(w.task, "dialogues", "turns")),
    output:
        **PLAN.examples("{task}"),
    log:
        LOGS + "/{task}/examples.log",
    cache: True
    resources:
        mem_mb=memory(15),
        runtime=minutes(0.01),
    params:
        job=job("evaluation.examples.write_examples", lambda w: grid.sampling(TASKS[w.task])),
    run:
        run_job(params.job, input, output, log)
