"""The workloads of `lasso.py`, and their objectives and duals in plain NumPy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import entr, expit

import workloads
from workloads import Array

POINTS = 100


@dataclass(frozen=True)
class Problem:
    """Mean loss + λ Σ_g ‖w_g‖ with a free intercept. A path is one row per λ, intercept first."""

    x: Array
    y: Array
    lambdas: Array
    logistic: bool
    group_size: int

    def group_norms(self, rows: Array) -> Array:
        grouped = rows.reshape(len(rows), -1, self.group_size)
        return np.asarray(np.linalg.norm(grouped, axis=2))

    def eta(self, path: Array) -> Array:
        return path[:, :1] + path[:, 1:] @ self.x.T

    def objectives(self, path: Array) -> Array:
        eta = self.eta(path)
        losses = np.logaddexp(0, eta) - self.y * eta if self.logistic else (eta - self.y) ** 2 / 2
        penalties = self.group_norms(path[:, 1:]).sum(axis=1)
        return np.asarray(losses.mean(axis=1) + self.lambdas * penalties)

    def lower_bounds(self, path: Array) -> Array:
        """The dual objective at each point's residual, centred and scaled to be feasible."""
        eta = self.eta(path)
        mean = expit(eta) if self.logistic else eta
        room = mean * (1 - mean) if self.logistic else np.ones_like(eta)
        slopes = mean - self.y
        slopes -= room * (slopes.sum(axis=1) / room.sum(axis=1))[:, None]
        pull = self.group_norms(slopes @ self.x / len(self.y)).max(axis=1)
        slopes /= np.maximum(1, pull / self.lambdas)[:, None]
        if self.logistic:
            return np.asarray((entr(self.y + slopes) + entr(1 - self.y - slopes)).mean(axis=1))
        return np.asarray(-(slopes * (slopes / 2 + self.y)).mean(axis=1))

    def corner(self) -> "Problem":
        """A small part of the problem, on which a peer can compile its code."""
        x = np.asfortranarray(self.x[:: len(self.y) // 100, : 4 * self.group_size])
        return replace(
            self, x=x, y=self.y[:: len(self.y) // 100].copy(), lambdas=self.lambdas[::40]
        )

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, values in (("x", self.x.T), ("y", self.y), ("lambdas", self.lambdas)):
            np.ascontiguousarray(values, "<f8").tofile(folder / name)


def prepare(x: Array, y: Array, depth: float, logistic: bool = False, group: int = 1) -> Problem:
    """Standardises, so that the peers need not, and lays the grid down to `depth` × λ_max."""
    x = x[:, x.std(axis=0) > 0]
    x = np.asfortranarray((x - x.mean(axis=0)) / x.std(axis=0))
    centred = y - y.mean()
    top = np.linalg.norm((centred @ x).reshape(-1, group), axis=1).max() / len(y)
    lambdas = top * np.geomspace(1, depth, POINTS)
    return Problem(x, y if logistic else centred, lambdas, logistic, group)


def correlated(rows: int, columns: int, active: int, group: int = 1) -> tuple[Array, Array]:
    """Columns i and j correlate as 0.6^|i − j|; the signal's norm is three times the noise's."""
    random = np.random.default_rng(0)
    x = random.standard_normal((columns, rows))
    for j in range(1, columns):
        x[j] = 0.6 * x[j - 1] + 0.8 * x[j]
    w = np.zeros((columns // group, group))
    w[random.choice(len(w), active, replace=False)] = random.standard_normal((active, group))
    signal = w.ravel() @ x
    return x.T, signal + signal.std() / 3 * random.standard_normal(rows)


PROBLEMS: dict[str, Callable[[Path], Problem]] = {
    "wide": lambda _: prepare(*correlated(1000, 10_000, 100), 1e-2),
    "tall": lambda _: prepare(*correlated(100_000, 100, 20), 1e-3),
    "als": lambda data: prepare(*workloads.real("als", data)[0], 1e-3),
    "spam": lambda data: prepare(*workloads.real("spam", data)[0], 1e-3, logistic=True),
    "group": lambda _: prepare(*correlated(1000, 5000, 20, group=5), 1e-2, group=5),
}
