//! Fits that stop early are feasible, have a true gap, and say why they stopped.

use saturating_splines::Status;
use saturating_splines::cgm::{Basis, Certificate, Settings};

use crate::support::audit::{audit, solve_all};
use crate::support::case::{Case, Kind, bases};
use crate::support::random::{Data, Random};

const TAU: f64 = 100.0;

fn three_features() -> Case {
    Random::new(1).case(Data::Noisy, Kind::Logistic, &[Some(Basis::default()); 3], false)
}

#[test]
fn every_round_is_feasible_and_its_gap_is_true() {
    let mut random = Random::new(2);
    for basis in bases() {
        let is_bounded =
            basis.degree == 1 && basis.tails == Basis::default().tails && random.chance(0.5);
        let case = random.case(Data::Noisy, Kind::Poisson, &[Some(basis)], is_bounded);
        let optimum = solve_all(&case, &[TAU], 1e-6)[0].certificate.loss;
        for max_iterations in 0..5 {
            let mut solver =
                case.solver(Settings { max_iterations, ..Settings::default() }).unwrap();
            let certificate = solver.solve(TAU).unwrap();
            let fit = audit(&case, &solver, certificate, 1e-4).unwrap();
            assert!(fit.lower_bound(1e-4) <= optimum, "{certificate:?} for {case}");
        }
    }
}

#[test]
fn each_limit_has_its_own_status() {
    let (case, defaults) = (three_features(), Settings::default());
    let optimum = solve_all(&case, &[TAU], 1e-10)[0].certificate.loss;
    let stop = |settings: Settings, last_round: usize| {
        let mut solver = case.solver(settings).unwrap();
        let mut watch =
            |now: &Certificate| (now.iterations == last_round).then_some(Status::Cancelled);
        let certificate = solver.solve_watched(TAU, &mut watch).unwrap();
        let fit = audit(&case, &solver, certificate, settings.tolerance).unwrap();
        assert!(fit.lower_bound(0.0) <= optimum && certificate.loss < solver.null_loss());
        certificate
    };
    let limited = stop(Settings { max_iterations: 3, ..defaults }, usize::MAX);
    assert_eq!((limited.status, limited.iterations), (Status::IterationLimit, 3));
    let cancelled = stop(defaults, 3);
    assert_eq!((cancelled.status, cancelled.loss), (Status::Cancelled, limited.loss));
    assert_eq!(stop(Settings { max_knots: 4, ..defaults }, usize::MAX).status, Status::KnotLimit);
    let stalled = stop(Settings { tolerance: 1e-300, ..defaults }, usize::MAX);
    assert_eq!(stalled.status, Status::Stalled);
    assert!(stalled.gap < 1e-11 && stalled.iterations < 100, "{stalled:?}");
}

#[test]
fn an_absolute_gap_is_met() {
    let case = three_features();
    let mut solver = case.solver(Settings::default()).unwrap();
    for gap in [1.0, 1e-3, 1e-9] {
        let certificate = solver.solve_within(TAU, gap, &mut |_| None).unwrap();
        assert!(certificate.status == Status::Converged && certificate.gap <= gap);
        audit(&case, &solver, certificate, f64::MAX).unwrap();
    }
}

#[test]
fn the_audit_notices_false_claims() {
    let case = three_features();
    let mut solver = case.solver(Settings { max_iterations: 3, ..Settings::default() }).unwrap();
    let honest = solver.solve(10.0).unwrap();
    let claims = [
        (Certificate { tau: 9.999, ..honest }, "budget"),
        (Certificate { loss: 0.999 * honest.loss, ..honest }, "loss"),
        (Certificate { lambda: 0.999 * honest.lambda, ..honest }, "lambda"),
        (Certificate { gap: 0.999 * honest.gap, ..honest }, "gap"),
        (Certificate { status: Status::Converged, ..honest }, "false convergence"),
    ];
    for (claim, fault) in claims {
        assert!(audit(&case, &solver, claim, 1e-10).unwrap_err().starts_with(fault));
    }
}
