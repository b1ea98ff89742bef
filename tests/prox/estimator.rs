//! The estimator against Clarabel and against optimality conditions recomputed from the rows.

use approx::assert_relative_eq;
use saturating_splines::Status;
use saturating_splines::loss::{Loss, Squared};
use saturating_splines::nalgebra::DVector;
use saturating_splines::prox::{Groups, Linear, Model, Penalty};

use crate::case::{Case, operator};
use crate::data::{Family, penalties, sample};

#[test]
fn every_loss_and_penalty_matches_clarabel() {
    for (seed, family) in (0..).zip(Family::ALL) {
        for (index, penalty) in penalties().into_iter().enumerate() {
            let mut case = Case::new(family, sample(family, 40, 8, seed), penalty);
            case.weights = (0..40).map(|i| f64::from(i % 4)).collect();
            case.offset = (0..40).map(|i| 0.1 * f64::from(i % 3)).collect();
            case.standardize = (index as u64 + seed).is_multiple_of(2);
            if index < 3 {
                case.factors[..3].copy_from_slice(&[2.0, 0.0, 0.5]);
            }
            let linear = case.estimator().tolerance(1e-10).grid([0.2, 0.02]);
            for model in linear.path(&case.table(), case.target()).unwrap().models() {
                let certificate = model.certificate();
                assert_eq!(certificate.status, Status::Converged, "{family:?} {:?}", case.penalty);
                let minimum = case.minimum(certificate.lambda).unwrap();
                assert_relative_eq!(case.objective(&model), minimum, epsilon = 1e-6);
                assert_relative_eq!(certificate.objective, minimum, epsilon = 1e-6);
            }
        }
    }
}

#[test]
fn lambda_max_is_where_the_first_coefficient_enters() {
    for penalty in penalties() {
        if penalty == (Penalty::ElasticNet { l1_ratio: 0.0 }) {
            continue;
        }
        let case = Case::new(Family::Logistic, sample(Family::Logistic, 60, 8, 7), penalty);
        let top = case.estimator().lambda_max(&case.x, &case.y).unwrap();
        let size = |lambda| {
            case.estimator().lambda(lambda).fit(&case.x, &case.y).unwrap().selected().len()
        };
        assert_eq!(size(top), size(1e6), "{:?}", case.penalty);
        assert!(size(0.999 * top) > size(top), "{:?}", case.penalty);
    }
}

/// The gap of an unstandardised fit, from every column and with no screening.
fn plain_gap(case: &Case, model: &Model) -> f64 {
    let (loss, n) = (case.family.loss(), case.y.len() as f64);
    let eta = model.predict_link(&case.table()).unwrap();
    let slopes = DVector::from_fn(eta.len(), |i, _| loss.derivative(eta[i], case.y[i]));
    assert!(slopes.mean().abs() < 1e-9);
    let pull = case.x.tr_mul(&slopes) / -n;
    let penalty = operator(model.certificate().lambda, &case.penalty, &case.factors);
    let dual = penalty.dual(pull.as_slice(), &[]).unwrap();
    let conjugates =
        slopes.iter().zip(&case.y).map(|(s, &y)| loss.conjugate(dual.scale * s, y).unwrap());
    case.objective(model) + conjugates.sum::<f64>() / n + dual.conjugate
}

/// The shapes reach the whole Gram matrix, screening, and working sets too large to factorise.
#[test]
fn paths_on_tall_and_wide_data_have_true_gaps() {
    for (n, p) in [(400, 150), (60, 900)] {
        let groups = Groups::new(p, (0..p).step_by(5).map(|j| j..j + 5)).unwrap();
        let sparse = Penalty::SparseGroup { groups: groups.clone(), l1_ratio: 0.5 };
        let nets = [0.5, 0.01].map(|l1_ratio| Penalty::ElasticNet { l1_ratio });
        for penalty in [Penalty::Lasso, Penalty::Group(groups), sparse].into_iter().chain(nets) {
            for family in [Family::Squared, Family::Logistic] {
                let case = Case {
                    standardize: false,
                    ..Case::new(family, sample(family, n, p, 3), penalty.clone())
                };
                let path = case.estimator().path(&case.table(), &case.y).unwrap();
                let unconverged = path.certificates().iter().find(|c| !c.status.is_converged());
                assert_eq!(unconverged, None, "{penalty} {family:?} {n}");
                for model in path.models().step_by(9) {
                    let (gap, certificate) = (plain_gap(&case, &model), model.certificate());
                    assert!(
                        gap <= 1e-6 * certificate.objective,
                        "{penalty} {family:?} {gap} {certificate:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_group_too_large_for_sweeps_or_a_factor_has_a_true_gap() {
    let halves = Penalty::Group(Groups::new(600, [0..300, 300..600]).unwrap());
    let case = Case {
        standardize: false,
        ..Case::new(Family::Squared, sample(Family::Squared, 30, 600, 5), halves)
    };
    let model = case.estimator().lambda(0.001).fit(&case.table(), &case.y).unwrap();
    assert_eq!(model.selected().len(), 600);
    assert!(plain_gap(&case, &model) <= 1e-6 * model.certificate().objective);
}

/// Tall least squares guesses each column's mean from evenly spaced rows.
#[test]
fn rows_that_mislead_the_guess_at_a_mean_change_nothing() {
    let mut case = Case::new(Family::Squared, sample(Family::Squared, 320, 4, 6), Penalty::Lasso);
    case.weights.iter_mut().step_by(10).for_each(|weight| *weight = 0.0);
    let fit = |case: &Case| {
        case.estimator().lambda(0.05).fit(&case.x, case.target()).unwrap().coefficients()
    };
    let expected = fit(&case);
    for row in (0..320).step_by(10) {
        case.weights[row] = 1e-40;
        (case.x[(row, 0)], case.x[(row, 1)]) = (case.x[(row, 0)] + 1e8, 0.0);
    }
    assert_relative_eq!(fit(&case)[..], expected[..], epsilon = 1e-9);
}

#[test]
fn a_lasso_path_takes_a_few_steps_a_point_however_correlated_the_columns() {
    let (mut x, y) = sample(Family::Squared, 200, 30, 4);
    for j in 1..30 {
        x.set_column(j, &(x.column(j - 1) + x.column(j) * 0.02));
    }
    let path = Linear::new(Squared).tolerance(1e-9).path(&x, &y).unwrap();
    assert!(path.certificates().iter().all(|certificate| certificate.status.is_converged()));
    assert!(
        path.certificates().iter().map(|certificate| certificate.iterations).sum::<usize>() < 400
    );
}

/// A user's loss, with no conjugate and no name.
struct Cosh;

impl Loss for Cosh {
    fn value(&self, eta: f64, y: f64) -> f64 {
        (eta - y).cosh() - 1.0
    }

    fn derivative(&self, eta: f64, y: f64) -> f64 {
        (eta - y).sinh()
    }

    fn curvature(&self, eta: f64, y: f64) -> f64 {
        (eta - y).cosh()
    }
}

#[test]
fn a_loss_without_a_conjugate_still_gets_a_certificate() {
    // By symmetry the optimum has sinh(3 − w) = λ.
    let model =
        Linear::new(Cosh).lambda(0.5).tolerance(1e-12).fit(&[-1.0, 1.0], &[-3.0, 3.0]).unwrap();
    assert_eq!(model.certificate().status, Status::Converged);
    assert_relative_eq!(model.coefficients()[0], 3.0 - 0.5_f64.asinh(), epsilon = 1e-9);
}
