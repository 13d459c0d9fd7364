"""The job that turns a study's corpus settings and raw files into Parquet."""

from typing import Any

from dialasso.corpus.ingest import read_corpus
from dialasso.corpus.schema import save_corpus
from dialasso.files import Files


def ingest_corpus(inputs: Files, outputs: Files, settings: dict[str, Any]) -> None:
    files = {role: list(paths) for role, paths in inputs.items() if role != "epoch"}
    save_corpus(read_corpus(settings, files), outputs)
