//! Degenerate problems and extreme budgets.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use saturating_splines::Status;
use saturating_splines::cgm::{Basis, Scaling, Settings, Shape, Tails};

use crate::support::audit::{audit, solve_all, solved};
use crate::support::case::{Case, Kind, LOSSES, SCALINGS, even, knots, map, plain};
use crate::support::conic::compare;
use crate::support::random::{Data, Random};

fn noise(random: &mut Random, n_columns: usize, n_rows: usize) -> Vec<Vec<f64>> {
    (0..n_columns).map(|_| random.vector(n_rows, Random::uniform)).collect()
}

fn squared(columns: &[Vec<f64>], y: &[f64]) -> Case {
    plain(Kind::Squared, &Vec::from_iter(columns.iter().map(Vec::as_slice)), y)
}

fn assert_matches_clarabel(case: &Case, taus: &[f64]) {
    for fit in solve_all(case, taus, 1e-10) {
        assert_eq!(compare(case, &fit, 1e-10), Ok(true), "{fit:?} for {case}");
    }
}

#[test]
fn nearly_coincident_knots_never_raise_the_loss() {
    let (x, y) = ([0.0, 0.5, 0.5 + 1e-9, 0.5 + 2e-9, 1.0], [0.0, 0.0, 3.0, -3.0, 1.0]);
    for scaling in SCALINGS {
        let case = plain(Kind::Squared, &[&x], &y).with(Basis::default(), scaling);
        let fits = solve_all(&case, &[0.0, 1.0, 1e4, 1e10], 1e-4);
        assert!(fits.is_sorted_by(|a, b| a.certificate.loss >= b.certificate.loss), "{fits:?}");
    }
}

#[test]
fn exact_ties_between_pivots_end_at_the_optimum() {
    let (x, y) = (map(&even(8), |x| (7.0 * x).round()), [0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 1.0]);
    let case = plain(Kind::Squared, &[&x], &y);
    let taus: Vec<f64> = (0..=100).map(|step| 0.5 * f64::from(step)).collect();
    assert_matches_clarabel(&case, &taus);
    taus.iter().for_each(|&tau| assert_matches_clarabel(&case, &[tau]));
}

#[test]
fn no_budget_gives_the_mean_both_cold_and_warm() {
    let case = plain(Kind::Squared, &[&even(5)], &[1.0, 5.0, 2.0, 0.0, 7.0]);
    for mut solver in [solved(&case, 0.0), solved(&case, 50.0)] {
        assert_eq!(solver.solve(0.0).unwrap().status, Status::Converged);
        let solution = solver.solution().unwrap();
        assert_eq!(solution.terms, []);
        assert_relative_eq!(solution.intercept, 3.0, max_relative = 1e-14);
    }
}

#[test]
fn copies_of_a_column_leave_the_optimal_loss_unchanged() {
    let x = Random::new(1).vector(40, Random::uniform);
    let y = map(&x, |x| (9.0 * x).sin());
    let copies = [x.clone(), x.clone(), map(&x, |x| 1.0 - x), map(&x, |x| 3.0 * x + 7.0)];
    for tails in [Tails::Flat, Tails::Free] {
        let basis = Basis { tails, ..Basis::default() };
        let losses = |columns| {
            let case = squared(columns, &y).with(basis, Scaling::Quantile);
            map(&[1.0, 10.0, 40.0], |tau| solve_all(&case, &[tau], 1e-10)[0].certificate.loss)
        };
        assert_relative_eq!(losses(&copies)[..], losses(&copies[..1])[..], max_relative = 1e-9);
    }
}

#[test]
fn every_dummy_of_a_factor_and_sums_of_columns_match_clarabel() {
    let mut random = Random::new(2);
    let [factor, a, b] = [4, 3, 5].map(|end| random.vector(40, |random| random.below(end) as f64));
    let mut columns: Vec<_> =
        (0..4).map(|level| map(&factor, |x| f64::from(x == f64::from(level)))).collect();
    columns.extend([a.iter().zip(&b).map(|(a, b)| a + b).collect(), a, b, factor]);
    let y = random.vector(40, Random::normal);
    for tails in [Tails::Flat, Tails::Free] {
        let case = squared(&columns, &y).with(Basis { tails, ..Basis::default() }, Scaling::Range);
        assert_matches_clarabel(&case, &[0.5, 4.0, 30.0, 300.0]);
    }
}

#[test]
fn free_powers_may_outnumber_the_rows() {
    let mut random = Random::new(3);
    let (columns, y) = (noise(&mut random, 30, 12), random.vector(12, Random::normal));
    for degree in 1..=3 {
        let basis = Basis { degree, tails: Tails::Free, shape: Shape::Any };
        let solver = solved(&squared(&columns, &y).with(basis, Scaling::Quantile), 1.0);
        assert_abs_diff_eq!(solver.predictions(), &y[..], epsilon = 1e-7);
    }
}

fn wide_problem() -> Case {
    let mut random = Random::new(4);
    let columns = noise(&mut random, 10_000, 500);
    let signal = |row: usize| columns[..5].iter().map(|x| x[row].clamp(0.2, 0.8)).sum::<f64>();
    squared(&columns, &Vec::from_iter((0..500).map(|row| signal(row) + 0.2 * random.normal())))
}

#[test]
fn five_real_features_among_ten_thousand_enter_first() {
    for scaling in SCALINGS {
        let case = wide_problem().with(Basis::default(), scaling);
        let mut solver = case.solver(Settings::default()).unwrap();
        assert_eq!(solver.solve(3.0).unwrap().status, Status::Converged);
        assert_eq!(Vec::from_iter(knots(&solver).iter().map(|term| term.0)), [0, 1, 2, 3, 4]);
    }
}

#[test]
fn running_out_of_rank_interpolates_and_converges() {
    let mut random = Random::new(5);
    for (n_rows, n_columns) in [(6, 300), (60, 1000)] {
        let (columns, y) =
            (noise(&mut random, n_columns, n_rows), random.vector(n_rows, Random::normal));
        assert_abs_diff_eq!(
            solved(&squared(&columns, &y), 1e6).predictions(),
            &y[..],
            epsilon = 1e-6
        );
    }
}

#[test]
#[ignore = "takes a minute"]
fn a_path_on_ten_thousand_features_converges_up_to_interpolation() {
    let mut solver = wide_problem().solver(Settings::default()).unwrap();
    let fits: Vec<_> = (0..26).map(|step| solver.solve(1.2_f64.powi(step)).unwrap()).collect();
    assert!(fits.iter().all(|fit| fit.status.is_converged()), "{fits:?}");
    assert!(fits[25].loss < 1e-12);
}

#[test]
fn a_slack_budget_ends_quickly_and_says_so() {
    // Each value has two rows, so that the best loss is not zero.
    let x = [even(10), even(10)].concat();
    let y = Random::new(6).vector(20, |random| 1.0 + random.uniform());
    let means: Vec<f64> = (0..20).map(|row| y[row].midpoint(y[(row + 10) % 20])).collect();
    for kind in LOSSES.into_iter().filter(|&kind| kind != Kind::Logistic) {
        let case = plain(kind, &[&x], &y);
        let certificate = solve_all(&case, &[1e18], 1e-4)[0].certificate;
        assert_eq!(certificate.status, Status::SlackBudget);
        assert!(certificate.iterations < 40, "{certificate:?}");
        let optimum = case.loss(&map(&means, |mean| kind.loss().link().apply(mean)));
        assert_relative_eq!(certificate.loss, optimum, max_relative = 1e-10);
    }
}

#[test]
fn a_warm_start_downward_ends_where_a_cold_one_does() {
    let mut random = Random::new(7);
    // Free powers must shrink along with the knots that cancel them.
    let parabolic = Basis { degree: 2, tails: Tails::Free, shape: Shape::Any };
    for (kind, basis) in
        LOSSES.into_iter().flat_map(|kind| [(kind, Basis::default()), (kind, parabolic)])
    {
        let case = random.case(Data::Noisy, kind, &[Some(basis); 2], false);
        for warm in solve_all(&case, &[1e3, 0.1, 1e3], 1e-4) {
            let cold = solve_all(&case, &[warm.certificate.tau], 1e-4)[0].certificate;
            assert_abs_diff_eq!(
                warm.certificate.loss,
                cold.loss,
                epsilon = 1e-4 * cold.loss + 1e-8
            );
        }
    }
}

#[test]
fn an_exact_fit_leaves_no_dust() {
    let mut columns = vec![even(49)];
    columns.extend(noise(&mut Random::new(8), 5, 49));
    let case = squared(&columns, &map(&columns[0], |x| x.clamp(0.25, 0.75)));
    for tolerance in [1e-4, 1e-10] {
        let mut solver = case.solver(Settings { tolerance, ..Settings::default() }).unwrap();
        let certificate = solver.solve(2.0).unwrap();
        audit(&case, &solver, certificate, tolerance).unwrap();
        assert_eq!(knots(&solver), [(0, vec![0.25, 0.75])]);
    }
}
