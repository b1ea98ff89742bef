//! The optimum, against Clarabel, the logistic solver and the raw rows.

use std::f64::consts::SQRT_2;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use saturating_splines::Status;
use saturating_splines::gam::{Gam, Scaling};
use saturating_splines::loss::Logistic;

use crate::audit::{check_certificate, check_optimum, spent};
use crate::case::{Case, Form};

fn mixed(seed: u64, n_rows: usize, n_classes: usize) -> Case {
    let mut case = Case::planted(seed, n_rows, 4, n_classes);
    case.weights = (0..n_rows).map(|row| 1.0 + (row % 3) as f64).collect();
    (case.columns[2].form, case.columns[3].penalty) = (Form::Steps, 0.5);
    case
}

#[test]
fn fits_match_clarabel() {
    for (seed, n_classes) in [(0, 2), (1, 3), (2, 4), (3, 5)] {
        let case = mixed(seed, 24, n_classes);
        let gam = case.estimator().tolerance(1e-10).grid([2.0, 40.0, 10.0]);
        for model in gam.path(&case.table(), case.target()).unwrap().models() {
            assert_eq!(model.certificate().status, Status::Converged);
            assert_eq!(check_optimum(&case, &model), Ok(true));
            assert_relative_eq!(spent(&case, &model), model.certificate().tau, max_relative = 1e-8);
        }
    }
}

#[test]
fn two_classes_give_the_logistic_fit_at_root_two_times_the_budget() {
    let case = mixed(4, 300, 2);
    let holes = case.columns[0].x.iter().map(|&x| if x > 0.8 { f64::NAN } else { x * x });
    let table = case.table().numeric_with_missing("holes", holes.collect::<Vec<_>>());
    for (scaling, tau) in
        [(Scaling::Range, 5.0), (Scaling::Quantile, 5.0), (Scaling::Quantile, 60.0)]
    {
        let joint = case.configure(Gam::multiclass()).scaling(scaling).tolerance(1e-10).tau(tau);
        let scalar = case.configure(Gam::new(Logistic)).scaling(scaling).tolerance(1e-10);
        let joint = joint.fit(&table, case.target()).unwrap();
        let scalar = scalar.tau(tau * SQRT_2).fit(&table, case.target()).unwrap();
        let (ours, theirs) = (joint.certificate(), scalar.certificate());
        assert_relative_eq!(ours.loss, theirs.loss, max_relative = 1e-9);
        assert_relative_eq!(ours.lambda, theirs.lambda * SQRT_2, max_relative = 1e-7);
        let (ours, theirs) = (joint.predict(&table).unwrap(), scalar.predict(&table).unwrap());
        assert_abs_diff_eq!(ours.column(1).as_slice(), theirs.as_slice(), epsilon = 1e-6);
    }
}

/// The class counts reach each width of the row loops, and the shapes reach the working set.
#[test]
fn larger_fits_meet_their_tolerance_within_few_rounds() {
    for (n_rows, n_columns, n_classes) in [(400, 6, 3), (200, 5, 7), (150, 4, 18), (40, 60, 4)] {
        let case = Case::planted(5, n_rows, n_columns, n_classes);
        for tolerance in [1e-4, 1e-10] {
            let gam = case.estimator().tolerance(tolerance).tau(120.0);
            let model = gam.fit(&case.table(), case.target()).unwrap();
            let claim = model.certificate();
            assert_eq!(claim.status, Status::Converged);
            assert!(claim.gap <= tolerance * claim.loss && claim.iterations < 60, "{claim:?}");
            check_certificate(&case, &model).unwrap();
        }
    }
}

#[test]
fn a_fit_that_stops_early_is_feasible_and_has_a_true_gap() {
    let case = mixed(6, 30, 4);
    let mut previous = f64::INFINITY;
    for rounds in 0..5 {
        let gam = case.estimator().tau(25.0).tolerance(1e-10).max_iterations(rounds);
        let model = gam.fit(&case.table(), case.target()).unwrap();
        let claim = model.certificate();
        assert_eq!((claim.status, claim.iterations), (Status::IterationLimit, rounds));
        assert!(claim.loss < previous);
        check_certificate(&case, &model).unwrap();
        assert_eq!(check_optimum(&case, &model), Ok(true));
        previous = claim.loss;
    }
    for (gam, status) in [
        (case.estimator().max_knots(5), Status::KnotLimit),
        (case.estimator().tolerance(1e-300), Status::Stalled),
    ] {
        let model = gam.tau(25.0).fit(&case.table(), case.target()).unwrap();
        assert_eq!(model.certificate().status, status);
        assert!(status != Status::KnotLimit || model.n_knots() <= 5);
        check_certificate(&case, &model).unwrap();
    }
}

#[test]
fn a_certified_path_is_near_the_optimum_between_its_points() {
    let (case, epsilon) = (mixed(7, 80, 3), 2.0);
    let path =
        case.estimator().certified_path(&case.table(), case.target(), 40.0, epsilon).unwrap();
    assert!(path.len() < 100);
    for tau in [0.01, 0.7, 3.3, 17.0, 40.0] {
        let gam = case.estimator().tolerance(1e-9).tau(tau);
        let least = gam.fit(&case.table(), case.target()).unwrap().certificate().loss;
        let excess = path.model_at(tau).unwrap().certificate().loss - least;
        assert!((-1e-6..=epsilon).contains(&excess), "{excess} at {tau}");
    }
}
