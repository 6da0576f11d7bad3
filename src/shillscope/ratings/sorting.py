"""The linear-time sort behind every transpose."""

from shillscope.core.arrays import Indices, Longs, kernel


@kernel
def counting_sort(keys: Indices, indptr: Longs, order: Longs) -> None:
    for entry in range(len(keys)):
        indptr[keys[entry] + 2] += 1
    for key in range(2, len(indptr)):
        indptr[key] += indptr[key - 1]
    for entry in range(len(keys)):
        order[indptr[keys[entry] + 1]] = entry
        indptr[keys[entry] + 1] += 1
