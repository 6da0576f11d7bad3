"""The compiled loops behind `Rows`. They load late, since reading a file needs no Numba."""

import numpy as np

from shillscope.core.arrays import Array, Bools, Floats, Indices, Longs, kernel
from shillscope.core.seeds import scramble

_scramble = kernel(scramble)


@kernel
def counting_sort(
    keys: Indices,
    others: Indices,
    values: Floats,
    indptr: Longs,
    sorted_others: Indices,
    sorted_values: Floats,
) -> None:
    for entry in range(len(keys)):
        indptr[keys[entry] + 2] += 1
    for key in range(2, len(indptr)):
        indptr[key] += indptr[key - 1]
    for entry in range(len(keys)):
        place = indptr[keys[entry] + 1]
        indptr[keys[entry] + 1] = place + 1
        sorted_others[place] = others[entry]
        if len(values):
            sorted_values[place] = values[entry]


@kernel
def digest_rows(indptr: Longs, indices: Indices, bits: Array, digests: Array) -> None:
    for row in range(len(digests)):
        for entry in range(indptr[row], indptr[row + 1]):
            digests[row] += _scramble(_scramble(np.uint64(indices[entry])) ^ bits[entry])


@kernel
def keep_entries(
    indptr: Longs,
    indices: Indices,
    values: Floats,
    kept: Bools,
    kept_indptr: Longs,
    kept_indices: Indices,
    kept_values: Floats,
) -> None:
    place = np.uint64(0)
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            kept_indices[place], kept_values[place] = indices[entry], values[entry]
            place += np.uint64(kept[entry])
        kept_indptr[row + 1] = place


@kernel
def join_rows(
    indptr: Longs,
    indices: Indices,
    values: Floats,
    more_indptr: Longs,
    more_indices: Indices,
    more_values: Floats,
    width: int,
    all_indices: Indices,
    all_values: Floats,
) -> None:
    for row in range(len(indptr) - 1):
        shift = np.uint64(more_indptr[row])
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            all_indices[entry + shift], all_values[entry + shift] = indices[entry], values[entry]
        shift = np.uint64(indptr[row + 1])
        for entry in range(np.uint64(more_indptr[row]), np.uint64(more_indptr[row + 1])):
            all_indices[entry + shift] = more_indices[entry] + width
            all_values[entry + shift] = more_values[entry]


@kernel
def take_rows(
    starts: Longs,
    indices: Indices,
    values: Floats,
    indptr: Longs,
    taken_indices: Indices,
    taken_values: Floats,
) -> None:
    for row, start in enumerate(starts):
        old, new = np.uint64(start), np.uint64(indptr[row])
        for place in range(np.uint64(indptr[row + 1] - indptr[row])):
            taken_indices[new + place] = indices[old + place]
            taken_values[new + place] = values[old + place]
