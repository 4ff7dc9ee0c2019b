"""Ridge regressions that choose their own ridge, by the error of leaving one row out."""

import numpy as np

KERNEL_RIDGES = 10.0 ** np.arange(-2.5, 1.1, 0.5)
LINEAR_RIDGES = 10.0 ** np.arange(-1, 3.6, 0.5)


def kernel_ridge(
    kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The dual coefficients, and each row's leave-one-out prediction. `targets` is (rows, outputs)."""
    roots = np.sqrt(weights / weights.mean())[:, None]
    spectrum, basis = np.linalg.eigh(kernel * roots * roots.T)
    duals, residuals = _least_error(basis, 1 / (spectrum + KERNEL_RIDGES[:, None]), 0, targets * roots)[1:]
    return duals * roots, targets - residuals / roots


def linear_ridge(X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients for centred columns and targets, and each row's leave-one-out prediction."""
    roots = np.sqrt(weights / weights.mean())[:, None]
    spectrum, axes = np.linalg.eigh((X := X * roots).T @ X)
    gains = 1 / (spectrum.clip(0) + LINEAR_RIDGES[:, None])
    best, _, residuals = _least_error(basis := X @ axes, -gains, 1, targets * roots)
    return axes @ (gains[best, :, None] * (basis.T @ (targets * roots))), targets - residuals / roots


def _least_error(
    basis: np.ndarray, spectra: np.ndarray, identity: float, targets: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray]:
    """Of the matrices `M = identity + basis @ diag(spectrum) @ basis.T`, that of least leave-one-out error.

    Returns its number, `M @ targets`, and the leave-one-out residuals `M @ targets / diag(M)`.
    """
    rotated, squares, fits = basis.T @ targets, basis**2, []
    for number, spectrum in enumerate(spectra):
        product = identity * targets + basis @ (rotated * spectrum[:, None])
        fits.append((number, product, product / (identity + squares @ spectrum)[:, None]))
    return min(fits, key=lambda fit: np.sum(fit[2] ** 2))
