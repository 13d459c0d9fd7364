"""One fold's path as it is stored: every candidate's scores, predictions and weights."""

import io
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from dialasso.files import FilePath, atomic
from dialasso.models.terms import SCHEMA


@dataclass(frozen=True)
class FittedPath:
    candidates: list[dict[str, Any]]  # empty for a fold that the task does not have
    classes: list[str] = field(default_factory=list)  # those of the training rows
    considered: int = 0
    learned: dict[str, Any] = field(default_factory=dict)  # by block
    setting: str | None = None  # what the candidates differ in
    test_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # of the kept examples
    # Candidates × test rows × the task's classes, or 1 for a number.
    probabilities: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0), np.float32))
    terms: pl.DataFrame = field(default_factory=SCHEMA.to_frame)  # all that any candidate uses
    # Each candidate's 1 or classes rows, one below the other, × terms.
    weights: sparse.csr_array = field(default_factory=lambda: sparse.csr_array((0, 0)))

    def position(self, index: int) -> int | None:
        """Where the candidate of that `index` is in the list, if it was fitted."""
        return next((k for k, c in enumerate(self.candidates) if c.get("index", 0) == index), None)

    def model_terms(self, position: int) -> pl.DataFrame:
        """The terms that one candidate selects, with their `weights`."""
        rows = 1 if len(self.classes) <= 2 else len(self.classes)
        if self.terms.is_empty():
            return self.terms.with_columns(weights=pl.Series([], dtype=pl.Array(pl.Float32, rows)))
        weights = self.weights[position * rows : (position + 1) * rows].toarray().T
        used = np.flatnonzero(weights.any(axis=1))
        stacked = pl.Series("weights", weights[used], pl.Array(pl.Float32, rows))
        return self.terms[used].hstack([stacked])


def save_path(path: FittedPath, file: FilePath) -> None:
    about = [path.candidates, path.classes, path.considered, path.learned, path.setting]
    about += [path.test_rows.tolist(), path.weights.indptr.tolist()]  # each array costs a header
    with atomic(file) as partial:
        np.savez(
            partial,
            about=np.frombuffer(json.dumps(about).encode(), np.uint8),
            terms=np.frombuffer(path.terms.write_ipc_stream(None).getvalue(), np.uint8),
            probabilities=path.probabilities,
            data=path.weights.data,
            indices=path.weights.indices,
        )


def load_path(file: FilePath) -> FittedPath:
    with np.load(file) as stored:
        terms = pl.read_ipc_stream(io.BytesIO(stored["terms"].tobytes()))
        *about, test_rows, edges = json.loads(stored["about"].tobytes())
        parts = stored["data"], stored["indices"], np.array(edges, np.int32)
        weights = sparse.csr_array(parts, shape=(len(edges) - 1, terms.height))
        tested = np.array(test_rows, int), stored["probabilities"]
    candidates, classes, considered, learned, setting = about
    return FittedPath(candidates, classes, considered, learned, setting, *tested, terms, weights)
