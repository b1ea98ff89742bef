"""The data of the comparisons: CSV tables, and matrices that every program reads as raw doubles."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from common import SCRATCH

Array = NDArray[np.float64]

TALL_TEST_ROWS = 100_000


@dataclass(frozen=True)
class Dataset:
    """A CSV file with a `split` column. `best_peer` is the best test score known of a peer."""

    target: str
    loss: str
    metric: str
    best_peer: float
    exposure: str | None = None


DATASETS = {
    "als": Dataset("dFRS", "squared", "MSE", 0.2661),  # cv.gamsel
    "spam": Dataset("spam", "logistic", "log loss", 0.1514),  # EBM
    "abalone": Dataset("Rings", "squared", "RMSE", 2.082),  # mgcv, pyGAM
    "california": Dataset("median_house_value", "squared", "RMSE", 55168),  # EBM
    "adult": Dataset("income", "logistic", "log loss", 0.2775),  # EBM
    "bike": Dataset("cnt", "poisson", "deviance", 32.28),  # EBM
    "car": Dataset("numclaims", "poisson", "deviance", 0.37275, "exposure"),  # APLR
    "waveform": Dataset("y", "multinomial", "log loss", 0.384),  # glmnet
    "satimage": Dataset("classes", "multinomial", "log loss", 0.274),  # EBM
    "vowel": Dataset("y", "multinomial", "log loss", 1.518),  # glmnet
}


@dataclass(frozen=True)
class Matrix:
    """A numeric workload, and the range of its path under range scaling."""

    loss: str
    taus: tuple[float, float]
    tall_shape: tuple[int, int] | None = None


MATRICES = {
    "als": Matrix("squared", (0.1, 20)),
    "abalone": Matrix("squared", (2, 1700)),
    "spam": Matrix("logistic", (10, 1400)),
    "california": Matrix("squared", (1e4, 3e7)),
    "tall-1e4": Matrix("squared", (1, 300), (10**4, 20)),
    "tall-1e5": Matrix("squared", (1, 300), (10**5, 20)),
    "tall-1e6": Matrix("squared", (1, 300), (10**6, 20)),
    "tall-1e7": Matrix("squared", (1, 300), (10**7, 20)),
    "logistic-1e5": Matrix("logistic", (1, 300), (10**5, 20)),
    "logistic-1e6": Matrix("logistic", (1, 300), (10**6, 20)),
    "wide": Matrix("squared", (1, 100), (500, 10**4)),
}


def tall(rows: int, columns: int, loss: str, seed: int) -> tuple[Array, Array]:
    """Uniform features, five of which matter. Classes take the centred signal as log-odds."""
    random = np.random.default_rng(seed)
    x = random.random((columns, rows))
    signal = (
        np.sin(6 * x[0])
        + 4 * np.abs(x[1] - 0.4)
        + 2 * np.clip(5 * (x[2] - 0.3), 0, 1)
        + np.exp(2 * x[3]) / 3
        + (x[4] > 0.6)
    )
    if loss == "logistic":
        mean_signal = 3.71
        return x.T, (random.logistic(size=rows) < signal - mean_signal).astype(np.float64)
    return x.T, signal + random.standard_normal(rows)


def real(name: str, data: Path) -> list[tuple[Array, Array]]:
    """The training and test rows of a data set, prepared as in the paper."""
    frame = pd.read_csv(data / f"{name}.csv").dropna()
    train = (frame.pop("split") == "train").to_numpy()
    y = frame.pop(DATASETS[name].target).to_numpy(np.float64)
    if name == "abalone":
        frame["Sex"] = frame["Sex"].map({"M": 1, "F": 2, "I": 3})
        train = np.arange(len(frame)) < 3777
    x = frame.select_dtypes("number").to_numpy(np.float64)
    if name == "spam":
        x = np.log(x + 0.1)
    return [(x[train], y[train]), (x[~train], y[~train])]


def folder(name: str, data: Path) -> Path:
    """A folder of `train_x`, `train_y`, `test_x` and `test_y`: column-major little-endian f64."""
    path = SCRATCH / name
    if path.exists():
        return path
    matrix = MATRICES[name]
    if matrix.tall_shape is None:
        parts = real(name, data)
    else:
        rows, columns = matrix.tall_shape
        test_rows = TALL_TEST_ROWS if rows > columns else 2 * rows
        parts = [tall(rows, columns, matrix.loss, 0), tall(test_rows, columns, matrix.loss, 1)]
    unfinished = path.with_suffix(".partial")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    for part, (x, y) in zip(("train", "test"), parts, strict=True):
        np.ascontiguousarray(x.T, "<f8").tofile(unfinished / f"{part}_x")
        np.ascontiguousarray(y, "<f8").tofile(unfinished / f"{part}_y")
    return unfinished.rename(path)


def load(path: Path, part: str) -> tuple[Array, Array]:
    """The features and targets of `train` or `test` in a `folder`."""
    y = np.fromfile(path / f"{part}_y", "<f8")
    return np.fromfile(path / f"{part}_x", "<f8").reshape(-1, len(y)).T, y
