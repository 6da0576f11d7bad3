"""Single-instruction operations on 64-bit words, for use inside kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _popcount(typing_context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, words: builder.ctpop(words[0])


popcount: Any = intrinsic(_popcount)
"""How many bits are set."""
