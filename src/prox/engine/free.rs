//! Newton's method on the unpenalised variables. The duality gap is a bound only at their optimum.

use super::cholesky::Cholesky;
use super::objective::Objective;
use super::working_set::line_search;
use crate::prox::ElasticNet;
use crate::simd;

/// Enough for the loss of separable classes to fall to rounding.
const MAX_STEPS: usize = 300;
/// The decrement to reach, relative to the loss: the square of a gradient near rounding.
const ACCURACY: f64 = 1e-22;

pub(super) struct FreeVariables {
    variables: Vec<usize>,
    factor: Cholesky,
    pub(super) is_quadratic: bool,
    /// The loss before any fit.
    unit: f64,
}

impl FreeVariables {
    pub(super) fn new(count: usize, is_quadratic: bool, unit: f64) -> Self {
        Self { variables: (0..count).collect(), factor: Cholesky::default(), is_quadratic, unit }
    }

    /// Optimises `point`. Returns 0, or the Newton decrement that it could not remove.
    pub(super) fn settle(&mut self, objective: &mut dyn Objective, point: &mut [f64]) -> f64 {
        let mut slopes = vec![0.0; point.len()];
        let mut previous = f64::INFINITY;
        for _ in 0..MAX_STEPS {
            objective.slopes(&self.variables, &mut slopes);
            let (mut step, mut decrement) = self.newton_step(objective, &slopes);
            let enough = ACCURACY * self.unit;
            if decrement > enough.max(1e-4 * previous) && !self.is_quadratic {
                self.factor.clear();
                (step, decrement) = self.newton_step(objective, &slopes);
            }
            if decrement <= enough
                || (decrement > 0.9 * previous && decrement <= objective.rounding())
            {
                return 0.0;
            }
            previous = decrement;
            simd::axpy(1.0, point, &mut step);
            let none = ElasticNet::lasso(0.0);
            if line_search(objective, &none, &self.variables, &slopes, point, &step).is_none() {
                break;
            }
        }
        previous
    }

    fn newton_step(&mut self, objective: &dyn Objective, slopes: &[f64]) -> (Vec<f64>, f64) {
        if self.factor.len() == 0 {
            let hessian = objective.current_hessian(&self.variables);
            self.factor.extend((0..hessian.len()).map(|i| hessian.row(i)[..=i].to_vec()));
        }
        let mut step = slopes.to_vec();
        self.factor.solve(&mut step);
        let decrement = simd::dot(&step, slopes);
        (step, decrement)
    }
}
