"""A case's arrays in the forms that contenders take."""

import numpy as np
import scipy.sparse as sp


def matrix_of(data: dict) -> np.ndarray | sp.csr_array:
    if "matrix" in data:
        return data["matrix"]
    return sp.csr_array((data["data"], data["indices"], data["indptr"]), tuple(data["shape"]))


def coo_of(data: dict) -> sp.coo_matrix:
    return sp.coo_matrix((data["values"], (data["rows"], data["cols"])), tuple(data["shape"]))
