//! The general solver: its answers, its rates and its limits.

use std::assert_matches;

use approx::assert_relative_eq;
use saturating_splines::loss::{Logistic, Poisson, Squared};
use saturating_splines::nalgebra::{DMatrix, DVector};
use saturating_splines::prox::{
    Ball, Bounds, Conjugate, ElasticNet, MeanLoss, Method, Operator, Smooth, Solver,
};
use saturating_splines::{Error, Status};

use crate::case::operator;
use crate::conic::{Affine, Program, constant};
use crate::data::{Family, penalties, sample};

const METHODS: [Method; 4] =
    [Method::Ista, Method::Fista, Method::RestartedFista, Method::BarzilaiBorwein];

/// Checks each method's answer, and each gap on the way, against Clarabel's minimum.
fn check_against_clarabel(operator: &dyn Operator, add_to: impl Fn(&mut Program, &[Affine])) {
    for family in [Family::Squared, Family::Logistic, Family::Poisson] {
        let (x, y) = sample(family, 40, 8, 1);
        let mut program = Program::default();
        let w = program.variables(8);
        program.pay_loss(family, (&x, &y, &[1.0; 40]), |_| constant(0.0), &w);
        add_to(&mut program, &w);
        let minimum = program.minimum().unwrap();
        let mut smooth: Box<dyn Smooth> = match family {
            Family::Squared => Box::new(MeanLoss::new(Squared, &x, &y).unwrap()),
            Family::Logistic => Box::new(MeanLoss::new(Logistic, &x, &y).unwrap()),
            _ => Box::new(MeanLoss::new(Poisson, &x, &y).unwrap()),
        };
        for method in METHODS {
            let solution =
                Solver::new().method(method).minimize_watched(&mut *smooth, operator, |now| {
                    assert!(now.gap.is_none_or(|gap| now.objective - gap <= minimum + 1e-6));
                    None
                });
            let solution = solution.unwrap();
            assert_eq!(solution.status, Status::Converged, "{family:?} {method:?}");
            assert_relative_eq!(solution.optimality.objective, minimum, epsilon = 1e-6);
        }
    }
}

#[test]
fn every_method_and_penalty_matches_clarabel() {
    for penalty in penalties() {
        check_against_clarabel(&*operator(0.1, &penalty, &[1.0; 8]), |program, w| {
            program.pay_penalty(0.1, &penalty, &[1.0; 8], w);
        });
    }
}

#[test]
fn every_method_and_constraint_matches_clarabel() {
    let within = |program: &mut Program, w: &[Affine], lower: &Affine, upper: &Affine| {
        for w in w {
            program.at_most(lower, w);
            program.at_most(w, upper);
        }
    };
    check_against_clarabel(&Ball::l1(1.0), |program, w| {
        let size = w.iter().fold(constant(0.0), |sum, w| sum.plus(1.0, &program.abs(w)));
        program.at_most(&size, &constant(1.0));
    });
    check_against_clarabel(&Ball::l2(0.5), |program, w| {
        let size = program.norm(w);
        program.at_most(&size, &constant(0.5));
    });
    check_against_clarabel(&Ball::linf(0.3), |p, w| within(p, w, &constant(-0.3), &constant(0.3)));
    check_against_clarabel(&Bounds::new([0.0; 8], [f64::INFINITY; 8]), |program, w| {
        w.iter().for_each(|w| program.at_most(&constant(0.0), w));
    });
    check_against_clarabel(&Conjugate(Ball::l1(0.2)), |program, w| {
        let largest = program.variables(1).remove(0);
        within(program, w, &largest.times(-1.0), &largest);
        program.pay(0.2, &largest);
    });
}

/// Differences of neighbours: the kind of problem on which first-order methods are slowest.
fn chain() -> (DMatrix<f64>, Vec<f64>) {
    let x = DMatrix::from_fn(201, 200, |i, j| f64::from(i == j) - f64::from(i == j + 1));
    (x, (0..201).map(|i| f64::from(i == 0)).collect())
}

/// Theorems 3.1 and 4.4 of Beck and Teboulle (2009). Halving the step costs a factor of 2.
#[test]
fn ista_and_fista_keep_their_textbook_rates() {
    let (x, y) = chain();
    let lipschitz = (x.transpose() * &x / 201.0).symmetric_eigenvalues().max();
    let (mut loss, lasso) = (MeanLoss::new(Squared, &x, &y).unwrap(), ElasticNet::lasso(1e-8));
    let best = Solver::new().tolerance(1e-10).minimize(&mut loss, &lasso).unwrap();
    assert_eq!(best.status, Status::Converged);
    let reach = lipschitz * DVector::from_vec(best.point).norm_squared();
    let mut keeps = |solver: Solver, bound: &dyn Fn(f64) -> f64| {
        let mut kept = true;
        let watched = solver.max_iterations(1000).minimize_watched(&mut loss, &lasso, |now| {
            kept &= now.objective - best.optimality.objective <= bound(now.iterations as f64);
            None
        });
        assert_eq!(watched.unwrap().status, Status::IterationLimit);
        kept
    };
    let (slow, fast) = (|k: f64| reach / (2.0 * k), |k: f64| 2.0 * reach / (k + 1.0).powi(2));
    let [ista, fista] = [Method::Ista, Method::Fista].map(|method| Solver::new().method(method));
    assert!(keeps(ista.clone().fixed_step(1.0 / lipschitz), &slow));
    assert!(keeps(fista.clone().fixed_step(1.0 / lipschitz), &fast));
    assert!(keeps(ista.clone(), &|k| 2.0 * slow(k)));
    assert!(keeps(fista, &|k| 2.0 * fast(k)));
    assert!(!keeps(ista.fixed_step(1.0 / lipschitz), &fast), "the problem is too easy to tell");
}

#[test]
fn units_change_neither_the_answer_nor_much_the_work() {
    let (mut x, y) = sample(Family::Squared, 30, 6, 2);
    x.set_column(5, &-x.column(0));
    for weights in [[1.0; 6], [1.0, 0.0, 1.0, 1.0, 1.0, 1.0]] {
        let solve = |x_unit: f64, y_unit: f64| {
            let (x, y) = (&x * x_unit, Vec::from_iter(y.iter().map(|y| y * y_unit)));
            let lasso = ElasticNet::lasso(0.1 * x_unit * y_unit).weights(weights);
            let solution = Solver::new()
                .minimize(&mut MeanLoss::new(Squared, &x, &y).unwrap(), &lasso)
                .unwrap();
            assert!(solution.status.is_converged() && solution.optimality.iterations < 150);
            assert_eq!(solution.optimality.gap.is_some(), weights[1] > 0.0);
            solution.optimality.objective / (y_unit * y_unit)
        };
        for (x_unit, y_unit) in [(1e-4, 1.0), (1e4, 1.0), (1e-20, 1e9), (1e20, 1e-9)] {
            assert_relative_eq!(solve(x_unit, y_unit), solve(1.0, 1.0), max_relative = 1e-7);
        }
    }
}

/// Σ w − ln w, which is infinite at the origin and has no Lipschitz gradient.
struct Barrier;

impl Smooth for Barrier {
    fn dimension(&self) -> usize {
        2
    }

    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.iter_mut().zip(point).for_each(|(g, w)| *g = 1.0 - 1.0 / w);
        point.iter().map(|&w| if w > 0.0 { w - w.ln() } else { f64::INFINITY }).sum()
    }
}

#[test]
fn the_search_stays_within_the_domain() {
    let lasso = ElasticNet::lasso(3.0);
    for method in METHODS {
        let solver = Solver::new().method(method).start([50.0, 0.01]);
        let point = solver.minimize(&mut Barrier, &lasso).unwrap().point;
        assert_relative_eq!(point[..], [0.25; 2], epsilon = 1e-5);
    }
    let from_origin = Solver::new().minimize(&mut Barrier, &lasso);
    assert_matches!(from_origin, Err(Error::InvalidParameter { name: "start", .. }));
}

#[test]
fn an_early_stop_says_why_and_a_warm_start_ends_at_once() {
    let (x, y) = sample(Family::Squared, 30, 6, 2);
    let (mut loss, lasso) = (MeanLoss::new(Squared, &x, &y).unwrap(), ElasticNet::lasso(0.1));
    let limited = Solver::new().max_iterations(3).minimize(&mut loss, &lasso).unwrap();
    assert_eq!((limited.status, limited.optimality.iterations), (Status::IterationLimit, 3));
    let cancelled = Solver::new().minimize_watched(&mut loss, &lasso, |_| Some(Status::Cancelled));
    assert_eq!(cancelled.unwrap().status, Status::Cancelled);
    let none = ElasticNet::lasso(0.0);
    let exact = Solver::new().tolerance(1e-300).minimize(&mut loss, &none).unwrap();
    assert!(exact.status == Status::Stalled && exact.optimality.residual < 1e-14);
    let warm = Solver::new().start(exact.point).minimize(&mut loss, &none).unwrap();
    assert_eq!((warm.status, warm.optimality.iterations), (Status::Converged, 1));
}

#[test]
fn bad_settings_are_refused_by_name() {
    let (x, y) = sample(Family::Squared, 30, 6, 2);
    let mut loss = MeanLoss::new(Squared, &x, &y).unwrap();
    for (solver, cause) in [
        (Solver::new().tolerance(f64::NAN), "tolerance"),
        (Solver::new().max_iterations(0), "max_iterations"),
        (Solver::new().fixed_step(0.0), "fixed_step"),
        (Solver::new().fixed_step(1e3), "fixed_step"),
        (Solver::new().fixed_step(0.1).method(Method::BarzilaiBorwein), "fixed step"),
        (Solver::new().start([0.0]), "starting point"),
        (Solver::new().start([f64::NAN; 6]), "starting point"),
    ] {
        let error = solver.minimize(&mut loss, &ElasticNet::lasso(0.1)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_matches!(MeanLoss::new(Logistic, &x, &y), Err(Error::InvalidValue { row: 0, .. }));
}
