//! Rising to a budget that the crate chose, without running into an interpolant.
//!
//! On data with next to no noise, a budget a little above the true function's buys a knot for
//! nearly every row, which takes minutes and cannot be read. So a nearly perfect fit rises in small
//! steps, and stays below the budget once it is large.

use super::{Fitter, Watcher};
use crate::cgm::{Certificate, Function, Solution, Term};
use crate::gam::design::Design;
use crate::{Result, Status};

/// A fit is nearly perfect if it leaves under this share of the null loss.
const NEARLY_PERFECT: f64 = 1e-4;
/// Under this share it has nothing more to learn.
pub(super) const PERFECT: f64 = 1e-12;
/// A nearly perfect fit with more knots rises no further.
const ENOUGH_KNOTS: usize = 500;
/// Far more than it takes for the loss to fall to `PERFECT`.
const MOST_STEPS: usize = 200;

/// The progress of one solver through rising budgets.
pub(in crate::gam) struct Approach {
    may_stop_short: bool,
    /// The last budget that was reached in one step.
    reached: f64,
    /// Once the steps are small: the last fit, and the step that led to it.
    creeping: Option<(Certificate, f64)>,
}

impl Approach {
    pub(in crate::gam) fn new(design: &Design) -> Self {
        // The caller's budgets are always reached, and separating classes takes few knots.
        let may_stop_short =
            design.settings.budget.given().is_none() && design.observations.classes.is_empty();
        Self { may_stop_short, reached: 0.0, creeping: None }
    }

    /// Solves at `tau`, or at the smaller budget in the certificate.
    pub(in crate::gam) fn solve<F: Fitter>(
        &mut self,
        solver: &mut F::Solver,
        tau: f64,
        watcher: Watcher,
    ) -> Result<Certificate> {
        let null_loss = F::null_loss(solver);
        let is_near =
            |fit: &Certificate| self.may_stop_short && fit.loss < NEARLY_PERFECT * null_loss;
        let (mut fit, mut step) = match self.creeping {
            Some(last) => last,
            None => {
                let mut must_creep = false;
                let fit = F::solve(solver, tau, &mut |now| {
                    watcher(now).or_else(|| {
                        must_creep = is_near(now);
                        must_creep.then_some(Status::Cancelled)
                    })
                })?;
                if !must_creep {
                    self.reached = tau;
                    return Ok(fit);
                }
                (F::solve(solver, self.reached, watcher)?, f64::INFINITY)
            }
        };
        for n_steps in 0.. {
            let is_large = || F::solution(solver).map(|it| bulk(&F::outputs(it)[0]) > ENOUGH_KNOTS);
            if fit.tau >= tau || fit.status.is_interrupted() || (is_near(&fit) && is_large()?) {
                break;
            }
            // The loss is convex in the budget, so it cannot reach zero within loss / λ.
            step = (2.0 * step).min(fit.loss / fit.lambda);
            let is_done = fit.loss <= PERFECT * null_loss || n_steps == MOST_STEPS;
            fit = F::solve(solver, if is_done { tau } else { tau.min(fit.tau + step) }, watcher)?;
        }
        self.creeping = Some((fit, step));
        Ok(fit)
    }
}

/// The knots, each counted by its degree: a smooth one buys more precision and takes more time.
fn bulk(solution: &Solution) -> usize {
    let count = |term: &Term| match &term.function {
        Function::Spline(spline) => spline.knots().len() * spline.degree().max(1),
        Function::Levels(_) => 0,
    };
    solution.terms.iter().map(count).sum()
}
