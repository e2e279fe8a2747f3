"""The few dense operations in which NumPy and torch differ. Solvers are written once, over these.

A `Matrix` lives on the backend's device; operators, slices and `.T` work alike on both kinds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import eigh, get_blas_funcs, get_lapack_funcs
from scipy.linalg.lapack import dlaswp

from sweepd_trainers.contract import Array

Matrix = Any
Operator = Callable[[Matrix], Matrix]


class Backend:
    """NumPy and LAPACK, with no copy and no check that can be left out."""

    device = "numpy"
    xp: Any = np

    def __init__(self, double: bool = False) -> None:
        self.dtype: np.dtype[Any] = np.dtype(np.float64 if double else np.float32)

    @property
    def key(self) -> tuple[str, str]:
        return self.device, self.dtype.name

    def put(self, array: Array) -> Matrix:
        return array.astype(self.dtype, copy=False)

    def put_sparse(self, csr: Any) -> Matrix:
        return csr.astype(self.dtype, copy=False)

    def get(self, matrix: Matrix) -> Array:
        return matrix

    def put_indices(self, rows: Array) -> Matrix:
        return rows

    def add_to_diagonal(self, matrix: Matrix, value: float | Matrix) -> Matrix:
        np.einsum("ii->i", matrix)[:] += value
        return matrix

    def cholesky(self, symmetric: Matrix) -> Matrix:
        """The lower factor, in place. What lies above its diagonal means nothing."""
        potrf = get_lapack_funcs("potrf", (symmetric,))
        factor, failed = potrf(symmetric.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
        return factor

    def triangular_solve(self, lower: Matrix, rhs: Matrix, transposed: bool = False) -> Matrix:
        """May overwrite `rhs`."""
        trsm = get_blas_funcs("trsm", (lower,))
        return trsm(1, lower, rhs.T, side=1, lower=True, trans_a=not transposed, overwrite_b=True).T

    def solver(self, square: Matrix) -> Operator:
        """Factorise in place, and return the function that applies the inverse."""
        getrf, trsm = get_lapack_funcs("getrf", (square,)), get_blas_funcs("trsm", (square,))
        factors, pivots, _ = getrf(square.T, overwrite_a=True)
        order = dlaswp(np.arange(len(square), dtype=float)[:, None], pivots)[:, 0].argsort()

        def inverse(rhs: Matrix) -> Matrix:
            # Solving from the right takes a third less time than getrs on so few columns.
            half = trsm(1, factors, rhs.T, side=1)
            return trsm(1, factors, half, side=1, lower=True, diag=True, overwrite_b=True).T[order]

        return inverse

    def positive_solver(self, symmetric: Matrix) -> Operator:
        """As `solver`, in half the time, for a positive definite matrix."""
        lower, solve = self.cholesky(symmetric), self.triangular_solve
        return lambda rhs: solve(lower, solve(lower, rhs * 1), transposed=True)

    def eigh(self, symmetric: Matrix) -> tuple[Matrix, Matrix]:
        """Ascending eigenvalues, and eigenvectors in columns. May overwrite its argument."""
        return eigh(symmetric.T, driver="evd", overwrite_a=True, check_finite=False)

    def largest(self, matrix: Matrix, count: int) -> tuple[Array, Array]:
        """The `count` largest values of each row, in any order, and their columns."""
        if count == 1:
            columns = matrix.argmax(axis=1)[:, None]
        else:
            columns = np.argpartition(matrix, -count, axis=1)[:, -count:].copy()
        return np.take_along_axis(matrix, columns, axis=1), columns


def backend_for(device: str, double: bool = False) -> Backend:
    if device == "cpu":
        return Backend(double)
    from sweepd_trainers.adaptation.torch_backend import TorchBackend

    return TorchBackend(device, double)
