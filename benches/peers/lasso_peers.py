"""Paths by scikit-learn, celer and skglm, each through its solver with the least overhead."""

from collections.abc import Callable
from functools import partial

import celer
import numpy as np
from skglm import datafits, penalties, solvers
from skglm.utils.data import grp_converter
from skglm.utils.jit_compilation import compiled_clone
from sklearn.linear_model import LogisticRegression, lasso_path

from lasso_problems import Problem
from workloads import Array

Solver = Callable[[Problem, float], Array]

# For solvers with no free intercept: a constant column this large makes its penalty negligible.
CONSTANT = 1e3


def zero_intercepts(columns: Array) -> Array:
    return np.column_stack([np.zeros(columns.shape[1]), columns.T])


def sklearn_lasso(problem: Problem, tol: float) -> Array:
    x, y = problem.x, problem.y
    gram, xy = (x.T @ x, y @ x) if len(x) > x.shape[1] else (False, None)
    options = {"precompute": gram, "Xy": xy, "copy_X": False, "check_input": False}
    path = lasso_path(x, y, alphas=problem.lambdas, tol=tol, max_iter=10**6, **options)
    return zero_intercepts(path[1])


def sklearn_logistic(solver: str, problem: Problem, tol: float) -> Array:
    model = LogisticRegression(l1_ratio=1, solver=solver, tol=tol, max_iter=10**5, warm_start=True)
    model.set_params(intercept_scaling=CONSTANT, random_state=0)
    x, path = np.ascontiguousarray(problem.x), []
    for penalty in problem.lambdas:
        model.set_params(C=1 / (penalty * len(x))).fit(x, problem.y)
        path.append(np.r_[model.intercept_, model.coef_[0]])
    return np.array(path)


def celer_squared(problem: Problem, tol: float) -> Array:
    size = problem.group_size
    kind, groups = ("grouplasso", size) if size > 1 else ("lasso", None)
    options = {"alphas": problem.lambdas, "tol": tol, "groups": groups, "max_iter": 100}
    return zero_intercepts(celer.celer_path(problem.x, problem.y, kind, prune=1, **options)[1])


def celer_logistic(newton: bool, problem: Problem, tol: float) -> Array:
    rows = len(problem.y)
    x = np.asfortranarray(np.column_stack([np.full(rows, CONSTANT), problem.x]))
    options = {"alphas": rows * problem.lambdas, "tol": tol, "use_PN": newton, "max_iter": 100}
    path: Array = celer.celer_path(x, 2 * problem.y - 1, "logreg", prune=1, **options)[1].T
    path[:, 0] *= CONSTANT
    return path


def skglm_path(problem: Problem, tol: float) -> Array:
    x, y, columns = problem.x, problem.y, problem.x.shape[1]
    datafit, penalty = datafits.Quadratic(), penalties.L1(1.0)
    solver = solvers.AndersonCD(tol=tol, fit_intercept=False)
    if problem.logistic:
        datafit, solver, y = datafits.Logistic(), solvers.ProxNewton(tol=tol), 2 * y - 1
    elif problem.group_size > 1:
        indices, starts = grp_converter(problem.group_size, columns)
        datafit, solver = datafits.QuadraticGroup(starts, indices), solvers.GroupBCD(tol=tol)
        penalty = penalties.WeightedGroupL2(1.0, np.ones(len(starts) - 1), starts, indices)
    datafit, penalty = compiled_clone(datafit), compiled_clone(penalty)
    w, eta, path = np.zeros(columns + problem.logistic), np.zeros(len(y)), []
    for penalty.alpha in problem.lambdas:
        # The solvers keep `eta` up to date in place.
        w = solver.solve(x, y, datafit, penalty, w, eta, run_checks=False)[0]
        path.append(np.r_[w[columns] if problem.logistic else 0, w[:columns]])
    return np.array(path)


def solvers_for(problem: Problem) -> list[tuple[str, Solver]]:
    """Each library's ways to solve the problem, the likely fastest first. scikit-learn has no group
    lasso."""
    if problem.logistic:
        return [
            ("skglm", skglm_path),
            *(("celer", partial(celer_logistic, newton)) for newton in (True, False)),
            *(("scikit-learn", partial(sklearn_logistic, name)) for name in ("liblinear", "saga")),
        ]
    found: list[tuple[str, Solver]] = [("celer", celer_squared), ("skglm", skglm_path)]
    if problem.group_size == 1:
        is_tall = len(problem.y) > problem.x.shape[1]
        found.insert(0 if is_tall else 2, ("scikit-learn", sklearn_lasso))
    return found
