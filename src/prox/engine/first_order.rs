//! The quadratic model under the general solver, for groups that overlap or are very large.

use super::blocks::Regularizer;
use super::inner::Goal;
use super::surface::Surface;
use crate::prox::{Optimality, Smooth, Solver};
use crate::{Result, Status, simd};

/// How far one call brings the residual down before the true gap is checked again.
const REDUCTION: f64 = 1e-2;
/// The fewest steps after calls that achieved nothing.
const PERSISTENCE: usize = 300;

/// ½ΔᵀHΔ − slopesᵀΔ, where Δ is the shift from `centre`.
struct Model<'a> {
    surface: Surface<'a>,
    centre: &'a [f64],
    slopes: &'a [f64],
    shift: Vec<f64>,
    image: Vec<f64>,
}

impl Smooth for Model<'_> {
    fn dimension(&self) -> usize {
        self.shift.len()
    }

    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        self.shift.copy_from_slice(point);
        simd::axpy(-1.0, self.centre, &mut self.shift);
        self.image.fill(0.0);
        self.surface.push(0, &self.shift, &mut self.image);
        self.surface.pull(0..point.len(), &self.image, gradient);
        let curvature = simd::dot(&self.shift, gradient);
        simd::axpy(-1.0, self.slopes, gradient);
        0.5 * curvature - simd::dot(&self.shift, self.slopes)
    }

    fn is_quadratic(&self) -> bool {
        true
    }
}

/// Returns a better point than `centre`, where the loss has these `slopes`, and the steps taken.
pub(super) fn improve(
    surface: Surface,
    penalty: Regularizer,
    (centre, slopes): (&[f64], &[f64]),
    memory: &mut Vec<f64>,
    Goal { max_steps, stop, is_stuck, .. }: Goal,
) -> Result<(Vec<f64>, usize)> {
    let mut model =
        Model { surface, centre, slopes, shift: centre.to_vec(), image: surface.zero_image() };
    let mut first = None;
    let mut watch = |now: &Optimality| {
        // The residual does not see how inexact the prox is, so when stuck only persistence helps.
        let reduced = now.residual <= REDUCTION * *first.get_or_insert(now.residual)
            && (!is_stuck || now.iterations >= PERSISTENCE);
        let asked = || now.iterations.is_multiple_of(32).then(&mut *stop).flatten();
        reduced.then_some(Status::Converged).or_else(asked)
    };
    let solver = Solver::new().start(centre).max_iterations(max_steps).tolerance(f64::MIN_POSITIVE);
    let solution = solver.resume(&mut model, &penalty, memory, &mut watch)?;
    Ok((solution.point, solution.optimality.iterations))
}
