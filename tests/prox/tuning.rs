//! Choosing λ.

use std::ops::ControlFlow;

use approx::assert_relative_eq;
use saturating_splines::loss::{Logistic, Squared};
use saturating_splines::prox::{Linear, Penalty};
use saturating_splines::{Choice, Status, Validation};

use crate::data::{Family, sample};

#[test]
fn tuning_finds_the_real_features_among_many() {
    let (x, y) = sample(Family::Squared, 150, 1000, 1);
    let validation = Validation::default().choose(Choice::OneStandardError);
    let model = Linear::new(Squared).validation(validation).fit(&x, &y).unwrap();
    assert_eq!(model.selected()[..3], ["x0", "x1", "x2"]);
    assert!(model.selected().len() < 15);
    let tuning = model.tuning().unwrap();
    assert_eq!((tuning.points()[0].size, tuning.chosen()), (0.0, model.certificate().lambda));
    assert!(tuning.points().last().unwrap().score > tuning.best().score);
}

#[test]
fn a_score_is_that_of_a_fit_which_never_saw_the_held_out_rows() {
    let (x, y) = sample(Family::Squared, 40, 6, 2);
    let linear = Linear::new(Squared).grid([0.05, 0.5]);
    let tuned = linear.clone().validation(Validation::set(30..40)).fit(&x, &y).unwrap();
    let path = linear.path(&x.rows(0, 30), &y[..30]).unwrap();
    for (point, model) in tuned.tuning().unwrap().points().iter().zip(path.models()) {
        let predictions = model.predict(&x.rows(30, 10)).unwrap();
        let squares: f64 = predictions.iter().zip(&y[30..]).map(|(eta, y)| (eta - y).powi(2)).sum();
        assert_relative_eq!(point.score, squares / 20.0, max_relative = 1e-12);
    }
}

#[test]
fn the_grid_goes_far_enough_for_exact_data_ridge_and_uneven_units() {
    let (mut x, _) = sample(Family::Squared, 60, 4, 3);
    let y: Vec<f64> = x.row_iter().map(|row| row[0] - row[1]).collect();
    x.column_mut(0).scale_mut(1e6);
    let ridge = Linear::new(Squared).penalty(Penalty::ElasticNet { l1_ratio: 0.0 });
    for linear in [Linear::new(Squared), Linear::new(Squared).standardize(false), ridge] {
        let model = linear.fit(&x, &y).unwrap();
        assert_relative_eq!(model.predict(&x).unwrap()[..], y[..], epsilon = 1e-4);
    }
}

#[test]
fn a_choice_between_grid_points_is_fitted_exactly() {
    let (x, y) = sample(Family::Logistic, 120, 10, 4);
    let linear = Linear::new(Logistic).tolerance(1e-12);
    let tuned = linear.clone().validation(Validation::hold_out(30, 4)).fit(&x, &y).unwrap();
    let direct = linear.lambda(tuned.tuning().unwrap().chosen()).fit(&x, &y).unwrap();
    assert_relative_eq!(tuned.coefficients()[..], direct.coefficients()[..], epsilon = 1e-8);
}

#[test]
fn cancelled_work_returns_the_best_so_far() {
    let (x, y) = sample(Family::Squared, 100, 10, 5);
    let stop = |step| if step < 15 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let linear = Linear::new(Squared).progress(move |progress| stop(progress.step));
    let model = linear.fit(&x, &y).unwrap();
    assert_eq!(model.certificate().status, Status::Cancelled);
    assert!(!model.selected().is_empty() && model.tuning().unwrap().points().len() <= 15);
    let statuses: Vec<_> =
        linear.path(&x, &y).unwrap().certificates().iter().map(|c| c.status).collect();
    assert_eq!(statuses, [vec![Status::Converged; 15], vec![Status::Cancelled]].concat());
}

#[cfg(feature = "parallel")]
#[test]
fn threads_do_not_change_a_bit() {
    let (mut x, y) = sample(Family::Logistic, 80, 20, 6);
    x.set_column(19, &x.column(0).clone_owned());
    let [one, two, seven] = [1, 2, 7].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Linear::new(Logistic).fit(&x, &y).unwrap())
    });
    assert!(one == two && one == seven);
}
