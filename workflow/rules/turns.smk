rule derive_features:
    input:
        **{table: f"{CORPUS}/{table}.parquet" for table in CORPUS_TABLES if table != "arcs"},
    output:
        turn_features=CORPUS + "/turn_features.npz",
        static_features=CORPUS + "/static_features.npz",
    log:
        LOGS + "/corpora/{corpus}/features.log",
    cache: True
    resources:
        mem_mb=memory(15),
        runtime=minutes(0.01),
    params:
        job=job("features.turns.derive_features"),
    run:
        run_job(params.job, input, output, log)
