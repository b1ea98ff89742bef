//! Fits against Clarabel's. Each is also audited: feasible, with its gap recomputed.

use saturating_splines::cgm::{Basis, Settings, Tails};

use crate::support::audit::solve_all;
use crate::support::case::{Case, Kind, LOSSES, SCALINGS, bases};
use crate::support::conic::compare;
use crate::support::random::{Data, Random};

/// Solves each case for a tight and a loose budget. Clarabel may give up on a few.
fn assert_all_match(cases: Vec<Case>, tolerance: f64) {
    let mut n_solved = 0;
    for case in &cases {
        let scale = case.solver(Settings::default()).unwrap().tau_scale();
        for fit in solve_all(case, &[0.4 * scale, 3.0 * scale], tolerance) {
            let verdict = compare(case, &fit, tolerance);
            n_solved += usize::from(verdict.unwrap_or_else(|fault| panic!("{fault} for {case}")));
        }
    }
    assert!(
        n_solved * 10 >= 2 * cases.len() * 8,
        "Clarabel solved {n_solved} of 2 × {}",
        cases.len()
    );
}

/// One problem for each loss and each of `bases`, alone or beside a plain term.
fn cases(seed: u64, bases: impl Iterator<Item = Basis>, is_bounded: bool) -> Vec<Case> {
    let (mut random, mut cases) = (Random::new(seed), Vec::new());
    for basis in bases {
        for kind in LOSSES {
            let terms = [Some(basis), Some(Basis::default())];
            let n_terms = if is_bounded { 1 } else { 1 + random.below(2) };
            cases.push(random.case(Data::Noisy, kind, &terms[..n_terms], is_bounded));
        }
    }
    cases
}

#[test]
fn additive_models_match_for_every_loss_and_scaling_at_a_tolerance_of_1e_10() {
    let (mut random, mut cases) = (Random::new(1), Vec::new());
    let terms = [Some(Basis::default()), Some(Basis::default()), None, Some(Basis::default())];
    for kind in LOSSES {
        for scaling in SCALINGS.repeat(3) {
            let mut case = random.case(Data::Noisy, kind, &terms, false);
            case.inputs.iter_mut().for_each(|input| input.scaling = scaling);
            cases.push(case);
        }
    }
    assert!(cases.iter().any(|case| case.weights.is_some() && case.offset.is_some()));
    assert_all_match(cases, 1e-10);
}

#[test]
fn degrees_0_and_1_match_with_every_tail_and_shape() {
    assert_all_match(cases(2, bases().into_iter().filter(|basis| basis.degree < 2), false), 1e-10);
}

#[test]
fn bounded_fits_match_with_every_shape() {
    let is_flat = |b: &Basis| b.degree < 2 && matches!(b.tails, Tails::Flat | Tails::Level);
    assert_all_match(cases(3, bases().into_iter().filter(is_flat), true), 1e-10);
}

#[test]
fn degrees_2_and_3_are_no_worse_than_a_fine_grid_with_every_tail() {
    assert_all_match(cases(4, bases().into_iter().filter(|basis| basis.degree > 1), false), 1e-7);
}

#[test]
fn random_mixtures_of_terms_match() {
    let mut random = Random::new(5);
    assert_all_match((0..40).map(|_| random.mixture(Data::Noisy)).collect(), 1e-7);
}

#[test]
fn the_comparison_notices_a_slightly_different_problem() {
    let mut case =
        Random::new(6).case(Data::Noisy, Kind::Squared, &[Some(Basis::default())], false);
    let fit = solve_all(&case, &[2.0], 1e-10)[0];
    let penalty = case.inputs[0].penalty;
    for (factor, fault) in [(0.99, "Clarabel is lower"), (1.01, "Clarabel is higher")] {
        case.inputs[0].penalty = factor * penalty;
        assert!(compare(&case, &fit, 1e-10).unwrap_err().starts_with(fault));
    }
}
