"""Comparisons on numeric matrices, through `driver.rs`."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import boosters
from common import Table, cpu_seconds, example, run_json, seconds, speedup, verdict
from workloads import MATRICES, folder

R_PEERS = Path(__file__).with_name("peers.R")


def ours(options: Namespace, name: str, *flags: object, threads: int = 1) -> dict[str, Any]:
    """Runs the driver. Without `--path` among the flags, it tunes."""
    common = ["--loss", MATRICES[name].loss, "--threads", threads, "--repeats", options.repeats]
    result = run_json(example("driver"), folder(name, options.data), *common, *flags)
    if not result["converged"]:
        raise SystemExit(f"{name} did not converge, so its time means nothing: {result}")
    return result


def path(
    options: Namespace, name: str, *flags: object, threads: int = 1, stretch: float = 1
) -> dict[str, Any]:
    """Our 50-point path over the workload's range of budgets, times `stretch`."""
    low, high = (stretch * tau for tau in MATRICES[name].taus)
    grid = ["--path", f"{low:g},{high:g},50", "--scaling", options.scaling]
    return ours(options, name, *grid, *flags, threads=threads)


def r_peer(options: Namespace, peer: str, name: str, *extra: object) -> dict[str, Any]:
    data = folder(name, options.data)
    return run_json("Rscript", R_PEERS, peer, data, MATRICES[name].loss, *extra)


def fastest(
    options: Namespace, fit: Callable[[boosters.Task], boosters.Result], name: str
) -> boosters.Result:
    task = boosters.matrix_task(name, folder(name, options.data))
    return min((fit(task) for _ in range(options.repeats)), key=lambda run: run.cpu_seconds)


def paths(options: Namespace) -> None:
    """A 50-point path against glmnet on 20 hinges per feature."""
    columns = ["Workload", "Ours, s", "Loss", "Knots", "glmnet, s", "Loss", "Speed-up", "Target"]
    table = Table("50-point paths: CPU seconds on one thread, and the last training loss.", columns)
    for name in options.workloads:
        us = path(options, name)
        cells = [name, seconds(us["cpu_seconds"]), us["loss"], us["knots"]]
        if options.peers:
            peer = r_peer(options, "glmnet", name, options.repeats, us["loss"])
            target = 2 if name == "wide" else 10
            ratio = speedup(peer["cpu_seconds"], us["cpu_seconds"], target)
            cells += [seconds(peer["cpu_seconds"]), peer["loss"], ratio, f"{target}×"]
        table.row(*cells)


def tall(options: Namespace) -> None:
    """A whole path on a million rows against one fit of LightGBM and of mgcv's bam."""
    columns = ["Workload", "Our path", "LightGBM", "bam", "Speed-up", "Target", "Error ≤ bam's"]
    table = Table("Test MSE or log loss / CPU seconds on one thread.", columns)
    for name in options.workloads:
        us = path(options, name)
        cells = [name, f"{us['test_error']:.5f} / {seconds(us['cpu_seconds'])}"]
        if options.peers:
            light = fastest(options, boosters.light, name)
            bams = (r_peer(options, "bam", name) for _ in range(options.repeats))
            bam = min(bams, key=lambda run: run["cpu_seconds"])
            if MATRICES[name].loss == "squared":
                rival, target, label = (
                    min(light.cpu_seconds, bam["cpu_seconds"]),
                    2,
                    "2× the faster",
                )
            else:
                rival, target, label = bam["cpu_seconds"], 1, "1× bam"
            cells += [
                f"{light.score:.5f} / {seconds(light.cpu_seconds)}",
                f"{bam['test_error']:.5f} / {seconds(bam['cpu_seconds'])}",
                speedup(rival, us["cpu_seconds"], target),
                label,
                verdict(us["test_error"] <= bam["test_error"]),
            ]
        table.row(*cells)


def tuned(options: Namespace) -> None:
    """A tuned fit with default settings against EBM, on generated data."""
    columns = ["Workload", "Ours", "Features", "EBM", "Speed-up", "Target"]
    table = Table("Tuned fits: test MSE or log loss / CPU seconds on one thread.", columns)
    for name in options.workloads:
        us = ours(options, name)
        cells = [name, f"{us['test_error']:.5f} / {seconds(us['cpu_seconds'])}", us["features"]]
        if options.peers:
            ebm = fastest(options, boosters.ebm, name)
            ratio = speedup(ebm.cpu_seconds, us["cpu_seconds"], 20)
            cells += [f"{ebm.score:.5f} / {seconds(ebm.cpu_seconds)}", ratio, "20×"]
        table.row(*cells)


def predict(options: Namespace) -> None:
    """Batch prediction of the training rows against LightGBM's."""
    columns = ["Workload", "Ours, s", "Features", "Knots", "LightGBM, s", "Speed-up", "Target"]
    table = Table("Batch prediction by the path's last model: CPU seconds on one thread.", columns)
    for name in options.workloads:
        us = path(options, name)
        cells = [name, seconds(us["predict_seconds"]), us["features"], us["knots"]]
        if options.peers:
            theirs = time_lightgbm_prediction(name, options.data)
            cells += [seconds(theirs), speedup(theirs, us["predict_seconds"], 20), "20×"]
        table.row(*cells)


def time_lightgbm_prediction(name: str, data: Path) -> float:
    task = boosters.matrix_task(name, folder(name, data))
    model = boosters.train_lightgbm(task)
    rows = np.ascontiguousarray(task.train.x)
    return cpu_seconds(lambda: model.predict(rows, num_threads=1))[1]


def threads(options: Namespace) -> None:
    """Two threads against one. A workload that ends in `:tuned` is tuned; others are paths."""
    columns = ["Workload", "1 thread, s", "2 threads, s", "Speed-up", "Target", "Same model"]
    table = Table("Wall-clock seconds.", columns)
    for workload in options.workloads:
        name, _, job = workload.partition(":")
        run = ours if job == "tuned" else path
        one, two = (run(options, name, threads=count) for count in (1, 2))
        times = one["wall_seconds"], two["wall_seconds"]
        same = verdict(one["model_hash"] == two["model_hash"])
        table.row(workload, *map(seconds, times), speedup(*times, 1.7), "1.7×", same)


def growth(options: Namespace) -> None:
    """Time and peak memory of a path as the rows grow tenfold."""
    columns = ["Workload", "CPU s", "Peak MB", "Peak / input", "Time growth", "Memory growth"]
    caption = "Targets: a peak of 5× the input, and growth of 12× in time and 11× in memory."
    table = Table(caption, columns)
    previous = None
    for name in options.workloads:
        us = path(options, name)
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
        plain = path(options, name)
        # A cubic's budget has other units: take the first that ends with about as many knots.
        for stretch in (2.0**power for power in range(40)):
            cubic = path(options, name, "--degree", 3, stretch=stretch)
            if cubic["knots"] >= 0.9 * plain["knots"]:
                break
        runs = plain, path(options, name, "--monotone"), cubic
        times = [f"{seconds(run['cpu_seconds'])} ({run['knots']})" for run in runs]
        costs = [f"{run['cpu_seconds'] / plain['cpu_seconds']:.1f}×" for run in runs]
        table.row(name, times[0], times[1], costs[1], times[2], costs[2])
