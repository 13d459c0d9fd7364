"""A sparse matrix whose products serve all classes in one pass over its entries."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from scipy import sparse

from dialasso.linear.compiling import kernel

LANES = 16  # classes that share a vector instruction


@dataclass(frozen=True, eq=False)
class Sparse:
    by_column: sparse.csc_array

    @property
    def shape(self) -> tuple[int, int]:
        return self.by_column.shape

    @cached_property
    def by_row(self) -> sparse.csr_array:
        return self.by_column.tocsr()

    def take(self, columns: np.ndarray) -> "Sparse":
        """Some columns in single precision, which is enough to multiply differences."""
        some = self.by_column[:, columns]
        some.data = some.data.astype(np.float32)
        return Sparse(some)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        stored = self.by_column
        if len(weights) > 1 and _is_crowded(stored.indptr, weights):
            return _gather(self.by_row.data, self.by_row.indices, self.by_row.indptr, weights)
        return _scatter(stored.data, stored.indices, stored.indptr, weights, self.shape[0])

    def correlate(self, residuals: np.ndarray) -> np.ndarray:
        return self._correlate(self.by_column.data, residuals)

    def moments(self, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.correlate(masses), self._correlate(self.by_column.data**2, masses)

    def _correlate(self, data: np.ndarray, table: np.ndarray) -> np.ndarray:
        product = _gather if len(table) > 1 else _gather_one
        return product(data, self.by_column.indices, self.by_column.indptr, table)


@kernel
def _is_crowded(indptr: np.ndarray, weights: np.ndarray) -> bool:
    """Whether skipping the zero weights would still leave more work than one pass."""
    work = 0
    for k in range(len(weights)):
        for column in range(weights.shape[1]):
            work += (weights[k, column] != 0) * (indptr[column + 1] - indptr[column])
        if work > indptr[-1]:
            return True
    return False


@kernel
def _scatter(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, weights: np.ndarray, n_rows: int
) -> np.ndarray:
    out = np.zeros((len(weights), n_rows))
    for k in range(len(weights)):
        for column in range(weights.shape[1]):
            weight = weights[k, column]
            if weight != 0:
                for entry in range(np.uint64(indptr[column]), np.uint64(indptr[column + 1])):
                    out[k, np.uint64(indices[entry])] += weight * data[entry]
    return out


@kernel
def _gather_one(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, table: np.ndarray
) -> np.ndarray:
    out = np.empty((1, len(indptr) - 1))
    for line in range(len(indptr) - 1):
        total = 0.0
        for entry in range(np.uint64(indptr[line]), np.uint64(indptr[line + 1])):
            total += data[entry] * table[0, np.uint64(indices[entry])]
        out[0, line] = total
    return out


@kernel
def _gather(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """Each row of `table` times each compressed line of a matrix."""
    n_scores, length = table.shape
    out, sums = np.empty((n_scores, len(indptr) - 1)), np.empty(LANES, data.dtype)
    buffer = np.zeros((length + 1) * LANES, data.dtype)
    padded = buffer[(64 - np.int64(buffer.ctypes.data % 64)) // buffer.itemsize :]  # aligned
    for first in range(0, n_scores, LANES):
        some, results = table[first : first + LANES], out[first : first + LANES]
        for index in range(length):
            for k in range(len(some)):
                padded[np.uint64(index * LANES + k)] = some[k, index]
        for line in range(len(indptr) - 1):
            _combine(data, indices, indptr[line], indptr[line + 1], padded, sums)  # type: ignore[call-arg]
            for k in range(len(some)):
                results[k, line] = sums[k]
    return out


@intrinsic
def _combine(_: Any, data: Any, indices: Any, start: Any, stop: Any, table: Any, out: Any) -> Any:
    """out = Σ data[i]·table[indices[i]] over start <= i < stop, for rows of `LANES` numbers.

    This is written in LLVM because numba does not keep a short row in vector registers.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, indices, table, out = (
            context.make_array(signature.args[k])(context, builder, arguments[k]).data
            for k in (0, 1, 4, 5)
        )
        vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), LANES)
        table, out = (builder.bitcast(array, vector.as_pointer()) for array in (table, out))
        total = cgutils.alloca_once_value(builder, vector(None))
        start, stop, zero = arguments[2], arguments[3], ir.IntType(32)(0)

        def term(entry: Any) -> Any:
            value, index = (builder.load(builder.gep(array, [entry])) for array in (data, indices))
            first = builder.insert_element(vector(None), value, zero)
            spread = builder.shuffle_vector(first, first, ir.VectorType(zero.type, LANES)(None))
            row = builder.load(builder.gep(table, [index]), align=4)
            return builder.fmul(spread, row, flags=["contract"])

        # Four terms at a time, so that few additions wait for the one before.
        middle = builder.add(start, builder.and_(builder.sub(stop, start), start.type(-4)))
        for low, high, step in ((start, middle, 4), (middle, stop, 1)):
            with cgutils.for_range_slice(builder, low, high, start.type(step)) as (entry, _):
                some = term(entry)
                for offset in range(1, step):
                    more = term(builder.add(entry, start.type(offset)))
                    some = builder.fadd(some, more, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), some), total)
        builder.store(builder.load(total), out, align=4)

    return types.void(data, indices, types.intp, types.intp, table, out), generate
