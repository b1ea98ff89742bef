//! Kinds of input that break regression libraries.

use std::assert_matches;
use std::ops::ControlFlow;
use std::time::Duration;

use approx::assert_relative_eq;
use saturating_splines::loss::{Logistic, Poisson, PseudoHuber, Squared};
use saturating_splines::nalgebra::{DMatrix, DVector};
use saturating_splines::prox::{Groups, Linear, Model, Penalty};
use saturating_splines::{Error, Status, Table, Target};

use crate::case::Case;
use crate::data::{Family, penalties, sample};

#[track_caller]
fn converged(linear: Linear, x: &DMatrix<f64>, y: &[f64]) -> Model {
    let model = linear.fit(x, y).unwrap();
    assert_eq!(model.certificate().status, Status::Converged, "{:?}", model.certificate());
    model
}

fn lasso(lambda: f64) -> Linear {
    Linear::new(Squared).lambda(lambda)
}

#[test]
fn the_objective_divides_by_the_number_of_rows() {
    for copies in [1, 2] {
        let x = DMatrix::from_vec(2 * copies, 1, [-1.0, 1.0].repeat(copies));
        let y = [-3.0, 3.0].repeat(copies);
        assert_relative_eq!(converged(lasso(1.0), &x, &y).coefficients()[0], 2.0, epsilon = 1e-9);
        let net = lasso(1.0).penalty(Penalty::ElasticNet { l1_ratio: 0.5 });
        assert_relative_eq!(converged(net, &x, &y).coefficients()[0], 2.5 / 1.5, epsilon = 1e-9);
    }
}

#[test]
fn opposite_and_unevenly_scaled_columns_reach_the_certificate() {
    let (mut x, y) = sample(Family::Squared, 40, 6, 1);
    x.set_column(5, &-x.column(0));
    x.column_mut(1).scale_mut(1e-4);
    x.column_mut(2).scale_mut(1e4);
    let groups = Groups::new(6, [0..3, 3..6]).unwrap();
    for penalty in [Penalty::Lasso, Penalty::ElasticNet { l1_ratio: 0.5 }, Penalty::Group(groups)] {
        for (standardize, lambda) in [(true, 0.1), (false, 0.1), (false, 1e-5)] {
            let case = Case {
                standardize,
                ..Case::new(Family::Squared, (x.clone(), y.clone()), penalty.clone())
            };
            let model = converged(case.estimator().lambda(lambda), &x, &y);
            assert_relative_eq!(
                case.objective(&model),
                case.minimum(lambda).unwrap(),
                max_relative = 1e-5
            );
        }
    }
}

#[test]
fn unpenalised_fits_are_least_squares_and_ridge() {
    let (x, y) = sample(Family::Squared, 30, 5, 2);
    let centred = x.map_with_location(|_, j, value| value - x.column(j).mean());
    let ridge = |lambda: f64| {
        let gram = centred.tr_mul(&centred) / 30.0 + DMatrix::identity(5, 5) * lambda;
        gram.lu().solve(&(centred.tr_mul(&DVector::from_column_slice(&y)) / 30.0)).unwrap()
    };
    let all_free = (0..5).fold(lasso(9.0), |linear, j| linear.penalty_factor(format!("x{j}"), 0.0));
    let pure_ridge = lasso(0.7).penalty(Penalty::ElasticNet { l1_ratio: 0.0 }).standardize(false);
    for (linear, expected) in
        [(lasso(0.0), ridge(0.0)), (all_free, ridge(0.0)), (pure_ridge, ridge(0.7))]
    {
        for shift in [0.0, 100.0, 1e9] {
            let y: Vec<f64> = y.iter().map(|y| y + shift).collect();
            let slopes = converged(linear.clone().tolerance(1e-14), &x, &y).coefficients();
            assert_relative_eq!(slopes[..], expected.as_slice(), epsilon = 1e-9 + 1e-15 * shift);
        }
    }
}

#[test]
fn units_and_origins_do_not_change_predictions() {
    let (x, y) = sample(Family::Squared, 30, 40, 3);
    let x = x.map(|x| (x * 64.0).round());
    let expected = converged(lasso(0.1), &x, &y).predict(&x).unwrap();
    for (x_unit, origin, y_unit) in [(1e-200, 0.0, 1.0), (1e200, 0.0, 1e9), (1.0, 1.7e12, 1e-9)] {
        let (x, y) = (x.map(|x| x * x_unit + origin), Vec::from_iter(y.iter().map(|y| y * y_unit)));
        let predictions = converged(lasso(0.1 * y_unit), &x, &y).predict(&x).unwrap();
        let predictions: Vec<f64> = predictions.iter().map(|eta| eta / y_unit).collect();
        assert_relative_eq!(predictions[..], expected[..], epsilon = 1e-4);
    }
    let overflow = lasso(0.1).fit(&[-1e308, 1e308], &[0.0, 1.0]);
    assert_matches!(overflow, Err(Error::Overflow { what }) if what.contains("x0"));
}

#[test]
fn constant_columns_never_enter_even_in_a_group() {
    let (mut x, y) = sample(Family::Squared, 30, 8, 4);
    x.column_mut(3).fill(0.0);
    x.set_column(6, &DVector::from_fn(30, |i, _| if i == 0 { 0.1 + 0.2 } else { 0.3 }));
    for (penalty, lambda) in penalties().into_iter().zip([0.01, 0.0].into_iter().cycle()) {
        let slopes = converged(lasso(lambda).penalty(penalty), &x, &y).coefficients();
        assert!(slopes[0] > 1.0 && slopes[3] == 0.0 && slopes[6] == 0.0);
    }
}

#[test]
fn rank_can_run_out() {
    let (x, y) = sample(Family::Squared, 6, 300, 5);
    for lambda in [1e-7, 0.0] {
        let model = converged(lasso(lambda), &x, &y);
        assert_relative_eq!(model.predict(&x).unwrap()[..], y[..], epsilon = 1e-5);
        assert!(lambda == 0.0 || model.selected().len() == 5);
    }
}

#[test]
fn separable_classes_give_a_finite_model() {
    let x = DMatrix::from_fn(20, 1, |i, _| i as f64);
    let y: Vec<f64> = (0..20).map(|i| f64::from(i > 9)).collect();
    for lambda in [1e-8, 0.0] {
        let model = converged(Linear::new(Logistic).lambda(lambda), &x, &y);
        assert_relative_eq!(model.predict(&x).unwrap()[..], y[..], epsilon = 1e-4);
    }
}

#[test]
fn tiny_and_constant_data_give_a_constant() {
    let intercept = |linear: Linear, x: &DMatrix<f64>, y: &[f64]| {
        let model = converged(linear, x, y);
        assert!(model.selected().is_empty());
        model.predict(x).unwrap()[0]
    };
    let (x, _) = sample(Family::Squared, 12, 3, 6);
    assert_eq!(intercept(Linear::new(Squared), &x, &[0.1; 12]), 0.1);
    assert_relative_eq!(intercept(Linear::new(Poisson), &x, &[3.0; 12]), 3.0, epsilon = 1e-12);
    assert!(intercept(Linear::new(Poisson), &x, &[0.0; 12]) < 1e-15);
    assert_eq!(intercept(Linear::new(Squared), &x.rows(0, 1).into(), &[4.0]), 4.0);
    assert_eq!(intercept(Linear::new(Squared), &DMatrix::zeros(2, 0), &[1.0, 2.0]), 1.5);
    assert_matches!(lasso(1.0).fit(&DMatrix::zeros(0, 2), &[]), Err(Error::NoRows));
}

#[test]
fn one_wild_target_does_not_move_a_robust_fit() {
    let (x, mut y) = sample(Family::Squared, 300, 10, 7);
    let fixed = Linear::new(PseudoHuber::new(1.0));
    let grid = [0.3, 0.1, 1e-2, 1e-3, 1e-4, 1e-5];
    for wild in [999_999_999.0, -1e15, 1e20, f64::from(f32::MAX), -1e300] {
        y[17] = wild;
        let model = converged(Linear::new(PseudoHuber::default()), &x, &y);
        assert_relative_eq!(model.coefficients()[..3], [2.0, -1.5, 1.0], epsilon = 0.25);

        // Far beyond δ a row pulls with the same force wherever it is.
        for penalty in [Penalty::Lasso, Penalty::Group(Groups::new(10, [0..3, 3..6]).unwrap())] {
            let linear = fixed.clone().penalty(penalty).grid(grid);
            let mut tame = y.clone();
            tame[17] = 1e4_f64.copysign(wild);
            let expected = linear.clone().tolerance(1e-10).path(&x, &tame).unwrap();
            for (model, expected) in linear.path(&x, &y).unwrap().models().zip(expected.models()) {
                assert!(model.certificate().status.is_converged(), "{wild:e} {model}");
                let [found, expected] = [model, expected].map(|model| model.predict(&x).unwrap());
                assert_relative_eq!(found[..], expected[..], epsilon = 1e-2);
            }
        }
    }
}

#[test]
fn a_robust_fit_converges_from_residuals_far_beyond_delta() {
    let (x, y) = sample(Family::Squared, 300, 10, 7);
    let nearly_absolute = Linear::new(PseudoHuber::new(1e-4)).lambda(1e-7);
    assert_relative_eq!(converged(nearly_absolute, &x, &y).coefficients()[0], 2.0, epsilon = 0.25);
}

#[test]
fn weights_count_rows() {
    let (mut x, mut y) = sample(Family::Poisson, 20, 4, 8);
    let weights: Vec<f64> = (0..20).map(|i| f64::from(i % 3)).collect();
    let rows: Vec<usize> = (0..20).flat_map(|i| vec![i; i % 3]).collect();
    let linear = Linear::new(Poisson).tolerance(1e-12);
    let repeated =
        linear.path(&x.select_rows(&rows), &Vec::from_iter(rows.iter().map(|&i| y[i]))).unwrap();
    (x[(0, 0)], y[0]) = (1e300, 1e300);
    let weighted = linear.path(&x, Target::new(&y).weights(&weights)).unwrap();
    assert_relative_eq!(weighted.lambda_max(), repeated.lambda_max(), max_relative = 1e-12);
    for (a, b) in weighted.models().zip(repeated.models()) {
        assert_relative_eq!(a.coefficients()[..], b.coefficients()[..], epsilon = 1e-7);
    }
}

#[test]
fn a_fit_that_is_cut_short_says_why_and_has_a_true_gap() {
    let case = Case::new(Family::Logistic, sample(Family::Logistic, 50, 60, 9), Penalty::Lasso);
    let (linear, minimum) = (case.estimator().lambda(0.01), case.minimum(0.01).unwrap());
    for (linear, status) in [
        (linear.clone().max_iterations(1), Status::IterationLimit),
        (linear.clone().max_iterations(3), Status::IterationLimit),
        (linear.clone().time_limit(Duration::ZERO), Status::TimeLimit),
        (linear.clone().progress(|_| ControlFlow::Break(())), Status::Cancelled),
        (linear.tolerance(1e-300), Status::Stalled),
    ] {
        let model = linear.fit(&case.x, &case.y).unwrap();
        let certificate = model.certificate();
        let is_exact = status == Status::Stalled && certificate.gap == 0.0;
        assert_eq!(certificate.status, if is_exact { Status::Converged } else { status });
        assert!(case.objective(&model) - certificate.gap <= minimum + 1e-7);
        assert!(model.to_string().contains(&certificate.status.to_string()));
    }
}

#[test]
fn bad_input_is_refused_by_name() {
    let (mut x, y) = sample(Family::Squared, 10, 4, 10);
    let groups = |n| Penalty::Group(Groups::new(n, [[0, 1]]).unwrap());
    for (linear, cause) in [
        (lasso(f64::NAN), "lambda"),
        (lasso(1.0).grid([1.0, -1.0]), "lambda"),
        (lasso(1.0).grid([]), "grid"),
        (lasso(1.0).tolerance(0.0), "tolerance"),
        (lasso(1.0).max_iterations(0), "max_iterations"),
        (lasso(1.0).penalty(Penalty::ElasticNet { l1_ratio: 2.0 }), "l1_ratio"),
        (lasso(1.0).penalty_factor("x1", f64::INFINITY), "penalty_factor"),
        (lasso(1.0).penalty_factor("age", 1.0), "`age`"),
        (lasso(1.0).penalty(groups(3)), "for 3 features"),
        (lasso(1.0).penalty(groups(4)).penalty_factor("x1", 0.0), "penalty factor"),
        (Linear::new(Poisson), "the target"),
    ] {
        let error = linear.fit(&x, &y).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    for bad in [f64::NAN, f64::INFINITY] {
        x[(7, 2)] = bad;
        let error = Linear::new(Squared).fit(&x, &y).unwrap_err();
        assert_matches!(error, Error::InvalidValue { what, row: 7, .. } if what == "column `x2`");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let too_large = |result| matches!(result, Err(Error::TooLarge { .. }));
    assert!(too_large(lasso(0.0).fit(&DMatrix::zeros(2, 5000), &[0.0, 1.0])));
    let ids = Table::new().categorical("id", (0..30_000).map(|id| id.to_string()));
    assert!(too_large(lasso(1.0).fit(&ids, &vec![0.0; 30_000])));
    // These fit in memory once, but not once for each fold.
    let zips = Table::new().categorical("zip", (0..30_000).map(|id| (id % 5000).to_string()));
    assert!(too_large(Linear::new(Squared).fit(&zips, &vec![0.0; 30_000])));
    assert!(too_large(lasso(1.0).grid(std::iter::repeat(1.0)).fit(&[0.0], &[0.0])));
    assert!(too_large(lasso(1.0).grid(vec![1.0; 200_000]).fit(&[0.0], &[0.0])));
}
