"""Named feature values for the rows of something: turns, dialogues or examples."""

import json
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from dialasso.corpus.schema import column_key
from dialasso.features.derived import Feature
from dialasso.files import FilePath, atomic


@dataclass(frozen=True)
class FeatureTable:
    """Dense values are float32 with NaN for missing; n-gram counts are a CSR matrix.

    A column is the feature `names[j]` at the place `places[j]` ("last turn", "WN", or "" for the
    whole dialogue), computed from the raw columns `sources[j]`.
    """

    values: Any  # an array, or a csr_array
    names: list[str]
    places: list[str]
    sources: list[list[str]]

    def take(self, columns: Sequence[int]) -> "FeatureTable":
        parts: list[list[Any]] = [self.names, self.places, self.sources]
        described = ([part[j] for j in columns] for part in parts)
        return FeatureTable(self.values[:, list(columns)], *described)

    def rows(self, rows: np.ndarray) -> "FeatureTable":
        return FeatureTable(self.values[rows], self.names, self.places, self.sources)

    def matching(self, patterns: Iterable[str]) -> set[int]:
        """Columns whose name, place and name, or any source fits a pattern, in any letter case."""
        keys = [column_key(pattern) for pattern in patterns]
        return {
            j
            for j, name in enumerate(self.names if keys else [])
            for text in map(column_key, (name, full_name(self.places[j], name), *self.sources[j]))
            if any(text == key or fnmatchcase(text, key) for key in keys)
        }

    def without(self, columns: Container[int]) -> "FeatureTable":
        return self.take([j for j in range(len(self.names)) if j not in columns])


def full_name(place: str, name: str) -> str:
    return f"{place}: {name}" if place else name


def side_by_side(tables: Sequence[FeatureTable]) -> FeatureTable:
    values = [table.values for table in tables]
    return FeatureTable(
        sparse.hstack(values, format="csr") if sparse.issparse(values[0]) else np.hstack(values),
        [name for table in tables for name in table.names],
        [place for table in tables for place in table.places],
        [source for table in tables for source in table.sources],
    )


def compute(
    frame: pl.DataFrame, features: Iterable[Feature], wanted: Container[str] | None = None
) -> FeatureTable:
    chosen: dict[str, Feature] = {}
    for feature in features:
        name = feature.name
        while name in chosen:  # a user's column is named like a derived feature
            name += "'"
        chosen[name] = feature
    if wanted is not None:
        chosen = {name: feature for name, feature in chosen.items() if name in wanted}
    values = np.empty((frame.height, len(chosen)), np.float32)
    if chosen:
        values[:] = frame.select(
            feature.value.cast(pl.Float32).alias(str(j))
            for j, feature in enumerate(chosen.values())
        ).to_numpy()
    values[~np.isfinite(values)] = np.nan
    sources = [list(feature.sources) for feature in chosen.values()]
    return FeatureTable(values, list(chosen), [""] * len(chosen), sources)


def save_table(table: FeatureTable, path: FilePath) -> None:
    values = table.values
    arrays = (
        {"values": values}
        if isinstance(values, np.ndarray)
        else {"data": values.data, "indices": values.indices, "indptr": values.indptr}
    )
    about = json.dumps([table.names, table.places, table.sources]).encode()
    with atomic(path) as partial:
        np.savez(partial, allow_pickle=False, about=np.frombuffer(about, np.uint8), **arrays)


def load_table(path: FilePath) -> FeatureTable:
    with np.load(path) as stored:
        names, places, sources = json.loads(stored["about"].tobytes())
        if "values" in stored:
            return FeatureTable(stored["values"], names, places, sources)
        data, indices, indptr = stored["data"], stored["indices"], stored["indptr"]
    values = sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, len(names)))
    return FeatureTable(values, names, places, sources)
