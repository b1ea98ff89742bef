//! Targets that are tiny, constant, shifted, rare, labelled or wild.

use approx::assert_relative_eq;
use saturating_splines::gam::Gam;
use saturating_splines::loss::{Gamma, Logistic, Poisson, PseudoHuber, Squared, Tweedie};
use saturating_splines::{Table, Target, Validation};

use crate::common::{Random, assert_close, assert_refused, line, map};

#[test]
fn tiny_tables_give_a_constant_or_an_error() {
    let gam = Gam::new(Squared);
    assert_eq!(gam.fit(&[3.0], &[7.0]).unwrap().predict(&[9.0]).unwrap(), [7.0]);
    assert_eq!(gam.fit(&[0.0, 1.0], &[0.0, 1.0]).unwrap().predict(&[9.0]).unwrap(), [0.5]);
    assert_relative_eq!(gam.fit(&Table::new(), &[1.0, 2.0, 6.0]).unwrap().intercept(), 3.0);
    assert_refused(gam.fit(&[0.0; 0], &[0.0; 0]), &["no rows"]);
    assert_refused(gam.fit(&[0.0; 3], &[0.0; 2]), &["target", "length 2"]);
}

#[test]
fn tuning_is_blind_to_the_scale_and_level_of_the_target() {
    let x = line(100);
    let y = Random::new(1).noisy(100, 0.05, |row| x[row].min(0.5));
    let gam = Gam::new(Squared).tolerance(1e-8);
    let expected = gam.fit(&x, &y).unwrap();
    for (scale, shift) in [(1e9, 0.0), (1e-9, 0.0), (1.0, 1e9)] {
        let model = gam.fit(&x, &map(&y, |y| y * scale + shift)).unwrap();
        assert_eq!(model.terms()[0].knots(), expected.terms()[0].knots());
        let tau = model.certificate().tau / scale;
        assert_relative_eq!(tau, expected.certificate().tau, max_relative = 1e-5);
    }
}

#[test]
fn a_target_that_is_constant_everywhere_or_in_one_fold_is_tuned() {
    let (x, mut y) = (line(50), [0.1; 50]);
    for gam in [Gam::new(Squared), Gam::new(PseudoHuber::default()), Gam::new(Gamma)] {
        let model = gam.fit(&x, &y).unwrap();
        assert!(model.terms().is_empty());
        assert_relative_eq!(model.predict_row(&[0.5]).unwrap(), 0.1, max_relative = 1e-9);
        assert!(gam.path(&x, &y).unwrap().certificates().iter().all(|c| c.tau.is_finite()));
    }
    y = [0.0; 50];
    y[20] = 1.0;
    for gam in [Gam::new(Squared), Gam::new(Poisson), Gam::new(Tweedie::new(1.5))] {
        let model = gam.fit(&x, &y).unwrap();
        assert!(model.tuning().unwrap().points().iter().all(|point| point.score < f64::MAX));
        assert!(model.predict(&x).unwrap().iter().all(|mean| (-0.5..1.01).contains(mean)));
    }
}

#[test]
fn separable_classes_are_tuned_to_a_finite_model() {
    let x: Vec<f64> = (0..20).map(f64::from).collect();
    let y = map(&x, |x| f64::from(x > 9.0));
    let model = Gam::new(Logistic).fit(&x, &y).unwrap();
    assert_eq!(map(&model.predict(&x).unwrap(), f64::round), y);
}

#[test]
fn a_rare_class_is_fitted_stratified_or_refused() {
    let rare = |n: usize, count: usize| (0..n).map(|i| f64::from(i < count)).collect::<Vec<_>>();
    let constant = Gam::new(Logistic).tau(0.0).fit(&line(1000), &rare(1000, 3)).unwrap();
    assert_relative_eq!(constant.intercept(), (3.0_f64 / 997.0).ln(), max_relative = 1e-9);
    let gam = Gam::new(Logistic).validation(Validation::k_fold(10));
    assert_eq!(gam.fit(&line(40), &rare(40, 2)).unwrap().tuning().unwrap().folds(), 10);
    assert_refused(gam.fit(&line(40), &rare(40, 1)), &["class `1`", "too rare"]);
    assert_refused(gam.fit(&line(40), &rare(40, 0)), &["expected two, found 1"]);
}

#[test]
fn the_positive_class_depends_on_the_labels_alone() {
    let gam = Gam::new(Logistic).tau(20.0);
    for (cut, reversed) in [(0.3, false), (0.7, false), (0.3, true), (0.7, true)] {
        let x = map(&line(100), |x| if reversed { 1.0 - x } else { x });
        let labels = Target::labels(x.iter().map(|&x| if x > cut { "yes" } else { "no" }));
        let model = gam.fit(&x, &labels).unwrap();
        assert_eq!(model.classes(), ["no", "yes"]);
        assert!(model.predict_row(&[1.0]).unwrap() > 0.8);
        let flipped = gam.fit(&x, labels.positive_class("no")).unwrap();
        assert!(flipped.predict_row(&[1.0]).unwrap() < 0.2);
    }
    assert_refused(gam.fit(&line(3), Target::labels(["a", "b", "c"])), &["found 3", "`c`"]);
    assert_refused(gam.fit(&line(3), &[0.0, 1.0, 2.0]), &["0 or 1", "row 2"]);
    assert_refused(gam.fit(&line(2), Target::labels(["a", "b"]).positive_class("z")), &["`z`"]);
}

#[test]
fn a_robust_fit_ignores_one_wild_target() {
    let x = line(200);
    let curve = map(&x, |x| (6.0 * x).sin());
    for (noise, tolerance) in [(0.0, 0.02), (0.1, 0.05)] {
        let mut y = Random::new(2).noisy(200, noise, |row| curve[row]);
        y[77] = 999_999_999.0;
        let model = Gam::new(PseudoHuber::default()).fit(&x, &y).unwrap();
        assert_close(&model.predict(&x).unwrap(), &curve, tolerance);
    }
}

#[test]
fn a_robust_fit_copes_with_most_targets_tied() {
    let x = line(200);
    let curve = map(&x, |x| 5.0 * (x - 0.6).max(0.0));
    let mut y = curve.clone();
    y[30] = 999_999_999.0;
    let model = Gam::new(PseudoHuber::default()).fit(&x, &y).unwrap();
    assert_close(&model.predict(&x).unwrap(), &curve, 0.02);
}
