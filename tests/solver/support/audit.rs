//! Recomputes all that a certificate claims, from the raw rows and the returned model.

use saturating_splines::Status;
use saturating_splines::cgm::{Certificate, Function, Settings, Solution, Solver};
use saturating_splines::loss::Link;
use saturating_splines::measure::Piece;

use super::case::{Case, Input, value};
use super::{Verdict, feasible, largest, oracle, require};

/// A certificate that has passed the audit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Audited {
    pub certificate: Certificate,
    /// The loss that rounding leaves in doubt.
    pub noise: f64,
    /// What a tolerance is relative to.
    scale: f64,
    /// The gap that rounding leaves in doubt.
    floor: f64,
}

impl Audited {
    /// Whether the stopping rule holds at this tolerance.
    pub(crate) fn is_within(&self, tolerance: f64) -> bool {
        self.certificate.gap <= tolerance * self.scale + self.floor
    }

    /// What the certificate says that no feasible model gets below. A slack budget claims the
    /// optimum whatever the gap.
    pub(crate) fn lower_bound(&self, tolerance: f64) -> f64 {
        let Certificate { loss, gap, status, .. } = self.certificate;
        let gap = if status == Status::SlackBudget {
            gap.min(tolerance * self.scale + self.floor)
        } else {
            gap
        };
        loss - gap - self.noise
    }
}

/// Solves for each budget in turn, and panics unless every fit converges and passes the audit.
pub(crate) fn solve_all(case: &Case, taus: &[f64], tolerance: f64) -> Vec<Audited> {
    let mut solver = case.solver(Settings { tolerance, ..Settings::default() }).unwrap();
    taus.iter().map(|&tau| solve(case, &mut solver, tau, tolerance)).collect()
}

/// A cold fit at a tolerance of 1e-10 that has converged and passed the audit.
pub(crate) fn solved(case: &Case, tau: f64) -> Solver {
    let mut solver = case.solver(Settings { tolerance: 1e-10, ..Settings::default() }).unwrap();
    solve(case, &mut solver, tau, 1e-10);
    solver
}

fn solve(case: &Case, solver: &mut Solver, tau: f64, tolerance: f64) -> Audited {
    let certificate = solver.solve(tau).unwrap();
    assert!(certificate.status.is_converged(), "{certificate:?} for {case}");
    audit(case, solver, certificate, tolerance)
        .unwrap_or_else(|fault| panic!("{fault} at tau {tau} for {case}"))
}

/// Checks the model that `solver` holds, for which it has just returned `certificate`.
pub(crate) fn audit(
    case: &Case,
    solver: &Solver,
    certificate: Certificate,
    tolerance: f64,
) -> Verdict<Audited> {
    let Certificate { tau, loss, gap, lambda, status, .. } = certificate;
    let is_sane = [loss, gap, lambda].iter().all(|x| x.is_finite() && *x >= 0.0);
    require!(is_sane, "not finite: {certificate:?}");
    let solution = solver.solution().map_err(|error| format!("error: {error}"))?;
    feasible::check(case, &solution, tau)?;

    let rows = 0..case.y.len();
    let parts = |row: usize| {
        let terms = solution.terms.iter();
        terms.map(move |term| value(&term.function, case.inputs[term.feature].x[row]))
    };
    let sums: Vec<f64> = rows.clone().map(|row| parts(row).sum()).collect();
    let eta: Vec<f64> =
        rows.clone().map(|row| case.offset(row) + solution.intercept + sums[row]).collect();
    let size = largest(rows.flat_map(parts)) + largest(eta.clone()) + solution.intercept.abs();
    let drift = largest(eta.iter().zip(solver.predictions()).map(|(a, b)| a - b));
    let digits = case.inputs.iter().map(Input::accuracy).fold(0.0, f64::max);
    require!(
        drift <= digits * size + 1e-12 * solver.tau_scale(),
        "predictions: off by {drift:e} of {size:e}"
    );

    // The solver's own η from here on, since τ·λ would magnify the last bits of ours.
    let eta = solver.predictions();
    let residuals = case.by_row(eta, |loss, eta, y| loss.derivative(eta, y));
    let curvature: f64 = case.by_row(eta, |loss, eta, y| loss.curvature(eta, y)).iter().sum();
    let pull: f64 = residuals.iter().map(|r| r.abs()).sum();
    let error = drift + 128.0 * f64::EPSILON * size;
    let constant_loss = constant_loss(case)?;
    let can_saturate = case.kind.loss().link() != Link::Identity;
    // The terms of a deviance cancel, and are about as large as its curvature.
    let terms = if can_saturate { 64.0 * f64::EPSILON * curvature * (1.0 + size) } else { 0.0 };
    let noise =
        error * (pull + error * curvature) + 1e-12 * loss.max(constant_loss) + terms + 1e-280;
    require!((case.loss(eta) - loss).abs() <= noise, "loss: {:e}, not {loss:e}", case.loss(eta));

    // Under bounds the gap needs multipliers, so other solutions have to vouch for it instead.
    if case.bounds.is_none() {
        let weights = case.weights.as_deref();
        let found = largest(case.inputs.iter().map(|x| oracle::lambda(x, weights, &residuals)));
        require!(found <= lambda * (1.0 + 1e-9), "lambda: {found:e}, not {lambda:e}");
        let along: f64 = residuals.iter().zip(&sums).map(|(r, sum)| r * sum).sum();
        let imbalance = residuals.iter().sum::<f64>().abs();
        require!(imbalance <= 1e-8 * pull + error * curvature + 1e-280, "intercept: {imbalance:e}");
        let doubt = noise + imbalance * size + free_slope(case, &solution, &residuals);
        let recomputed = (along + tau * found).min(loss);
        require!(recomputed <= gap * (1.0 + 1e-8) + doubt, "gap: {recomputed:e}, not {gap:e}");
    }
    let spent: f64 = solution.terms.iter().map(|term| term.budget).sum();
    let cheapest = case.inputs.iter().map(|input| input.penalty).fold(1.0, f64::min);
    let floor = noise + spent / cheapest * error * curvature;
    let scale = loss.min((solver.null_loss() - loss + gap).max(1e-3 * (constant_loss - loss)));
    let scale = scale.max(if can_saturate { 1e-6 * (constant_loss - loss) } else { 0.0 });
    let fit = Audited { certificate, noise, scale, floor };
    let is_honest = status != Status::Converged || fit.is_within(tolerance);
    require!(is_honest, "false convergence: {fit:?}");
    Ok(fit)
}

/// How much of Σ r·f(x) may be owed to free powers, which the gap leaves out.
fn free_slope(case: &Case, solution: &Solution, residuals: &[f64]) -> f64 {
    let mut slope = 0.0;
    for term in &solution.terms {
        let (input, function) = (&case.inputs[term.feature], &term.function);
        let Function::Spline(spline) = function else { continue };
        for power in 1..=input.n_free() {
            let through = |piece: &Piece| {
                let u = |x: f64| ((x - piece.origin) * piece.scale).powi(power as i32);
                let sum: f64 = input.x.iter().zip(residuals).map(|(&x, r)| r * u(x)).sum();
                sum * piece.coefficients[power]
            };
            slope += 4.0 * largest(spline.pieces().iter().map(through));
        }
    }
    slope
}

/// The loss of the best constant, which sets the scale of rounding errors.
fn constant_loss(case: &Case) -> Verdict<f64> {
    let solver = Case { inputs: Vec::new(), ..case.clone() }.solver(Settings::default());
    Ok(solver.map_err(|error| format!("error: {error}"))?.null_loss())
}
