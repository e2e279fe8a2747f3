"""The backend's operations in torch, for a GPU. Nothing imports this module on the CPU."""

from typing import Any

import torch

from sweepd_trainers.adaptation.backend import Backend, Matrix, Operator
from sweepd_trainers.contract import Array


class TorchBackend(Backend):
    xp = torch

    def __init__(self, device: str, double: bool = False) -> None:
        super().__init__(double)
        self.device = device

    def put(self, array: Array) -> Matrix:
        return torch.from_numpy(array.astype(self.dtype, order="C")).to(self.device)

    def put_sparse(self, csr: Any) -> Matrix:
        coo = csr.tocoo()
        places = torch.stack([torch.tensor(axis, dtype=torch.long) for axis in coo.coords])
        return torch.sparse_coo_tensor(
            places.to(self.device), self.put(coo.data), coo.shape, check_invariants=True
        ).coalesce()

    def get(self, matrix: Matrix) -> Array:
        return matrix.cpu().numpy()

    def put_indices(self, rows: Array) -> Matrix:
        return torch.from_numpy(rows).to(self.device)

    def add_to_diagonal(self, matrix: Matrix, value: float | Matrix) -> Matrix:
        matrix.diagonal().add_(value)
        return matrix

    def cholesky(self, symmetric: Matrix) -> Matrix:
        return torch.linalg.cholesky(symmetric)

    def triangular_solve(self, lower: Matrix, rhs: Matrix, transposed: bool = False) -> Matrix:
        return torch.linalg.solve_triangular(
            lower.T if transposed else lower, rhs, upper=transposed
        )

    def solver(self, square: Matrix) -> Operator:
        factors, pivots, _ = torch.linalg.lu_factor_ex(square)
        return lambda rhs: torch.linalg.lu_solve(factors, pivots, rhs)

    def eigh(self, symmetric: Matrix) -> tuple[Matrix, Matrix]:
        return torch.linalg.eigh(symmetric)

    def largest(self, matrix: Matrix, count: int) -> tuple[Array, Array]:
        values, columns = matrix.topk(count, dim=1, sorted=False)
        return self.get(values), self.get(columns)
