"""Factorisations and what needs them. Each waits for the device, and runs in NumPy's LAPACK on the host.

Each takes a stack of matrices too, except `lstsq`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from metalwgsl.tensor.dtypes import (
    COMPLEX64,
    FLOAT32,
    FLOAT64,
    INT32,
    as_floating,
    is_exact,
    is_wide,
    part_of,
    promote,
)
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.ops.inspection.functions import in_one_dtype
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "LinAlgError", "cholesky", "cond", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq",
    "matrix_rank", "pinv", "qr", "slogdet", "solve", "svd", "svdvals",
]  # fmt: skip


def cholesky(x: Any, /, *, upper: bool = False) -> Tensor:
    """Factor a positive-definite matrix, on the host.

    Args:
        x: A symmetric or Hermitian matrix.
        upper: Whether to give the upper factor.

    Returns:
        The triangular L for which `L @ L.conj().mT` is x.
    """
    return _single(np.linalg.cholesky, x, upper=upper)


def qr(x: Any, /, mode: str = "reduced") -> Any:
    """Factor into an orthonormal and an upper triangular matrix, on the host.

    Args:
        x: A matrix.
        mode: "reduced", "complete" for a square Q, or "r" for R alone.

    Returns:
        The named tuple (Q, R).
    """
    return _on_host(np.linalg.qr, x, mode=mode)


def svd(x: Any, /, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """Find the singular value decomposition, on the host.

    Args:
        x: A matrix.
        full_matrices: Whether U and Vh are square.
        compute_uv: False gives S alone.

    Returns:
        The named tuple (U, S, Vh), with S falling.
    """
    return _on_host(np.linalg.svd, x, full_matrices=full_matrices, compute_uv=compute_uv)


def svdvals(x: Any, /) -> Tensor:
    """Find the singular values, on the host.

    Args:
        x: A matrix.

    Returns:
        Them, falling.
    """
    return _single(np.linalg.svdvals, x)


def eig(x: Any, /) -> Any:
    """Find eigenvalues and eigenvectors, on the host.

    Args:
        x: A square matrix.

    Returns:
        The named tuple (eigenvalues, eigenvectors), both complex, with the vectors as columns.
    """
    result = _on_host(np.linalg.eig, x)
    return type(result)(*map(_as_complex, result))


def eigvals(x: Any, /) -> Tensor:
    """Find eigenvalues, on the host.

    Args:
        x: A square matrix.

    Returns:
        Them, as complex numbers.
    """
    return _as_complex(_single(np.linalg.eigvals, x))


def eigh(x: Any, /, UPLO: str = "L") -> Any:
    """Find the eigenvalues and eigenvectors of a symmetric or Hermitian matrix, on the host.

    Args:
        x: The matrix.
        UPLO: The triangle to read, "L" or "U".

    Returns:
        The named tuple (eigenvalues, eigenvectors), with the values rising and the vectors as columns.
    """
    return _on_host(np.linalg.eigh, x, UPLO=UPLO)


def eigvalsh(x: Any, /, UPLO: str = "L") -> Tensor:
    """Find the eigenvalues of a symmetric or Hermitian matrix, on the host.

    Args:
        x: The matrix.
        UPLO: The triangle to read, "L" or "U".

    Returns:
        Them, rising.
    """
    return _single(np.linalg.eigvalsh, x, UPLO=UPLO)


def det(x: Any, /) -> Tensor:
    """Find the determinant, on the host.

    Args:
        x: A square matrix.

    Returns:
        The determinant.
    """
    return _single(np.linalg.det, x)


def slogdet(x: Any, /) -> Any:
    """Find a determinant that may overflow, on the host.

    Args:
        x: A square matrix.

    Returns:
        The named tuple (sign, logabsdet).
    """
    return _on_host(np.linalg.slogdet, x)


def inv(x: Any, /) -> Tensor:
    """Invert a matrix, on the host. A singular one is a `LinAlgError`.

    Args:
        x: A square matrix.

    Returns:
        Its inverse.
    """
    return _single(np.linalg.inv, x)


def pinv(x: Any, /, rcond: Any = None, *, rtol: Any = None) -> Tensor:
    """Find the pseudo-inverse, on the host.

    Args:
        x: A matrix.
        rcond: NumPy's name for `rtol`.
        rtol: Singular values under this part of the largest count as 0. By default it is the longer side
            times the dtype's `eps`.

    Returns:
        The Moore-Penrose inverse.
    """
    return _single(np.linalg.pinv, x, rtol=rtol if rcond is None else rcond)


def solve(x1: Any, x2: Any, /) -> Tensor:
    """Solve linear equations, on the host. A singular matrix is a `LinAlgError`.

    Args:
        x1: A square matrix.
        x2: A vector, or a matrix with a column for each problem.

    Returns:
        The x for which `x1 @ x` is x2.
    """
    return _single(np.linalg.solve, x1, x2)


def lstsq(a: Any, b: Any, /, rcond: float | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Solve linear equations by least squares, on the host.

    Args:
        a: A matrix.
        b: A vector, or a matrix with a column for each problem.
        rcond: Singular values under this part of the largest count as 0.

    Returns:
        The solution, the sums of squared residuals, the rank of a, and its singular values.
    """
    result: tuple[Tensor, Tensor, Tensor, Tensor] = _on_host(np.linalg.lstsq, a, b, rcond=rcond)
    return result


def matrix_rank(x: Any, /, tol: Any = None, *, rtol: Any = None) -> Tensor:
    """Count the singular values that are not negligible, on the host.

    Args:
        x: A matrix.
        tol: Those under this count as 0.
        rtol: The same, as a part of the largest. By default it is the longer side times the dtype's `eps`.

    Returns:
        The rank.
    """
    return _single(np.linalg.matrix_rank, x, tol=tol, rtol=rtol)


def cond(x: Any, /, p: Any = None) -> Tensor:
    """Find the condition number, on the host.

    Args:
        x: A matrix.
        p: The order of the norm, as for `matrix_norm`. By default it is 2.

    Returns:
        The norm of x times that of its inverse.
    """
    return _single(np.linalg.cond, x, p=p)


def _single(function: Callable[..., Any], *operands: Any, **options: Any) -> Tensor:
    result: Tensor = _on_host(function, *operands, **options)
    return result


def _on_host(function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    tensors = in_one_dtype(*operands)
    backend, given = tensors[0].backend, tensors[0].dtype
    dtype = as_floating(given, is_wide(backend))
    if tensors[0].ndim < 2 and function is not np.linalg.matrix_rank:
        raise LinAlgError(f"{function.__name__} takes a matrix, but the shape is {tensors[0].shape}.")

    def upload(value: Any) -> Tensor:
        array = np.asarray(value)
        return asarray(array, {"f": part_of(dtype), "i": INT32}.get(array.dtype.kind), backend=backend)

    # LAPACK has no float16, and float32 would round integers.
    arrays = [np.asarray(each, FLOAT64 if is_exact(given) else promote(dtype, FLOAT32)) for each in tensors]
    result = function(*arrays, **{k: v.numpy() if isinstance(v, Tensor) else v for k, v in options.items()})
    if not isinstance(result, tuple):
        return upload(result)
    return getattr(type(result), "_make", tuple)(map(upload, result))


def _as_complex(tensor: Tensor) -> Tensor:
    return asarray(tensor, promote(tensor.dtype, COMPLEX64))
