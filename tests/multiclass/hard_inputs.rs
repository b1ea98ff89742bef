//! Inputs of the kinds that break regression libraries.

use std::assert_matches;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use saturating_splines::gam::{Gam, Scaling};
use saturating_splines::{Error, Status, Table, Target};

use crate::audit::check_certificate;
use crate::case::{Case, Column, Form};

fn single(x: Vec<f64>, classes: Vec<usize>) -> Case {
    Case { weights: vec![1.0; x.len()], columns: vec![Column::new(0, Form::Segments, x)], classes }
}

#[test]
fn a_rare_class_gets_its_share_and_one_too_rare_for_the_folds_is_named() {
    let x: Vec<f64> = (0..1000).map(f64::from).collect();
    let labels = |n_rare| {
        Target::labels(
            (0..1000).map(move |row| if row < n_rare { "rare" } else { ["a", "b"][row % 2] }),
        )
    };
    let constant = Gam::multiclass().tau(0.0).fit(&x, labels(1)).unwrap();
    let shares = constant.predict(&[5.0]).unwrap();
    assert_relative_eq!(shares.as_slice(), [0.499, 0.5, 0.001].as_slice(), max_relative = 1e-12);
    let error = Gam::multiclass().fit(&x, labels(1)).unwrap_err();
    assert!(matches!(error, Error::InvalidFold { .. }) && error.to_string().contains("`rare`"));
    let tuned = Gam::multiclass().fit(&x, labels(3)).unwrap();
    assert!(tuned.certificate().status.is_converged());
    assert_relative_eq!(tuned.predict(&x).unwrap().column(2).sum(), 3.0, max_relative = 1e-9);
}

#[test]
fn a_class_of_almost_no_weight_keeps_its_digits() {
    let mut case = Case::planted(0, 100, 3, 4);
    case.weights = case.classes.iter().map(|&class| if class == 0 { 1e-12 } else { 1.0 }).collect();
    let model = case.estimator().tau(20.0).fit(&case.table(), case.target()).unwrap();
    assert_eq!(model.certificate().status, Status::Converged);
    check_certificate(&case, &model).unwrap();
}

#[test]
fn one_class_or_a_measurement_is_no_target() {
    let x: Vec<f64> = (0..2000).map(f64::from).collect();
    assert_matches!(Gam::multiclass().fit(&x, &[1.0; 2000]), Err(Error::Classes { .. }));
    assert_matches!(Gam::multiclass().fit(&x, &x), Err(Error::TooLarge { .. }));
}

#[test]
fn without_a_feature_that_varies_the_model_is_constant() {
    let y = [0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.0];
    let constants = Table::new().numeric("x", vec![3.0; 8]).categorical("k", ["k"; 8]);
    for (table, n_inputs) in [(Table::new(), 0), (constants, 2)] {
        let model = Gam::multiclass().fit(&table, &y).unwrap();
        let mut shares = [0.0; 3];
        model.predict_row(&[0.0; 2][..n_inputs], &mut shares).unwrap();
        assert_abs_diff_eq!(shares.as_slice(), [0.25, 0.25, 0.5].as_slice(), epsilon = 1e-14);
    }
}

#[test]
fn a_slack_budget_ends_at_the_frequencies_of_each_value() {
    let x = [0.0; 4].into_iter().chain([1.0; 4]).chain([5.0; 4]).collect();
    let case = single(x, vec![0, 0, 1, 2, 0, 1, 1, 2, 0, 1, 2, 2]);
    let model = case.estimator().tau(1e18).fit(&case.table(), case.target()).unwrap();
    assert_eq!(model.certificate().status, Status::SlackBudget);
    let probabilities = model.predict(&[0.0, 1.0, 5.0]).unwrap();
    assert_abs_diff_eq!(probabilities.diagonal().as_slice(), [0.5; 3].as_slice(), epsilon = 1e-9);
}

#[test]
fn separated_classes_end_quickly_and_finite() {
    let case = single((0..30).map(f64::from).collect(), (0..30).map(|row| row / 10).collect());
    for tau in [1e2, 1e4, 1e8, 1e300] {
        let model = case.estimator().tau(tau).fit(&case.table(), case.target()).unwrap();
        let claim = model.certificate();
        assert!(claim.status.is_converged() && claim.iterations < 100, "{claim:?}");
        assert!(tau < 1e4 || claim.loss < 1e-8);
        assert_eq!(model.predict_class(&[9.0, 10.0, 19.0, 20.0]).unwrap(), ["0", "1", "1", "2"]);
    }
}

#[test]
fn nearly_coincident_values_never_raise_the_loss() {
    let case = single(vec![0.0, 0.5, 0.5 + 1e-9, 0.5 + 2e-9, 1.0, 0.2], vec![0, 1, 2, 0, 1, 2]);
    let path = case.estimator().grid([1.0, 1e4, 1e10]).path(&case.table(), case.target()).unwrap();
    assert!(path.certificates().is_sorted_by(|a, b| a.loss > b.loss));
    path.models().for_each(|model| check_certificate(&case, &model).unwrap());
}

#[test]
fn units_offsets_and_copies_of_a_column_change_no_prediction() {
    let mut case = Case::planted(1, 120, 3, 3);
    case.columns[0].x.iter_mut().for_each(|x| *x = (*x * 1e3).round());
    let predict = |case: &Case| {
        let model =
            Gam::multiclass().tau(30.0).tolerance(1e-10).fit(&case.table(), case.target()).unwrap();
        assert_eq!(model.certificate().status, Status::Converged);
        model.predict(&case.table()).unwrap()
    };
    let expected = predict(&case);
    for (scale, shift) in [(1e-30, 0.0), (1e30, 0.0), (-1.0, 1.7e12)] {
        let mut changed = case.clone();
        changed.columns[0].x.iter_mut().for_each(|x| *x = *x * scale + shift);
        assert_abs_diff_eq!(predict(&changed).as_slice(), expected.as_slice(), epsilon = 1e-6);
        changed.columns.push(Column::new(3, Form::Segments, case.columns[0].x.clone()));
        assert_abs_diff_eq!(predict(&changed).as_slice(), expected.as_slice(), epsilon = 1e-6);
    }
}

#[test]
fn one_extreme_value_does_not_hide_the_bends() {
    let mut case = Case::planted(2, 200, 1, 3);
    let fit = |case: &Case| {
        let gam = Gam::multiclass().scaling(Scaling::Quantile).tau(20.0);
        *gam.fit(&case.table(), case.target()).unwrap().certificate()
    };
    let clean = fit(&case).loss;
    for extreme in [1e8, -1e15, 1e15, 3e38] {
        case.columns[0].x[7] = extreme;
        let claim = fit(&case);
        assert!(claim.status.is_converged(), "{extreme:e}: {claim:?}");
        assert_relative_eq!(claim.loss, clean, max_relative = 0.05);
    }
}
