def raw_size(wildcards):
    return PLAN.raw_megabytes(wildcards.corpus)


def corpus_job(function):
    return job(
        function,
        lambda w: {"settings": PLAN.corpus_settings(w.corpus)},
        lambda w: PLAN.raw_digests(w.corpus),
    )


rule download_archive:
    """Local, because compute nodes often have no network."""
    output:
        archive="{archive}",
    log:
        LOGS + "/downloads/{archive}.log",
    wildcard_constraints:
        archive=one_of(PLAN.downloads),
    localrule: True
    params:
        job=job("corpus.download.download_job", lambda w: {"url": PLAN.downloads[w.archive]}),
    run:
        run_job(params.job, input, output, log)


for name in PLAN.raw:
    if PLAN.study.corpora[name].format == "simulated":

        rule:
            name:
                f"simulate_{name}"
            input:
                epoch=epoch(),
            output:
                **{role: f"{CORPUS}/raw/{role}.parquet" for role in PLAN.made_for(name)},
            log:
                LOGS + "/corpora/{corpus}/simulate.log",
            wildcard_constraints:
                corpus=one_of([name]),
            resources:
                mem_mb=memory(0),
                runtime=minutes(0.001, lambda w: PLAN.study.corpora[w.corpus].speakers or 0),
            params:
                job=corpus_job("corpus.simulate.simulate_job"),
            run:
                run_job(params.job, input, output, log)


rule measure_audio:
    input:
        epoch=epoch(),
    output:
        measured=CORPUS + "/raw/measured.parquet",
    log:
        LOGS + "/corpora/{corpus}/audio.log",
    cache: True
    resources:
        mem_mb=memory(1),
        runtime=minutes(0.05, raw_size),
    params:
        job=corpus_job("corpus.audio.measure_job"),
    run:
        run_job(params.job, PLAN.raw[wildcards.corpus], output, log)


rule ingest_corpus:
    """The user's files are tracked by their digests, which a file's age cannot fool."""
    input:
        unpack(lambda w: PLAN.made_for(w.corpus)),
        epoch=epoch(),
    output:
        **{table: f"{CORPUS}/{table}.parquet" for table in CORPUS_TABLES},
    log:
        LOGS + "/corpora/{corpus}/ingest.log",
    resources:
        mem_mb=memory(15, raw_size),
        runtime=minutes(0.02, raw_size),
    params:
        job=corpus_job("corpus.stage.ingest_corpus"),
    run:
        run_job(params.job, PLAN.raw[wildcards.corpus] | dict(input.items()), output, log)
