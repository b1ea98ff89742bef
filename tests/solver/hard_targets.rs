//! Targets that are shifted, constant, separable, wild, or at odds with a shape.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use saturating_splines::cgm::{Basis, Certificate, Scaling, Settings, Shape, Tails};
use saturating_splines::gam::Gam;
use saturating_splines::loss::PseudoHuber;

use crate::support::audit::{audit, solve_all, solved};
use crate::support::case::{Case, Kind, even, knots, map, plain};
use crate::support::random::Random;

#[test]
fn scaling_or_shifting_the_target_keeps_the_knots() {
    let (x, y) = (even(50), Random::new(1).vector(50, Random::normal));
    let knots = |unit: f64, shift: f64| {
        let case = plain(Kind::Squared, &[&x], &map(&y, |y| unit * y + shift));
        let mut solver = case.solver(Settings::default()).unwrap();
        assert!(solver.solve(40.0 * unit).unwrap().status.is_converged());
        knots(&solver)
    };
    assert!(knots(1.0, 0.0)[0].1.len() > 2);
    for (unit, shift) in [(1e-9, 0.0), (1e9, 0.0), (1.0, 1e9)] {
        assert_eq!(knots(unit, shift), knots(1.0, 0.0));
    }
}

#[test]
fn a_constant_target_gives_a_constant_even_if_that_is_infinite() {
    let constants = [
        (Kind::Squared, 0.1),
        (Kind::PseudoHuber(1.0), -3.0),
        (Kind::Gamma, 2.0),
        (Kind::Logistic, 1.0),
        (Kind::Poisson, 0.0),
        (Kind::Tweedie(1.5), 0.0),
    ];
    for (kind, y) in constants {
        let solver = solved(&plain(kind, &[&even(10)], &[y; 10]), 5.0);
        assert_eq!(knots(&solver), []);
        assert_abs_diff_eq!(
            kind.loss().link().inverse(solver.predictions()[0]),
            y,
            epsilon = 1e-15
        );
        assert!(solver.tau_scale().is_normal());
    }
}

#[test]
fn separated_classes_converge_quickly_for_any_budget() {
    let x: Vec<f64> = (0..20).map(f64::from).collect();
    let case = plain(Kind::Logistic, &[&x], &map(&x, |x| f64::from(x > 9.0)));
    let taus = [1.0, 1e2, 1e3, 1e4, 1e6, 1e8];
    let cold = taus.map(|tau| solve_all(&case, &[tau], 1e-4)[0]);
    for Certificate { tau, loss, iterations, .. } in
        solve_all(&case, &taus, 1e-4).iter().chain(&cold).map(|fit| fit.certificate)
    {
        assert!(iterations < 60 && (tau < 1e4 || loss < 1e-8), "{tau} {loss} {iterations}");
    }
}

#[test]
fn a_score_of_800_with_the_wrong_label_costs_800() {
    let mut case = plain(Kind::Logistic, &[], &[0.0, 1.0, 1.0, 0.0]);
    // The other rows balance at an intercept of 0, where each costs ln 2.
    case.offset = Some(vec![800.0, 0.0, 0.0, -800.0]);
    let loss = solve_all(&case, &[0.0], 1e-4)[0].certificate.loss;
    assert_relative_eq!(loss, 800.0 + 2.0 * 2_f64.ln(), max_relative = 1e-12);
}

#[test]
fn a_rare_class_gets_its_log_odds() {
    let y: Vec<f64> = (0..1000).map(|row| f64::from(row < 3)).collect();
    let solution = solved(&plain(Kind::Logistic, &[&even(1000)], &y), 0.0).solution().unwrap();
    assert_relative_eq!(solution.intercept, (3.0_f64 / 997.0).ln(), max_relative = 1e-12);
}

#[test]
fn pseudo_huber_falls_at_each_round_from_far_away() {
    let x = even(50);
    let case = plain(Kind::PseudoHuber(1e-4), &[&x], &map(&x, |x| (6.0 * x).sin()));
    let (mut solver, mut losses) = (case.solver(Settings::default()).unwrap(), Vec::new());
    let mut watch = |now: &Certificate| {
        losses.push(now.loss);
        None
    };
    let certificate = solver.solve_watched(20.0, &mut watch).unwrap();
    assert!(certificate.status.is_converged() && certificate.iterations < 200, "{certificate:?}");
    audit(&case, &solver, certificate, 1e-4).unwrap();
    assert!(losses.is_sorted_by(|a, b| a * (1.0 + 1e-12) >= *b), "{losses:?}");
}

#[test]
fn a_step_to_the_mirror_image_is_no_progress() {
    // The first Newton step overshoots, and this budget stops it at an equal loss.
    let case = plain(Kind::PseudoHuber(0.3), &[&[0.0, 1.0]], &[1.0, 0.0]);
    assert_abs_diff_eq!(solved(&case, 4.0).predictions(), &[1.0, 0.0][..], epsilon = 1e-6);
}

#[test]
fn default_pseudo_huber_ignores_one_wild_target() {
    let x = even(200);
    // The second curve is zero for over half of the rows.
    for curve in [|x: f64| (6.0 * x).sin(), |x: f64| (x - 0.6).max(0.0)] {
        let mut y = map(&x, curve);
        for wild in [999_999_999.0, 9.97e36] {
            y[77] = wild;
            let model = Gam::new(PseudoHuber::default()).fit(&x, &y).unwrap();
            assert!(model.certificate().status.is_converged());
            assert_abs_diff_eq!(model.predict(&x).unwrap()[..], map(&x, curve)[..], epsilon = 0.05);
        }
    }
}

#[test]
fn the_size_of_a_wild_target_does_not_change_a_robust_fit() {
    let (x, noise) = (even(100), Random::new(2).vector(100, Random::normal));
    let free = Basis { degree: 2, tails: Tails::Free, shape: Shape::Any };
    let increasing = Basis { shape: Shape::Increasing, ..Basis::default() };
    for (basis, bounds) in [(increasing, None), (increasing, Some([10.0, 80.0])), (free, None)] {
        let predict = |wild: f64| {
            let mut y: Vec<f64> =
                x.iter().zip(&noise).map(|(x, noise)| 100.0 * x * x + noise).collect();
            y[40] = wild;
            let case = plain(Kind::PseudoHuber(1.0), &[&x], &y).with(basis, Scaling::Quantile);
            solved(&Case { bounds, ..case }, 300.0).predictions().to_vec()
        };
        let expected = predict(1e6);
        for wild in [1e15, 9.97e36, 1e300] {
            assert_abs_diff_eq!(predict(wild)[..], expected[..], epsilon = 1e-3);
        }
    }
}

#[test]
fn an_increasing_fit_never_falls_even_when_stopped_early() {
    let (x, increasing) = (even(50), Basis { shape: Shape::Increasing, ..Basis::default() });
    let case = |y: &[f64]| plain(Kind::Squared, &[&x], y).with(increasing, Scaling::Range);
    let wavy = case(&map(&x, |x| x + 0.3 * (25.0 * x).sin()));
    for max_iterations in [1, 2, 3, 5, 1000] {
        let mut solver = wavy.solver(Settings { max_iterations, ..Settings::default() }).unwrap();
        let certificate = solver.solve(100.0).unwrap();
        audit(&wavy, &solver, certificate, 1e-4).unwrap();
        assert!(solver.predictions().is_sorted_by(|a, b| *a <= b + 1e-15));
        assert!(certificate.loss < 0.7 * solver.null_loss());
    }
    assert_eq!(knots(&solved(&case(&map(&x, |x| -x)), 100.0)), []);
}
