"""How the solver's loops are compiled.

numba's cache misses an edit to a kernel in another file, so no kernel calls across files.
"""

from numba import njit

# Sums may be reordered, which lets them vectorize; NaN and infinity keep their meaning.
kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
