"""The two optimisers that González-Brenes and Mostow compare, for the binary lasso at one λ.

Labels are ±1, and a point is the weights followed by the intercept.
"""

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import expit, xlogy


def split_lbfgsb(
    X: np.ndarray, y: np.ndarray, strength: float, start: np.ndarray, tol: float
) -> np.ndarray:
    """β = β⁺ − β⁻ with both parts at least zero, which makes the penalty linear."""
    n, p = X.shape

    def objective(parts: np.ndarray) -> tuple[float, np.ndarray]:
        margins = y * (X @ (parts[:p] - parts[p:-1]) + parts[-1])
        slopes = -y * expit(-margins) / n
        gradient = slopes @ X
        value = np.logaddexp(0, -margins).mean() + strength * parts[:-1].sum()
        return value, np.concatenate([strength + gradient, strength - gradient, [slopes.sum()]])

    parts = np.concatenate([np.maximum(start[:-1], 0), np.maximum(-start[:-1], 0), start[-1:]])
    bounds, options = [(0, None)] * (2 * p) + [(None, None)], {"gtol": tol, "ftol": 0}
    parts = minimize(
        objective, parts, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
    return np.append(parts[:p] - parts[p:-1], parts[-1])


def dual_augmented_lagrangian(
    X: np.ndarray, y: np.ndarray, strength: float, start: np.ndarray, tol: float
) -> np.ndarray:
    """Proximal steps of doubling length η, each found by Newton's method on its smooth dual."""
    n, point, level = len(y), start, strength * len(y)
    alpha, eta = expit(-y * (X @ start[:-1] + start[-1])), 0.01 / level

    def dual(alpha: np.ndarray) -> tuple[float, np.ndarray]:
        moved = point + eta * np.append((alpha * y) @ X, alpha @ y)
        moved[:-1] -= np.clip(moved[:-1], -eta * level, eta * level)
        entropy = np.sum(xlogy(alpha, alpha) + xlogy(1 - alpha, 1 - alpha))
        return entropy + moved @ moved / (2 * eta), moved

    for _ in range(40):
        value, moved = dual(alpha)
        for _ in range(50):
            used = np.flatnonzero(moved[:-1])
            A = y[:, None] * np.column_stack([X[:, used], np.ones(n)])
            gradient = np.log(alpha / (1 - alpha)) + A @ np.append(moved[used], moved[-1])
            if gradient @ gradient <= max(4 / eta * np.sum((moved - point) ** 2), 1e-16):
                break
            spread = alpha * (1 - alpha)  # Woodbury's identity for diag(1/spread) + η·AAᵀ
            inner = A.T @ (spread[:, None] * A) + np.eye(A.shape[1]) / eta
            step = spread * (A @ solve(inner, A.T @ (spread * gradient), assume_a="pos") - gradient)
            room = np.where(step < 0, alpha, 1 - alpha) / np.maximum(np.abs(step), 1e-300)
            length = min(1.0, 0.99 * room.min())
            while (trial := dual(alpha + length * step))[0] > value and length > 1e-9:
                length /= 2
            alpha, (value, moved) = alpha + length * step, trial
        change, point = np.abs(moved - point).max() / (eta * n), moved
        if change <= tol:
            break
        eta *= 2
    return point
