//! The proximal gradient solver: its settings, its loop and its stopping rule.

use super::iterate::{Iterate, Sample};
use super::operator::norm;
use super::{Operator, Smooth};
use crate::error::{check_length, check_parameter, check_positive, check_values};
use crate::{Error, Result, Status};

/// The fewest iterations without a better objective or residual that count as a stall.
const PATIENCE: usize = 200;

/// How the solver moves. L is the Lipschitz constant of ∇F.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Plain proximal gradient steps. The error falls as L/k.
    Ista,
    /// Nesterov's momentum, after Beck and Teboulle (2009). The error falls as L/k².
    Fista,
    /// FISTA that drops its momentum whenever it points uphill, after O'Donoghue and Candès
    /// (2015), and lets the step grow.
    #[default]
    RestartedFista,
    /// No momentum, but steps from the curvature last seen, under a search that lets the
    /// objective rise for a while: SpaRSA, after Wright, Nowak and Figueiredo (2009).
    BarzilaiBorwein,
}

/// How near to optimal one iterate is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Optimality {
    /// The steps taken.
    pub iterations: usize,
    /// F + R.
    pub objective: f64,
    /// A bound on how far the objective is above its minimum, if F and R supply one.
    pub gap: Option<f64>,
    /// The norm of a subgradient of F + R, over the larger of ‖∇F‖ here and at the origin.
    pub residual: f64,
}

/// Where the solver stopped, and why.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// The last iterate.
    pub point: Vec<f64>,
    /// Its objective and certificate.
    pub optimality: Optimality,
    /// Why the solver stopped.
    pub status: Status,
}

/// Minimises F(w) + R(w) for a [`Smooth`] F and an [`Operator`] R. It needs no step size.
///
/// It stops when the duality gap is at most `tolerance` × |F(0) − objective| or at the level of
/// rounding. Where there is no gap, it stops when the [residual](Optimality::residual) is at most
/// `tolerance`. Neither depends on the units of F or w. If F is not finite at the origin, the
/// starting point stands in for it.
///
/// ```
/// use saturating_splines::loss::Squared;
/// use saturating_splines::nalgebra::DMatrix;
/// use saturating_splines::prox::{ElasticNet, MeanLoss, Solver};
///
/// let x = DMatrix::from_row_slice(2, 2, &[1.0, 1.0, -1.0, 1.0]);
/// let mut loss = MeanLoss::new(Squared, &x, &[3.5, -2.5])?;
/// let solution = Solver::new().minimize(&mut loss, &ElasticNet::lasso(1.0))?;
/// assert!(solution.status.is_converged());
/// assert!((solution.point[0] - 2.0).abs() < 1e-6 && solution.point[1] == 0.0);
/// # Ok::<(), saturating_splines::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Solver {
    method: Method,
    fixed_step: Option<f64>,
    tolerance: f64,
    max_iterations: usize,
    start: Option<Vec<f64>>,
}

impl Default for Solver {
    fn default() -> Self {
        let method = Method::default();
        Self { method, fixed_step: None, tolerance: 1e-8, max_iterations: 100_000, start: None }
    }
}

impl Solver {
    /// Restarted FISTA with backtracking, from the origin.
    pub fn new() -> Self {
        Self::default()
    }

    /// The iteration to use.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Takes this step every time instead of searching. Up to 1/L is safe.
    pub fn fixed_step(self, step: f64) -> Self {
        Self { fixed_step: Some(step), ..self }
    }

    /// The relative gap or residual at which to stop. The default is 1e-8.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most steps to take. The default is 100,000.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Where to start. F must be finite there; R need not be.
    pub fn start(self, point: impl Into<Vec<f64>>) -> Self {
        Self { start: Some(point.into()), ..self }
    }

    /// Minimises `smooth` + `operator`.
    ///
    /// # Errors
    /// If a setting, the operator or the starting point is invalid, or if a fixed step is so long
    /// that the iterates overflow.
    pub fn minimize(&self, smooth: &mut dyn Smooth, operator: &dyn Operator) -> Result<Solution> {
        self.minimize_watched(smooth, operator, |_| None)
    }

    /// Like [`minimize`](Self::minimize), and shows each iterate to `watch`, which can return a
    /// status to stop with.
    ///
    /// # Errors
    /// As for [`minimize`](Self::minimize).
    pub fn minimize_watched(
        &self,
        smooth: &mut dyn Smooth,
        operator: &dyn Operator,
        mut watch: impl FnMut(&Optimality) -> Option<Status>,
    ) -> Result<Solution> {
        self.resume(smooth, operator, &mut Vec::new(), &mut watch)
    }

    /// The loop, with the operator's `memory` kept by the caller.
    pub(super) fn resume(
        &self,
        smooth: &mut dyn Smooth,
        operator: &dyn Operator,
        memory: &mut Vec<f64>,
        watch: &mut dyn FnMut(&Optimality) -> Option<Status>,
    ) -> Result<Solution> {
        self.validate()?;
        operator.validate(smooth.dimension())?;
        let (start, mut judge) = self.begin(smooth)?;
        let mut iterate =
            Iterate::new(smooth, operator, memory, start, self.method, self.fixed_step);
        let mut iterations = 0;
        loop {
            if !iterate.advance() {
                return Err(self.divergence());
            }
            iterations += 1;
            let optimality = judge.measure(&mut iterate, iterations);
            let request = watch(&optimality);
            let limit = (iterations == self.max_iterations).then_some(Status::IterationLimit);
            if let Some(status) = judge.verdict(&optimality, self.tolerance).or(request).or(limit) {
                return Ok(Solution { point: iterate.current.point, optimality, status });
            }
        }
    }

    fn validate(&self) -> Result<()> {
        check_positive("tolerance", self.tolerance)?;
        check_positive("max_iterations", self.max_iterations as f64)?;
        if self.fixed_step.is_some() && self.method == Method::BarzilaiBorwein {
            let what = "a fixed step with the Barzilai–Borwein method".to_owned();
            return Err(Error::Unsupported { what });
        }
        self.fixed_step.map_or(Ok(()), |step| check_positive("fixed_step", step))
    }

    fn begin(&self, smooth: &mut dyn Smooth) -> Result<(Sample, Judge)> {
        let dimension = smooth.dimension();
        let origin = Sample::new(smooth, vec![0.0; dimension]);
        let start = match &self.start {
            None => origin.clone(),
            Some(point) => {
                check_length("the starting point", dimension, point.len())?;
                check_values("the starting point", "finite", point, |_| true)?;
                Sample::new(smooth, point.clone())
            }
        };
        let expected = "a point where the smooth function and its gradient are finite";
        check_parameter("start", expected, start.value, start.is_finite())?;
        let judge = Judge::new(if origin.is_finite() { &origin } else { &start });
        Ok((start, judge))
    }

    fn divergence(&self) -> Error {
        let expected = "short enough for the iterates to stay finite";
        match self.fixed_step {
            Some(value) => Error::InvalidParameter { name: "fixed_step", expected, value },
            None => Error::Overflow { what: "the objective".to_owned() },
        }
    }
}

/// The stopping rule.
struct Judge {
    reference_value: f64,
    reference_slope: f64,
    best_objective: f64,
    best_residual: f64,
    last_improved: usize,
    scratch: Vec<f64>,
}

impl Judge {
    fn new(reference: &Sample) -> Self {
        Self {
            reference_value: reference.value,
            reference_slope: norm(&reference.gradient),
            best_objective: f64::INFINITY,
            best_residual: f64::INFINITY,
            last_improved: 0,
            scratch: reference.gradient.clone(),
        }
    }

    fn measure(&mut self, iterate: &mut Iterate, iterations: usize) -> Optimality {
        let Sample { point, value, gradient } = &iterate.current;
        let slope = &mut self.scratch;
        slope.iter_mut().zip(gradient).for_each(|(slope, g)| *slope = -g);
        let gap = iterate.operator.dual(slope, iterate.memory).and_then(|dual| {
            let unscaled = (dual.scale == 1.0).then_some(0.0);
            let of_smooth =
                unscaled.or_else(|| iterate.smooth.scaling_gap(point, *value, dual.scale))?;
            Some(of_smooth + dual.gap(iterate.penalty, slope, point))
        });
        crate::simd::axpy(-1.0, &iterate.subgradient, slope);
        let unit = self.reference_slope.max(norm(gradient)).max(f64::MIN_POSITIVE);
        Optimality { iterations, objective: iterate.objective(), gap, residual: norm(slope) / unit }
    }

    fn verdict(&mut self, now: &Optimality, tolerance: f64) -> Option<Status> {
        let converged = now.gap.map_or(now.residual <= tolerance, |gap| {
            let rounding = tolerance.min(16.0 * f64::EPSILON) * now.objective.abs();
            gap <= rounding.max(tolerance * (self.reference_value - now.objective).abs())
        });
        if now.objective < self.best_objective || now.residual < self.best_residual {
            self.best_objective = self.best_objective.min(now.objective);
            self.best_residual = self.best_residual.min(now.residual);
            self.last_improved = now.iterations;
        }
        // Momentum makes ripples whose length grows with the run, so patience grows too.
        let stalled = now.iterations > 2 * self.last_improved + PATIENCE;
        converged.then_some(Status::Converged).or(stalled.then_some(Status::Stalled))
    }
}
