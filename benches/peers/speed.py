"""Comparisons on numeric matrices, through `driver.rs`."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

import boosters
from common import Table, cpu_seconds, example, run_json, seconds, speedup, take_turns, verdict
from workloads import MATRICES, folder

Run = dict[str, Any]

R_PEERS = Path(__file__).with_name("peers.R")
CPU, WALL = itemgetter("cpu_seconds"), itemgetter("wall_seconds")
# Short jobs run this often within a turn, so that R's loading of code is not counted.
WARM_RUNS = 3


def ours(options: Namespace, name: str, *flags: object, threads: int = 1, runs: int = 1) -> Run:
    """Runs the driver. Without `--path` among the flags, it tunes."""
    common = ["--loss", MATRICES[name].loss, "--threads", threads, "--repeats", runs]
    result = run_json(example("driver"), folder(name, options.data), *common, *flags)
    if not result["converged"]:
        raise SystemExit(f"{name} did not converge, so its time means nothing: {result}")
    return result


def path(options: Namespace, name: str, *flags: object, stretch: float = 1, **counts: int) -> Run:
    """Our 50-point path over the workload's range of budgets, times `stretch`."""
    low, high = (stretch * tau for tau in MATRICES[name].taus)
    grid = ["--path", f"{low:g},{high:g},50", "--scaling", options.scaling]
    return ours(options, name, *grid, *flags, **counts)


def r_peer(options: Namespace, peer: str, name: str, *extra: object) -> Run:
    data = folder(name, options.data)
    return run_json("Rscript", R_PEERS, peer, data, MATRICES[name].loss, *extra)


def booster(options: Namespace, fit: Callable[[boosters.Task], boosters.Result], name: str) -> Run:
    return asdict(fit(boosters.matrix_task(name, folder(name, options.data))))


def race(options: Namespace, us: Callable[[], Run], *peers: Callable[[], Run]) -> list[Run]:
    return take_turns(options.turns, CPU, us, *(peers if options.peers else ()))


def glmnet(options: Namespace, name: str) -> Callable[[], Run]:
    """The path of glmnet that matches ours."""
    plan = r_peer(options, "glmnet-plan", name, path(options, name)["loss"])
    return partial(r_peer, options, "glmnet", name, plan["end"], plan["mode"], WARM_RUNS)


def paths(options: Namespace) -> None:
    """A 50-point path against glmnet on 20 hinges per feature."""
    columns = ["Workload", "Ours, s", "Loss", "Knots", "glmnet, s", "Loss", "Speed-up", "Target"]
    table = Table("50-point paths: CPU seconds on one thread, and the last training loss.", columns)
    for name in options.workloads:
        rivals = [glmnet(options, name)] if options.peers else []
        us, *peers = race(options, partial(path, options, name, runs=WARM_RUNS), *rivals)
        cells = [name, seconds(us["cpu_seconds"]), us["loss"], us["knots"]]
        for peer in peers:
            target = 2 if name == "wide" else 10
            ratio = speedup(peer["cpu_seconds"], us["cpu_seconds"], target)
            cells += [seconds(peer["cpu_seconds"]), peer["loss"], ratio, f"{target}×"]
        table.row(*cells)


def tall(options: Namespace) -> None:
    """A whole path on a million rows against one fit of LightGBM and of mgcv's bam."""
    columns = ["Workload", "Our path", "LightGBM", "bam", "Speed-up", "Target", "Error ≤ bam's"]
    table = Table("Test MSE or log loss / CPU seconds on one thread.", columns)
    for name in options.workloads:
        us, *peers = race(
            options,
            partial(path, options, name),
            partial(booster, options, boosters.light, name),
            partial(r_peer, options, "bam", name),
        )
        cells = [name, f"{us['test_error']:.5f} / {seconds(us['cpu_seconds'])}"]
        if peers:
            light, bam = peers
            if MATRICES[name].loss == "squared":
                rival, target, label = min(peers, key=CPU), 2, "2× the faster"
            else:
                rival, target, label = bam, 1, "1× bam"
            cells += [
                f"{light['score']:.5f} / {seconds(light['cpu_seconds'])}",
                f"{bam['test_error']:.5f} / {seconds(bam['cpu_seconds'])}",
                speedup(rival["cpu_seconds"], us["cpu_seconds"], target),
                label,
                verdict(us["test_error"] <= bam["test_error"]),
            ]
        table.row(*cells)


def tuned(options: Namespace) -> None:
    """A tuned fit with default settings against EBM, on generated data."""
    columns = ["Workload", "Ours", "Features", "EBM", "Speed-up", "Target"]
    table = Table("Tuned fits: test MSE or log loss / CPU seconds on one thread.", columns)
    for name in options.workloads:
        rival = partial(booster, options, boosters.ebm, name)
        us, *peers = race(options, partial(ours, options, name), rival)
        cells = [name, f"{us['test_error']:.5f} / {seconds(us['cpu_seconds'])}", us["features"]]
        for ebm in peers:
            ratio = speedup(ebm["cpu_seconds"], us["cpu_seconds"], 20)
            cells += [f"{ebm['score']:.5f} / {seconds(ebm['cpu_seconds'])}", ratio, "20×"]
        table.row(*cells)


def predict(options: Namespace) -> None:
    """Batch prediction of the training rows against LightGBM's."""
    columns = ["Workload", "Ours, s", "Features, knots", "LightGBM, s", "Speed-up", "Target"]
    table = Table("Batch prediction by the path's last model: CPU seconds on one thread.", columns)
    for name in options.workloads:
        rival = partial(lightgbm_prediction, name, options.data)
        us, *peers = race(options, partial(our_prediction, options, name), rival)
        cells = [name, seconds(us["cpu_seconds"]), f"{us['features']}, {us['knots']}"]
        for theirs in map(CPU, peers):
            cells += [seconds(theirs), speedup(theirs, us["cpu_seconds"], 20), "20×"]
        table.row(*cells)


def our_prediction(options: Namespace, name: str) -> Run:
    run = path(options, name)
    return run | {"cpu_seconds": run["predict_seconds"]}


def lightgbm_prediction(name: str, data: Path) -> Run:
    task = boosters.matrix_task(name, folder(name, data))
    model = boosters.train_lightgbm(task)
    rows = np.ascontiguousarray(task.train.x)
    return {"cpu_seconds": cpu_seconds(lambda: model.predict(rows, num_threads=1))[1]}


def threads(options: Namespace) -> None:
    """Two threads against one. A workload that ends in `:tuned` is tuned; others are paths."""
    columns = ["Workload", "1 thread, s", "2 threads, s", "Speed-up", "Target", "Same model"]
    table = Table("Wall-clock seconds.", columns)
    for workload in options.workloads:
        name, _, job = workload.partition(":")
        run: Callable[..., Run] = ours if job == "tuned" else path
        rivals = (partial(run, options, name, threads=count) for count in (1, 2))
        one, two = take_turns(options.turns, WALL, *rivals)
        times = one["wall_seconds"], two["wall_seconds"]
        same = verdict(one["model_hash"] == two["model_hash"])
        table.row(workload, *map(seconds, times), speedup(*times, 1.7), "1.7×", same)


def growth(options: Namespace) -> None:
    """Time and peak memory of a path as the rows grow tenfold."""
    columns = ["Workload", "CPU s", "Peak MB", "Peak / input", "Time growth", "Memory growth"]
    caption = "Targets: a peak of 5× the input, and growth of 12× in time and 11× in memory."
    table = Table(caption, columns)
    previous = None
    runs = take_turns(options.turns, CPU, *(partial(path, options, n) for n in options.workloads))
    for name, us in zip(options.workloads, runs, strict=True):
        peak = us["peak_bytes"]
        ratios = [
            f"{us[k] / previous[k]:.1f}×" if previous else "" for k in ("cpu_seconds", "peak_bytes")
        ]
        overhead = f"{peak / us['input_bytes']:.1f}×"
        table.row(name, seconds(us["cpu_seconds"]), round(peak / 1e6), overhead, *ratios)
        previous = us


def shapes(options: Namespace) -> None:
    """Monotone and cubic paths against the plain one."""
    columns = ["Workload", "Plain", "Monotone", "Cost (≤ 1.5×)", "Cubic", "Cost (≤ 5×)"]
    table = Table("50-point paths: CPU seconds (knots at the end).", columns)
    for name in options.workloads:
        knots = path(options, name)["knots"]
        # A cubic's budget has other units: take the first that ends with about as many knots.
        for stretch in (2.0**power for power in range(40)):
            cubic = partial(path, options, name, "--degree", 3, stretch=stretch)
            if cubic()["knots"] >= 0.9 * knots:
                break
        rivals = partial(path, options, name), partial(path, options, name, "--monotone"), cubic
        runs = take_turns(options.turns, CPU, *rivals)
        times = [f"{seconds(run['cpu_seconds'])} ({run['knots']})" for run in runs]
        costs = [CPU(run) / CPU(runs[0]) for run in runs]
        table.row(name, times[0], times[1], cost(costs[1], 1.5), times[2], cost(costs[2], 5))


def cost(ratio: float, limit: float) -> str:
    return f"{ratio:.1f}×" if ratio <= limit else f"**{ratio:.1f}×**"
