"""The peers that live in Python: EBM and LightGBM, each on one thread."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from numpy.typing import NDArray
from sklearn import metrics

from common import cpu_seconds
from workloads import DATASETS, MATRICES, Array, load

OBJECTIVES = {
    "squared": "regression",
    "logistic": "binary",
    "poisson": "poisson",
    "multinomial": "multiclass",
}


@dataclass(frozen=True)
class Rows:
    x: pd.DataFrame
    y: Array
    offset: Array | None = None

    def take(self, rows: NDArray[np.bool_]) -> "Rows":
        return Rows(self.x[rows], self.y[rows], None if self.offset is None else self.offset[rows])


@dataclass(frozen=True)
class Task:
    loss: str
    metric: str
    train: Rows
    test: Rows

    def score(self, predictions: Array) -> float:
        """The test score of predictions on the response scale."""
        metric = {
            "MSE": metrics.mean_squared_error,
            "RMSE": metrics.root_mean_squared_error,
            "log loss": metrics.log_loss,
            "deviance": metrics.mean_poisson_deviance,
        }[self.metric]
        return float(metric(self.test.y, predictions))


@dataclass(frozen=True)
class Result:
    score: float
    cpu_seconds: float


def csv_task(name: str, data: Path) -> Task:
    dataset = DATASETS[name]
    frame = pd.read_csv(data / f"{name}.csv")
    train = (frame.pop("split") == "train").to_numpy()
    y = frame.pop(dataset.target).to_numpy()
    if dataset.metric == "log loss":
        y = np.unique(y, return_inverse=True)[1]
    offset = np.log(frame.pop(dataset.exposure).to_numpy()) if dataset.exposure else None
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = frame[column].astype("category")
    # LightGBM refuses some characters in names.
    frame.columns = pd.Index([f"x{index}" for index in range(frame.shape[1])])
    rows = Rows(frame, y, offset)
    return Task(dataset.loss, dataset.metric, rows.take(train), rows.take(~train))


def matrix_task(name: str, folder: Path) -> Task:
    loss = MATRICES[name].loss
    train, test = (
        Rows(pd.DataFrame(x), y) for x, y in (load(folder, "train"), load(folder, "test"))
    )
    return Task(loss, "log loss" if loss == "logistic" else "MSE", train, test)


def ebm(task: Task, interactions: bool = False) -> Result:
    """EBM's defaults, with or without its pairs."""
    settings: dict[str, Any] = {"n_jobs": 1} | ({} if interactions else {"interactions": 0})
    if task.metric == "log loss":
        model = ExplainableBoostingClassifier(**settings)
        predict = model.predict_proba
    else:
        objective = "poisson_deviance" if task.loss == "poisson" else "rmse"
        model = ExplainableBoostingRegressor(objective=objective, **settings)
        predict = model.predict
    train, test = task.train, task.test
    _, seconds = cpu_seconds(lambda: model.fit(train.x, train.y, init_score=train.offset))
    return Result(task.score(predict(test.x, init_score=test.offset)), seconds)


def train_lightgbm(task: Task, tuned: bool = False) -> lightgbm.Booster:
    """LightGBM's defaults, or a rate of 0.05 with early stopping on a fifth of the rows."""
    settings: dict[str, Any] = {"objective": OBJECTIVES[task.loss], "num_threads": 1, "verbose": -1}
    if task.loss == "multinomial":
        settings["num_class"] = int(task.train.y.max()) + 1

    def dataset(rows: Rows) -> lightgbm.Dataset:
        return lightgbm.Dataset(rows.x, rows.y, init_score=rows.offset)

    if not tuned:
        return lightgbm.train(settings, dataset(task.train))
    held_out = np.random.default_rng(0).random(len(task.train.y)) < 0.2
    settings |= {"learning_rate": 0.05, "early_stopping_round": 50}
    validation = [dataset(task.train.take(held_out))]
    return lightgbm.train(settings, dataset(task.train.take(~held_out)), 5000, validation)


def light(task: Task, tuned: bool = False) -> Result:
    model, seconds = cpu_seconds(lambda: train_lightgbm(task, tuned))
    predictions = np.asarray(model.predict(task.test.x, num_threads=1))
    if task.test.offset is not None:
        predictions = predictions * np.exp(task.test.offset)
    return Result(task.score(predictions), seconds)
