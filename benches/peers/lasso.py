"""100-point lasso paths against scikit-learn, celer, skglm and glmnet, on one thread.

    python benches/peers/lasso.py DATA_FOLDER

Every answer is checked here, whatever its solver claims. Its gap is its objective less the best
dual bound known for that λ, so none is charged for a loose certificate of its own. Each solver,
ours included, gets the loosest tolerance, in steps of √10, at which every point is within the gap.
The peers get standardised data and skip their input checks where they can; ours does both itself.
"""

import common

common.use_one_thread()

import argparse
import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lasso_peers import Solver, solvers_for
from lasso_problems import POINTS, PROBLEMS, Problem
from workloads import Array

LIBRARIES = ("scikit-learn", "celer", "skglm")
TARGET = 2
DEFAULT_TOLERANCE = 1e-6
# A peer's run is ended once it has taken this many times the fastest peer's, or this many seconds.
PATIENCE, MOST_SECONDS = 1.5, 15.0
# A run shorter than this is repeated, and its fastest time is kept.
SHORT = 0.5

# A forked worker inherits the problem and the compiled solver through this.
job: tuple[Solver, Problem]


class Run(NamedTuple):
    seconds: float
    gap: float | None

    def __str__(self) -> str:
        time = common.seconds(self.seconds)
        return f"> {time}" if self.gap is None else f"{time} ({self.gap:.0e})"


def repeats_for(seconds: float) -> int:
    return min(int(SHORT / seconds), 20)


def timed_job(tol: float, limit: float) -> tuple[Array, float]:
    solver, problem = job
    signal.setitimer(signal.ITIMER_PROF, limit + 0.1)
    path, fastest = common.cpu_seconds(lambda: solver(problem, tol))
    signal.setitimer(signal.ITIMER_PROF, 0)
    for _ in range(repeats_for(fastest)):
        fastest = min(fastest, common.cpu_seconds(lambda: solver(problem, tol))[1])
    return path, fastest


class Contest:
    def __init__(self, name: str, data: Path) -> None:
        self.problem, self.folder = PROBLEMS[name](data), common.SCRATCH / f"lasso-{name}"
        self.problem.write(self.folder)
        reference = self.run_ours(1e-9, repeats=1)[0]
        self.bounds = self.problem.lower_bounds(reference)
        self.null_objective = self.problem.objectives(reference)[0]

    def gap(self, path: Array) -> float:
        """The worst along the path, as a share of the constant model's objective."""
        return float((self.problem.objectives(path) - self.bounds).max() / self.null_objective)

    def run_program(self, *command: object) -> tuple[Array, float]:
        seconds = common.run_json(*command)["seconds"]
        return np.fromfile(self.folder / "coefficients", "<f8").reshape(POINTS, -1), seconds

    def run_ours(self, tolerance: float, repeats: int) -> tuple[Array, float]:
        flags = ["--group-size", self.problem.group_size, "--tolerance", tolerance]
        flags += ["--repeats", repeats, *["--logistic"] * self.problem.logistic]
        return self.run_program(common.example("lasso_driver"), self.folder, *flags)

    def ours(self, tolerance: float) -> Run:
        path, seconds = self.run_ours(tolerance, repeats=1)
        if seconds < SHORT:
            seconds = self.run_ours(tolerance, repeats_for(seconds))[1]
        return Run(seconds, self.gap(path))

    def glmnet(self) -> Run:
        family = "binomial" if self.problem.logistic else "gaussian"
        script = Path(__file__).with_name("lasso.R")
        path, seconds = self.run_program("Rscript", script, self.folder, family)
        return Run(seconds, self.gap(path))

    def attempt(self, tol: float, limit: float) -> Run:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            try:
                path, seconds = pool.submit(timed_job, tol, limit).result()
            except BrokenProcessPool:
                return Run(limit, None)
        return Run(seconds, self.gap(path))

    def peers(self, gap: float) -> dict[str, Run]:
        global job
        best: dict[str, Run] = {}
        for library, solver in solvers_for(self.problem):
            job = solver, self.problem
            solver(self.problem.corner(), 1e-4)
            limit = min([MOST_SECONDS, *(max(PATIENCE * r.seconds, SHORT) for r in best.values())])
            run = loosest(library, partial(self.attempt, limit=limit), gap)
            if library not in best or run.seconds < best[library].seconds:
                best[library] = run
        return best


def loosest(name: str, attempt: Callable[[float], Run], gap: float) -> Run:
    """The fastest run that meets the gap, or else one that ran out of time."""
    runs: dict[int, Run] = {}
    level = 8
    while level not in runs:
        run = runs[level] = attempt(10 ** (-level / 2))
        print(f"{name}, tolerance {10 ** (-level / 2):.0e}: {run}", file=sys.stderr)
        is_too_loose = run.gap is not None and not run.gap <= gap
        level = min(level + 1, 24) if is_too_loose else max(level - 1, 2)
    met = [run for run in runs.values() if run.gap is not None and run.gap <= gap]
    if not met and runs[max(runs)].gap is not None:
        raise SystemExit(f"{name} did not reach the gap at any tolerance")
    return min(met, key=lambda run: run.seconds, default=runs[max(runs)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with als.csv and spam.csv")
    parser.add_argument("--workloads", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--gap", type=float, default=1e-6, help="as a share of the null objective")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    caption = (
        f"CPU seconds on one thread for {POINTS} values of λ, and in brackets the worst gap as a "
        f"share of the constant model's objective. The first four must reach {options.gap:.0e}; "
        f"the target is {TARGET}× the fastest peer. The last two run at their default tolerances."
    )
    columns = ["Workload", "Ours", *LIBRARIES, "Speed-up", "Ours, default", "glmnet, default"]
    table = common.Table(caption, columns)
    for name in options.workloads:
        contest = Contest(name, options.data)
        ours, peers = loosest("ours", contest.ours, options.gap), contest.peers(options.gap)
        rival = min(peers.values(), key=lambda run: run.seconds)
        ratio = common.speedup(rival.seconds, ours.seconds, TARGET)
        table.row(
            "{}, {:,} × {:,}".format(name, *contest.problem.x.shape),
            ours,
            *(peers.get(library, "") for library in LIBRARIES),
            ratio if rival.gap is not None else f"> {ratio}",
            contest.ours(DEFAULT_TOLERANCE),
            contest.glmnet() if contest.problem.group_size == 1 else "",
        )


if __name__ == "__main__":
    main()
