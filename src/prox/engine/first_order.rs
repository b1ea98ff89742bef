//! The quadratic model under the general solver: for groups that overlap, and for working sets
//! too large to factorise.

use super::blocks::Regularizer;
use super::gram::Gram;
use super::objective::Objective;
use super::working_set::WorkingSet;
use crate::prox::{Optimality, Smooth, Solver};
use crate::{Result, Status, simd};

/// How far one call brings the residual down before the true gap is checked again.
const REDUCTION: f64 = 1e-2;

struct Model<'a> {
    objective: &'a mut dyn Objective,
    hessian: Option<&'a Gram>,
    working: &'a WorkingSet,
    shift: Vec<f64>,
}

impl Smooth for Model<'_> {
    fn dimension(&self) -> usize {
        self.shift.len()
    }

    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        self.shift.copy_from_slice(point);
        simd::axpy(-1.0, &self.working.point, &mut self.shift);
        gradient.fill(0.0);
        match self.hessian {
            Some(hessian) => hessian.add_rows(0, &self.shift, gradient),
            None => self.objective.multiply(&self.working.variables, &self.shift, gradient),
        }
        let curvature = simd::dot(&self.shift, gradient);
        simd::axpy(-1.0, &self.working.slopes, gradient);
        0.5 * curvature - simd::dot(&self.shift, &self.working.slopes)
    }

    fn is_quadratic(&self) -> bool {
        true
    }
}

/// Returns a better point for the model of the loss at the working set's, and the steps taken.
/// It uses the set's Hessian if that is complete, and otherwise the rows.
pub(super) fn improve(
    objective: &mut dyn Objective,
    working: &WorkingSet,
    penalty: Regularizer,
    memory: &mut Vec<f64>,
    max_steps: usize,
    stop: &mut dyn FnMut() -> Option<Status>,
) -> Result<(Vec<f64>, usize)> {
    let hessian = (working.hessian.len() == working.point.len()).then_some(&working.hessian);
    let mut model = Model { objective, hessian, working, shift: working.point.clone() };
    let mut first = None;
    let mut watch = |now: &Optimality| {
        let reduced = now.residual <= REDUCTION * *first.get_or_insert(now.residual);
        let asked = || now.iterations.is_multiple_of(32).then(&mut *stop).flatten();
        reduced.then_some(Status::Converged).or_else(asked)
    };
    let solver = Solver::new().start(working.point.clone()).max_iterations(max_steps);
    let solution =
        solver.tolerance(f64::EPSILON).resume(&mut model, &penalty, memory, &mut watch)?;
    Ok((solution.point, solution.optimality.iterations))
}
