//! Choosing the budget.

use approx::assert_relative_eq;
use saturating_splines::gam::{Effect, Gam, Model, Shape, Term, geometric_grid};
use saturating_splines::loss::{Logistic, Loss, Squared};
use saturating_splines::nalgebra::DMatrix;
use saturating_splines::{Choice, Split, Validation};

use crate::common::{Mixed, Random, assert_close, assert_refused, line, map, rmse};

/// Also the test for leaks: the fold's model must be the one that never saw the held-out rows.
#[test]
fn a_fold_scores_the_model_of_its_training_rows_alone() {
    let mut data = Mixed::new(150, 1);
    (data.dose[120], data.age[121], data.site[122]) = (1e9, -1e9, Some("moon"));
    let (train, test): (Vec<usize>, Vec<usize>) = ((0..100).collect(), (100..150).collect());
    let gam = Gam::new(Squared).grid([0.0, 2.0, 8.0, 30.0]).tolerance(1e-12);
    let (trained_on, scored) = (data.rows(&train), data.rows(&test));
    let path = gam.path(&trained_on.table(), &trained_on.y).unwrap();
    for validation in [Validation::set(test.clone()), Validation::splits([Split { train, test }])] {
        let model = gam.clone().validation(validation).fit(&data.table(), &data.y).unwrap();
        assert!(!model.is_adaptive());
        assert_eq!(model.tuning().unwrap().points().len(), 4);
        for (point, model) in model.tuning().unwrap().points().iter().zip(path.models()) {
            let error = rmse(&model.predict(&scored.table()).unwrap(), &scored.y);
            assert_relative_eq!(point.score, 0.5 * error * error, max_relative = 1e-6);
        }
    }
}

#[test]
fn the_grid_goes_far_enough_for_a_zigzag() {
    let x = line(401);
    let y = map(&x, |x| ((20.0 * x).fract() - 0.5).abs());
    assert_close(&Gam::new(Squared).fit(&x, &y).unwrap().predict(&x).unwrap(), &y, 0.01);
    assert_close(&Gam::new(Squared).path(&x, &y).unwrap().last().predict(&x).unwrap(), &y, 0.01);
}

#[test]
fn data_without_noise_is_fitted_closely_but_not_interpolated() {
    let x = DMatrix::from_vec(3000, 3, Random::new(9).uniform(9000));
    let y: Vec<f64> = x.row_iter().map(|x| (6.0 * x[0]).sin() + x[1].exp() + x[2] * x[2]).collect();
    let gam = Gam::new(Squared).adaptive(false);
    for model in [gam.fit(&x, &y).unwrap(), gam.path(&x, &y).unwrap().last()] {
        assert!(model.certificate().status.is_converged() && model.n_knots() < 1000, "{model}");
        assert!(rmse(&model.predict(&x).unwrap(), &y) < 1e-3, "{model}");
    }
}

#[test]
fn the_constant_model_can_win_on_noise() {
    let (mut constants, mut errors) = (0, 0.0);
    for seed in 0..10 {
        let mut random = Random::new(seed);
        let x = DMatrix::from_vec(100, 5, random.uniform(500));
        let model = Gam::new(Squared).fit(&x, &random.noisy(100, 1.0, |_| 0.0)).unwrap();
        let points = model.tuning().unwrap().points();
        assert!(points[0].parameter == 0.0 && points.iter().all(|point| point.score < 10.0));
        errors += rmse(&model.predict(&x).unwrap(), &[0.0; 100]) / 10.0;
        constants += usize::from(model.terms().is_empty());
    }
    assert!(constants >= 3 && errors < 0.25, "{constants} constants, mean error {errors}");
}

#[test]
fn the_refit_gives_a_smaller_and_better_model_of_wide_data() {
    let mut random = Random::new(3);
    let x = DMatrix::from_vec(200, 300, random.uniform(60_000));
    let signal = |row| 4.0 * x[(row, 0)].min(0.5) + 4.0 * (x[(row, 1)] - 0.4).abs();
    let (y, truth) = (random.noisy(200, 0.5, signal), (0..200).map(signal).collect::<Vec<_>>());
    let [plain, refitted] =
        [false, true].map(|on| Gam::new(Squared).adaptive(on).fit(&x, &y).unwrap());
    assert!(refitted.is_adaptive() && refitted.selected().len() < plain.selected().len());
    assert!(
        rmse(&refitted.predict(&x).unwrap(), &truth) < rmse(&plain.predict(&x).unwrap(), &truth)
    );
    // Factors shared with the full fit would let the folds score below the noise.
    assert!(refitted.tuning().unwrap().best().score > 0.5 * rmse(&y, &truth).powi(2));
}

#[test]
fn repeated_refits_leave_few_noise_features_at_any_penalty() {
    let mut random = Random::new(8);
    let x = DMatrix::from_vec(300, 400, random.uniform(120_000));
    let y =
        random.noisy(300, 0.3, |row| (6.0 * x[(row, 0)]).sin() + 3.0 * (x[(row, 1)] - 0.5).abs());
    for penalty in [1.0, 1e6] {
        let gam =
            (0..400).fold(Gam::new(Squared), |gam, j| gam.penalty_of(format!("x{j}"), penalty));
        let model = gam.fit(&x, &y).unwrap();
        // A single refit keeps 12.
        assert!(model.selected().starts_with(&["x0", "x1"]) && model.terms().len() <= 8, "{model}");
    }
}

#[test]
fn the_model_is_the_fit_at_the_chosen_budget() {
    let data = Mixed::new(200, 4);
    let gam = Gam::new(Squared).grid(geometric_grid(1.0, 300.0, 20).unwrap());
    let fit = |validation| gam.clone().validation(validation).fit(&data.table(), &data.y).unwrap();
    let sparse = fit(Validation::default().choose(Choice::OneStandardError));
    let tuning = sparse.tuning().unwrap();
    assert_eq!(sparse.certificate().tau, tuning.one_standard_error().parameter);
    assert_eq!(fit(Validation::default()).certificate().tau, tuning.best().parameter);
    let averaged = fit(Validation::hold_out(40, 7));
    assert_eq!(averaged.tuning().unwrap().folds(), 7);
    let direct = gam.clone().tau(averaged.tuning().unwrap().chosen());
    assert_eq!(direct.fit(&data.table(), &data.y).unwrap().terms(), averaged.terms());
}

#[test]
fn impossible_folds_are_refused() {
    let x = line(13);
    let fit = |validation| Gam::new(Squared).validation(validation).fit(&x, &x);
    for folds in [0, 1, 14] {
        assert_refused(fit(Validation::k_fold(folds)), &["`folds`"]);
    }
    assert_refused(fit(Validation::groups(2, [0; 13])), &["number of groups"]);
    assert_refused(fit(Validation::groups(2, 0..12)), &["groups", "length 12"]);
    assert_refused(fit(Validation::hold_out(13, 2)), &["`rows`"]);
    assert_refused(fit(Validation::hold_out(3, usize::MAX)), &["limit"]);
    assert_refused(fit(Validation::set([13])), &["row 13"]);
}

#[test]
fn single_values_that_decide_the_class_become_spikes() {
    let mut random = Random::new(5);
    let mut x = DMatrix::from_vec(3000, 3, map(&random.uniform(9000), |u| (40.0 * u).floor()));
    let everywhere = x.clone();
    x.view_mut((700, 0), (2300, 1)).copy_from_slice(&map(&random.uniform(2300), |u| 40.0 * u));
    let chance = |x: &DMatrix<f64>, row: usize| match x[(row, 0)] % 4.0 {
        0.0 => 1.0,
        2.0 => 0.0,
        _ => x[(row, 1)] / 40.0,
    };
    let draws = random.uniform(3000);
    let classes =
        |x| (0..3000).map(|row| f64::from(draws[row] < chance(x, row))).collect::<Vec<_>>();
    let y = classes(&x);
    let spikes = |model: &Model| match model.term("x0").map(Term::effect) {
        Some(Effect::Curve(curve)) => curve.spikes.clone(),
        _ => Vec::new(),
    };
    let gam = Gam::new(Logistic);
    let model = gam.fit(&x, &y).unwrap();
    let found = spikes(&model);
    let is_right = |&&(at, effect): &&(f64, f64)| at % 4.0 == if effect > 0.0 { 0.0 } else { 2.0 };
    assert!(found.iter().filter(is_right).count() >= 18, "{found:?}");
    // Where nearly every row has a repeated value, spikes would displace the curve.
    assert_eq!(spikes(&gam.fit(&everywhere, &classes(&everywhere)).unwrap()), []);
    let eta = model.predict_link(&x).unwrap();
    let loss: f64 = eta.iter().zip(&y).map(|(&eta, &y)| Logistic.value(eta, y)).sum();
    assert_relative_eq!(loss, model.certificate().loss, max_relative = 1e-9);
    for gam in [gam.clone().tau(50.0), gam.shape_of("x0", Shape::Increasing)] {
        assert_eq!(spikes(&gam.fit(&x, &y).unwrap()), []);
    }
}
