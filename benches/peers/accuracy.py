"""Comparisons of whole tuned fits on real tables, through the `fit` example."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import boosters
from common import Table, example, run_json, seconds, speedup, take_turns, verdict
from workloads import DATASETS

CAPTION = "test score / CPU seconds of the whole tuned fit, on one thread."
INTERACTION_TARGETS = {"california": 48000.0, "abalone": 2.06, "bike": 6.58}


@dataclass(frozen=True)
class Fit(boosters.Result):
    size: str


def ours(options: Namespace, name: str, *flags: str) -> Fit:
    dataset = DATASETS[name]
    command = [example("fit"), options.data / f"{name}.csv", "--target", dataset.target]
    command += ["--loss", dataset.loss, "--split", "split", "--threads", 1, "--json", *flags]
    if dataset.exposure:
        command += ["--exposure", dataset.exposure]
    fit = run_json(*command)
    key = {"MSE": "rmse", "RMSE": "rmse", "log loss": "log_loss", "deviance": "deviance"}
    score = fit["test"][key[dataset.metric]] ** (2 if dataset.metric == "MSE" else 1)
    size = f"{fit['features']}, {fit['knots']}" + ("" if fit["converged"] else " (not converged)")
    return Fit(score, fit["cpu_seconds"], size)


def race(
    options: Namespace, name: str, flags: list[str], *peers: Callable[..., boosters.Result]
) -> tuple[Fit, list[boosters.Result]]:
    task = boosters.csv_task(name, options.data)
    rivals = [partial(peer, task) for peer in peers if options.peers]
    us, *theirs = take_turns(
        options.turns, attrgetter("cpu_seconds"), partial(ours, options, name, *flags), *rivals
    )
    assert isinstance(us, Fit)
    return us, theirs


def cell(result: boosters.Result) -> str:
    return f"{result.score:.5g} / {seconds(result.cpu_seconds)}"


def against_best_peer(options: Namespace, title: str, times_faster: int) -> None:
    columns = ["Data", "Ours", "Features, knots", "Best additive peer", "Ours against it", "EBM"]
    columns += [f"Speed-up (≥ {times_faster}×)", "LightGBM, tuned", "LightGBM, defaults"]
    table = Table(f"{title}: {CAPTION}", columns)
    for name in options.workloads:
        dataset, tuned_light = DATASETS[name], partial(boosters.light, tuned=True)
        us, peers = race(options, name, [], boosters.ebm, tuned_light, boosters.light)
        excess = f"{us.score / dataset.best_peer - 1:+.1%}"
        cells = [f"{name}, {dataset.metric}", cell(us), us.size, dataset.best_peer, excess]
        if peers:
            ebm, *lights = peers
            cells += [cell(ebm), speedup(ebm.cpu_seconds, us.cpu_seconds, times_faster)]
            cells += map(cell, lights)
        table.row(*cells)


def accuracy(options: Namespace) -> None:
    """Additive models on seven real tables against EBM and LightGBM."""
    against_best_peer(options, "Additive models", 10)


def multiclass(options: Namespace) -> None:
    """Multiclass models against EBM and LightGBM."""
    against_best_peer(options, "Multiclass models", 5)


def interactions(options: Namespace) -> None:
    """Models with pairs against EBM with its pairs."""
    columns = ["Data", "Ours", "Features, knots", "Target", "Met", "EBM", "Speed-up (≥ 5×)"]
    table = Table(f"With interactions: {CAPTION}", columns)
    for name in options.workloads:
        rival = partial(boosters.ebm, interactions=True)
        us, peers = race(options, name, ["--interactions", "auto"], rival)
        target = INTERACTION_TARGETS.get(name, DATASETS[name].best_peer)
        label = f"{name}, {DATASETS[name].metric}"
        cells = [label, cell(us), us.size, target, verdict(us.score <= target)]
        for ebm in peers:
            cells += [cell(ebm), speedup(ebm.cpu_seconds, us.cpu_seconds, 5)]
        table.row(*cells)
