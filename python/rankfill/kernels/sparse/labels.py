"""The labels of a long file."""

import re

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel


@kernel
def has_padded_number(text: Array, decimal: int) -> bool:
    """Whether these bytes hold a plus sign, a leading zero or a -0, which parsing would lose."""
    mark = re.escape(bytes([decimal]))
    return bool(re.search(rb"\+|(?<![\d%b])0\d|-0(?!%b)" % (mark, mark), text.tobytes()))


@kernel
def encode_keys(keys: Array) -> tuple[Array, Array]:
    """Number the distinct rows of a uint64 matrix as they first appear.

    Returns where each first appears, and each row's number, in int32.
    """
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True, axis=0)
    return np.sort(first), np.argsort(np.argsort(first))[codes.ravel()].astype(np.int32)
