//! Many rows, where the solver scans by cells and steers by an estimated Hessian.

use saturating_splines::cgm::{Basis, Settings};

use crate::support::audit::solve_all;
use crate::support::case::{Case, Kind, LOSSES, bases};
use crate::support::random::{Data, Random};

/// Any mixture of terms up to a degree. One column is sometimes a copy of another.
fn tall_case(seed: u64, highest_degree: usize) -> Case {
    let mut random = Random::new(seed);
    let mut terms: Vec<_> =
        bases().into_iter().filter(|basis| basis.degree <= highest_degree).map(Some).collect();
    terms.extend([None, Some(Basis::default())].repeat(4));
    let terms: Vec<_> = (0..1 + random.below(4)).map(|_| random.pick(&terms)).collect();
    let (data, kind) = (random.pick(&[Data::Noisy, Data::Wild]), random.pick(&LOSSES));
    let n_rows = random.pick(&[7_000, 21_000, 35_000]);
    let mut case = random.case_of_size(data, kind, &terms, false, (n_rows, false));
    if random.chance(0.3) {
        case.inputs.push(case.inputs[0].clone());
    }
    case
}

fn solve_up_and_down(case: &Case, tolerance: f64) {
    let scale = case.solver(Settings::default()).unwrap().tau_scale();
    let fits = solve_all(case, &[scale, 8.0 * scale, scale], tolerance);
    let [first, last] = [fits[0], fits[2]];
    assert!(first.lower_bound(tolerance) <= last.certificate.loss, "{fits:?} for {case}");
    assert!(last.lower_bound(tolerance) <= first.certificate.loss, "{fits:?} for {case}");
}

#[test]
fn tall_fits_pass_the_audit() {
    (0..12).for_each(|seed| solve_up_and_down(&tall_case(seed, 1), 1e-4));
}

#[test]
fn tall_fits_reach_a_tolerance_of_1e_10() {
    let (mut random, terms) = (Random::new(1), [Some(Basis::default()); 3]);
    for kind in [Kind::Squared, Kind::Logistic] {
        solve_up_and_down(
            &random.case_of_size(Data::Noisy, kind, &terms, false, (21_000, false)),
            1e-10,
        );
    }
}

#[test]
fn tall_fits_keep_their_bounds() {
    let (mut random, terms) = (Random::new(2), [Some(Basis::default())]);
    for kind in [Kind::Squared, Kind::Poisson] {
        solve_up_and_down(
            &random.case_of_size(Data::Noisy, kind, &terms, true, (21_000, false)),
            1e-4,
        );
    }
}

#[test]
#[ignore = "takes minutes"]
fn many_tall_fits_pass_the_audit() {
    let has_failed = |&seed: &u64| {
        let case = tall_case(seed, if seed.is_multiple_of(10) { 3 } else { 1 });
        std::panic::catch_unwind(|| solve_up_and_down(&case, 1e-4)).is_err()
    };
    assert_eq!((100..200).filter(has_failed).collect::<Vec<_>>(), [0; 0]);
}

#[cfg(feature = "parallel")]
#[test]
fn the_number_of_threads_changes_no_bit() {
    // Both are large enough to be shared out: the one by rows, the other by features.
    let mut random = Random::new(3);
    let terms: Vec<_> = bases()
        .into_iter()
        .filter(|basis| basis.tails == Basis::default().tails)
        .map(Some)
        .collect();
    let wide =
        random.case_of_size(Data::Noisy, Kind::Poisson, &terms.repeat(40), false, (400, false));
    let tall =
        random.case_of_size(Data::Noisy, Kind::Logistic, &terms[..6], false, (70_000, false));
    for case in [wide, tall] {
        let [one, two, seven] = [1, 2, 7].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let mut solver = case.solver(Settings::default()).unwrap();
                (solver.solve(2.0 * solver.tau_scale()).unwrap(), solver.solution().unwrap())
            })
        });
        assert!(one == two && one == seven && !one.1.terms.is_empty());
    }
}
