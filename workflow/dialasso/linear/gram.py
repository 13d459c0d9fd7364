"""Covariances of a matrix's columns under a loss's curvature: an estimate of its Hessian."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from dialasso.linear.columns import Columns
from dialasso.linear.compiling import kernel

FEWEST_LEVELS = 32  # of the curvature; with few rows, fewer than 64 share one
LOWEST_BITS = 0x0101010101010101  # of eight bytes
PLANES = 5  # bits to which a column that is no threshold is rounded


class BitGram:
    """For a design. The rows are sorted by curvature, and each 64 of them share their mean.

    Two thresholds then need one count of common bits for each 64 rows.
    """

    def __init__(self, X: Columns) -> None:
        self.X, n_rows = X, X.values.shape[1]
        n_words = max(-(-n_rows // 64), min(FEWEST_LEVELS, n_rows))
        self.starts = np.arange(n_words + 1) * n_rows // n_words
        self.counts, self.bits = np.diff(self.starts), _Rows(n_words, np.uint64)
        self.filled = np.arange(64) < self.counts[:, None]
        self.order = np.full(self.filled.shape, n_rows, np.uint32)  # of each word's rows
        codes = np.zeros(n_rows + 1, np.uint8)  # the last pads the words
        ordered = np.empty(self.order.size, np.uint8)
        self.scratch = self.order.ravel(), codes, ordered, ordered.view(np.int64)
        self.spans = np.empty((len(X.base), 2), np.int64)  # each column's rows of `bits`
        self.means = np.empty(len(X.base))  # of its codes

    def restart(self, masses: np.ndarray) -> None:
        self.order[self.filled] = order = np.argsort(masses)
        self.bits.size, self.total = 0, masses.sum()
        means = np.add.reduceat(masses[order], self.starts[:-1]) / self.counts
        self.levels = np.ceil(means * (2**24 / means.max())).astype(np.uint32)
        self.quantum = 1 / (self.levels @ self.counts)

    def border(self, members: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The Hessian's rows for the last `count` members, which are new, and their units.

        Each entry is still to be multiplied by the units of its row and of its column. Among the
        new members, only the upper triangle is given.
        """
        X, new = self.X, members[-count:]
        first, units = self.bits.add(PLANES * count), np.empty(count)
        about = self.bits.table, self.levels, self.quantum, self.spans, self.means
        self.bits.size = _pack_sorted(X, new, first, *about, *self.scratch, units)
        out = np.zeros((count, len(members)), np.float32)
        _count(members, *about, out)
        return out, self.total**0.5 * units


class DenseGram:
    """The same for an array, by products in single precision."""

    def __init__(self, X: Columns) -> None:
        self.X, self.slots = X, np.empty(len(X.base), np.int64)
        self.scaled = _Rows(X.values.shape[1], np.float32)

    def restart(self, masses: np.ndarray) -> None:
        self.scaled.size, self.shares, self.roots = 0, masses / masses.sum(), np.sqrt(masses)

    def border(self, members: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = self.X.values[self.X.base[members[-count:]]]
        rows -= (rows @ self.shares)[:, None]
        rows *= self.roots
        lengths, first = np.sqrt(np.vecdot(rows, rows)) + 1e-150, self.scaled.add(count)
        scaled = self.scaled.table[: first + count]
        np.multiply(rows, 1 / lengths[:, None], out=scaled[first:], casting="same_kind")
        self.slots[members[-count:]] = np.arange(first, first + count)
        return (scaled @ scaled[first:].T)[self.slots[members]].T.copy(), lengths


class _Rows:
    """A table that grows."""

    def __init__(self, width: int, dtype: type) -> None:
        self.table: np.ndarray = np.empty((0, width), dtype)
        self.size = 0

    def add(self, count: int) -> int:
        """Make room for some rows, and return the place of the first."""
        old, first = self.table, self.size
        self.size += count
        if self.size > len(old):
            self.table = np.empty((4 * self.size, old.shape[1]), old.dtype)
            self.table[:first] = old[:first]
        return first


def _count_ones_in_llvm(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_count_ones: Any = intrinsic(_count_ones_in_llvm)


@kernel
def _pack_sorted(
    X: Columns,
    columns: np.ndarray,
    slot: int,
    bits: np.ndarray,
    levels: np.ndarray,
    quantum: float,
    spans: np.ndarray,
    means: np.ndarray,
    order: np.ndarray,
    codes: np.ndarray,
    ordered: np.ndarray,
    eights: np.ndarray,
    units: np.ndarray,
) -> int:
    """Round each column to whole `codes`, and keep each of their bits in a row of `bits`.

    They fill its rows from `slot` on. Returns the first row that is still free. `eights` is
    `ordered`, eight codes at a time.
    """
    values, cells, _, bases, squared, runs, _, scale = X
    n_rows = values.shape[1]
    for new in range(len(columns)):
        column, planes, unit = columns[new], 1, 1.0
        base, start, stop, square = bases[column], runs[column, 0], runs[column, 1], squared[column]
        if stop:
            for row in range(n_rows):
                codes[row] = (cells[base, row] >= start) & (cells[base, row] < stop)
        else:
            low, high, planes, between = np.inf, -np.inf, PLANES, 0
            for row in range(n_rows):
                value = values[base, row] * (values[base, row] if square else 1.0)
                low, high = value if value < low else low, value if value > high else high
            unit = (high - low + 1e-100) / (2**PLANES - 1)
            for row in range(n_rows):
                value = values[base, row] * (values[base, row] if square else 1.0)
                codes[row] = np.int32((value - low) / unit + 0.5)
                between += (value != low) & (value != high)
            if not between:  # all planes are alike
                planes, unit = 1, high - low + 1e-100
        spans[column, 0], spans[column, 1], mean = slot, planes, 0.0
        for place in range(len(order)):
            ordered[place] = codes[order[place]]
        for plane in range(planes):
            for word in range(len(levels)):
                packed = 0
                for k in range(8):
                    packed |= (eights[8 * word + k] >> plane & LOWEST_BITS) << k
                bits[slot, word] = packed
                mean += quantum * levels[word] * _count_ones(packed) * (1 << plane)
            slot += 1
        means[column], units[new] = mean, unit / scale[column]
    return slot


@kernel
def _count(
    members: np.ndarray,
    bits: np.ndarray,
    levels: np.ndarray,
    quantum: float,
    spans: np.ndarray,
    means: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` with covariances, in units of the codes. Among the new members, fill only the
    upper triangle."""
    size = len(members) - len(out)
    for member in range(len(members)):
        old = members[member]
        first, planes, mean = spans[old, 0], spans[old, 1], means[old]
        for line in range(len(out) if member < size else member - size + 1):
            new, total = members[size + line], 0.0
            for i in range(planes):
                for j in range(spans[new, 1]):
                    one, other = np.uint64(first + i), np.uint64(spans[new, 0] + j)
                    both = np.uint64(0)
                    for word in range(len(levels)):
                        both += levels[word] * _count_ones(bits[one, word] & bits[other, word])
                    total += np.int64(both) * float(1 << i + j)
            out[line, member] = total * quantum - mean * means[new]
