"""The factorisation on which fitting and prediction rest."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from banditarium.arrays import Array


def inverse_root(matrix: Array, scale: float = 0.0) -> Array:
    """The lower triangular R with R.T @ R = inv(matrix): the inverse of the Cholesky factor.

    With R at hand every solve is a matrix product, which costs far less to call.

    Args:
        scale: If the matrix is a difference, the size of its terms, and so of its rounding errors.
    """
    if not len(matrix):
        return np.empty((0, 0))
    factor, failed = dpotrf(matrix.T, lower=0, clean=1)
    for exponent in range(-10, 0, 2):
        if not failed:
            break
        jitter = 10.0**exponent * max(matrix.diagonal().max(), scale) * np.eye(len(matrix))
        factor, failed = dpotrf(matrix + jitter, lower=0, clean=1)
    if failed:
        raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
    root: Array = dtrtri(factor, lower=0, overwrite_c=1)[0].T
    return root


def with_diagonal(matrix: Array, addition: Array | float) -> Array:
    result = matrix.copy()
    result.ravel()[:: len(matrix) + 1] += addition
    return result
