//! Features with ties, absurd units and extreme values.

use std::assert_matches;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use saturating_splines::Error;
use saturating_splines::cgm::{Basis, Column, Feature, Scaling, Settings, Shape, Tails};
use saturating_splines::gam::Gam;
use saturating_splines::loss::Squared;

use crate::support::audit::{solve_all, solved};
use crate::support::case::{Kind, SCALINGS, bases, even, knots, map, plain, value};
use crate::support::random::Random;

#[test]
fn tied_rows_share_their_prediction() {
    let case = plain(Kind::Squared, &[&[0.0, 0.0, 0.0, 0.0, 1.0]], &[0.0, 0.0, 0.0, 4.0, 5.0]);
    assert_abs_diff_eq!(
        solved(&case, 4.0).predictions(),
        &[1.4, 1.4, 1.4, 1.4, 3.4][..],
        epsilon = 1e-12
    );
}

#[test]
fn signed_zeros_and_adjacent_floats_are_one_value() {
    for (scaling, [a, b]) in
        SCALINGS.into_iter().flat_map(|s| [(s, [-0.0, 0.0]), (s, [0.3, 0.1 + 0.2])])
    {
        let case = plain(Kind::Squared, &[&[a, b, 1.0]], &[0.0, 2.0, 5.0]);
        let mut solver = case.with(Basis::default(), scaling).solver(Settings::default()).unwrap();
        assert!(solver.solve(1e20).unwrap().status.is_converged());
        assert_eq!(knots(&solver), [(0, vec![a, 1.0])]);
        assert_abs_diff_eq!(solver.predictions(), &[1.0, 1.0, 5.0][..], epsilon = 1e-12);
    }
}

#[test]
fn offsets_and_units_of_a_feature_change_no_prediction() {
    let mut random = Random::new(1);
    let x = random.vector(40, |random| (1e6 * random.normal().exp()).round());
    let y = random.vector(40, Random::normal);
    for (basis, scaling) in bases().into_iter().flat_map(|basis| SCALINGS.map(|s| (basis, s))) {
        let predict = |x: &[f64]| {
            let case = plain(Kind::Squared, &[x], &y).with(basis, scaling);
            let mut solver =
                case.solver(Settings { tolerance: 1e-9, ..Settings::default() }).unwrap();
            solver.solve(5.0).unwrap();
            let solution = solver.solution().unwrap();
            let sum = |x| solution.terms.iter().map(|term| value(&term.function, x)).sum::<f64>();
            map(x, |x| solution.intercept + sum(x))
        };
        let expected = predict(&x);
        for (unit, shift) in [(1.0, 1.7e12), (1e-30, 0.0), (1e30, 0.0)] {
            let found = predict(&map(&x, |x| unit * x + shift));
            assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-5);
        }
    }
}

#[test]
fn ranges_that_rounding_would_ruin_are_refused() {
    let feature =
        |x: &[f64], basis| Feature::spline(Column::new(x)?, basis, Scaling::Quantile, None);
    let overflowing = feature(&[f64::MIN, 0.0, f64::MAX], Basis::default());
    assert_matches!(overflowing, Err(Error::Overflow { .. }));
    let growing = Basis { degree: 2, tails: Tails::Free, shape: Shape::Any };
    let extreme = feature(&[even(20), vec![1e8]].concat(), growing);
    assert_matches!(extreme, Err(Error::Unsupported { .. }));
}

const EXTREMES: [f64; 4] = [1e8, 1e15, -1e15, 3e38];

#[test]
fn default_settings_find_a_bend_beside_one_extreme_value() {
    for extreme in EXTREMES {
        let x = [even(200), vec![extreme]].concat();
        let model = Gam::new(Squared).fit(&x, &map(&x, |x| x.clamp(0.0, 0.5))).unwrap();
        assert!(model.certificate().status.is_converged());
        for x in even(11) {
            assert_abs_diff_eq!(model.predict_row(&[x]).unwrap(), x.min(0.5), epsilon = 0.01);
        }
    }
}

#[test]
fn the_gap_is_true_beside_one_extreme_value() {
    let mut random = Random::new(2);
    for basis in bases().into_iter().filter(|basis| basis.tails == Tails::Flat && basis.degree < 2)
    {
        for (extreme, scaling) in EXTREMES.into_iter().flat_map(|x| SCALINGS.map(|s| (x, s))) {
            let x = [random.vector(40, Random::uniform), vec![extreme]].concat();
            let y: Vec<f64> = x.iter().map(|x| x.clamp(0.0, 0.5) + 0.2 * random.normal()).collect();
            let case = plain(Kind::Squared, &[&x], &y).with(basis, scaling);
            solve_all(&case, &[0.3, 3.0, 30.0, 300.0], 1e-8);
        }
    }
}

#[test]
fn a_constant_column_changes_nothing() {
    let x = even(50);
    let y = map(&x, |x| x.min(0.5));
    let alone = solved(&plain(Kind::Squared, &[&x], &y), 1.0);
    for constant in [vec![7.0; 50], map(&x, |x| if x < 0.4 { 0.3 } else { 0.1 + 0.2 })] {
        let case = plain(Kind::Squared, &[&x, &constant], &y);
        let mut solver = case.solver(Settings { tolerance: 1e-10, ..Settings::default() }).unwrap();
        solver.solve(1.0).unwrap();
        assert_eq!(solver.solution().unwrap(), alone.solution().unwrap());
    }
}

#[test]
fn tiny_data_has_the_obvious_fit() {
    let two_rows = plain(Kind::Squared, &[&[0.0, 1.0]], &[0.0, 1.0]);
    assert_abs_diff_eq!(solved(&two_rows, 1.0).predictions(), &[0.25, 0.75][..], epsilon = 1e-14);
    assert_abs_diff_eq!(solved(&two_rows, 2.0).predictions(), &[0.0, 1.0][..], epsilon = 1e-14);
    assert_eq!(solved(&plain(Kind::Squared, &[&[3.0]], &[4.0]), 1.0).predictions(), [4.0]);
    assert_eq!(solved(&plain(Kind::Squared, &[], &[1.0, 2.0]), 1.0).predictions(), [1.5; 2]);
    let no_rows = plain(Kind::Squared, &[&[]], &[]).solver(Settings::default());
    assert_matches!(no_rows, Err(Error::NoRows));
}

#[test]
fn numbers_that_are_not_finite_are_refused_by_name() {
    let good = plain(Kind::Squared, &[&[0.0, 1.0, 2.0]], &[0.0, 1.0, 1.0]);
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let spoilt = vec![1.0, bad, 1.0];
        let [mut target, mut offset] = [good.clone(), good.clone()];
        (target.y, offset.offset) = (spoilt.clone(), Some(spoilt.clone()));
        let column = Column::new(&[0.0, 1.0, 2.0]).unwrap();
        let errors = [
            (Column::new(&spoilt).err(), "feature"),
            (
                Feature::spline(column, Basis::default(), Scaling::Range, Some(&spoilt)).err(),
                "weights",
            ),
            (target.solver(Settings::default()).err(), "target"),
            (offset.solver(Settings::default()).err(), "offset"),
            (good.solver(Settings { tolerance: bad, ..Settings::default() }).err(), "tolerance"),
            (solved(&good, 1.0).solve(bad).err(), "tau"),
            (good.inputs[0].feature(None).unwrap().with_penalty(bad).err(), "penalty"),
        ];
        for (error, name) in errors {
            assert!(error.unwrap().to_string().contains(name), "{name}");
        }
    }
}

#[test]
fn flat_tails_stay_exactly_flat_far_outside() {
    let x = even(50);
    for degree in 0..=3 {
        let case = plain(Kind::Squared, &[&x], &map(&x, |x| (5.0 * x).sin()));
        let case = case.with(Basis { degree, ..Basis::default() }, Scaling::Quantile);
        let mut solver = case.solver(Settings::default()).unwrap();
        solver.solve(5.0).unwrap();
        let (function, knots) =
            (&solver.solution().unwrap().terms[0].function, &knots(&solver)[0].1);
        let right = value(function, knots[knots.len() - 1]);
        assert_eq!([1e15, f64::MAX].map(|x| value(function, x)), [right; 2]);
        assert_eq!(value(function, f64::MIN), value(function, -1.0));
        assert_relative_eq!(value(function, -1.0), value(function, knots[0].next_down()));
    }
}
