//! A term during one Newton step, with the budget expanded to second order in its weights.
//!
//! Along its direction a weight's norm is linear, as long as it stays positive. Across, it bends by
//! 1/size, which the budget's multiplier turns into a spring that resists turning.

use super::band::Factor;
use super::rows::{Rows, center, inner, normalize};
use super::term::{Stencil, Term};
use crate::simd::axpy;

/// A knot as the step found it.
#[derive(Clone, Debug)]
pub(super) struct Ray {
    pub code: usize,
    /// Of length 1.
    pub direction: Vec<f64>,
    /// Zero for a knot that is entering.
    pub size: f64,
    pub stiffness: f64,
}

impl Ray {
    /// The ray of a knot that is held, at the budget's `multiplier`.
    pub(super) fn held(term: &Term, knot: usize, multiplier: f64) -> Self {
        let mut direction = term.weight(knot);
        let size = normalize(&mut direction);
        let stiffness = multiplier * term.price(knot) / size;
        Self { code: term.knots[knot], direction, size, stiffness }
    }

    /// Whether a weight of this `length` along the ray is to leave the model.
    pub(super) fn has_vanished(&self, length: f64) -> bool {
        length <= 1e-9 * self.size
    }
}

#[derive(Debug)]
pub(super) struct Face {
    pub term: Term,
    /// One per knot.
    pub rays: Vec<Ray>,
    stencils: Vec<Stencil>,
    /// Of the term's own block of the Hessian, springs included.
    factor: Factor,
}

impl Face {
    /// The `term` must have a knot at each of the `rays`. Other rays are ignored.
    pub(super) fn new(term: Term, mut rays: Vec<Ray>, masses: &Rows) -> Self {
        rays.retain(|ray| term.knots.binary_search(&ray.code).is_ok());
        let stencils: Vec<Stencil> = (0..rays.len()).map(|knot| term.stencil(knot)).collect();
        let (mut band, n_classes) = (term.hessian(masses), term.n_classes);
        let mut across = vec![0.0; n_classes * n_classes];
        // With two classes a weight has nowhere to turn.
        for (ray, stencil) in rays.iter().zip(&stencils).filter(|_| n_classes > 2) {
            for (class, row) in across.chunks_exact_mut(n_classes).enumerate() {
                row.fill(-1.0 / n_classes as f64);
                row[class] += 1.0;
                axpy(-ray.direction[class], &ray.direction, row);
            }
            for (later, a) in stencil.iter() {
                for (earlier, b) in stencil.iter().filter(|&(node, _)| node <= later) {
                    band.add_block([later, earlier], ray.stiffness * a * b, &across);
                }
            }
        }
        Self { factor: band.factor(), term, rays, stencils }
    }

    /// Each knot's weight along its direction, for these values at the nodes.
    pub(super) fn lengths(&self, values: &[f64]) -> impl Iterator<Item = f64> {
        self.knots().map(|(ray, stencil)| stencil.along(&ray.direction, values))
    }

    /// Adds the gradient of the budget spent to `sums`.
    pub(super) fn add_prices(&self, sums: &mut [f64]) {
        for (knot, (ray, stencil)) in self.knots().enumerate() {
            stencil.add_back(self.term.price(knot), &ray.direction, sums);
        }
    }

    /// Adds the force of the springs at these `values` to `sums`, and returns twice their energy.
    pub(super) fn add_springs(&self, values: &[f64], sums: &mut [f64], weight: &mut [f64]) -> f64 {
        let mut energy = 0.0;
        for (ray, stencil) in self.knots().filter(|_| self.term.n_classes > 2) {
            stencil.apply(values, weight);
            center(weight);
            axpy(-inner(weight, &ray.direction), &ray.direction, weight);
            stencil.add_back(ray.stiffness, weight, sums);
            energy += ray.stiffness * inner(weight, weight);
        }
        energy
    }

    /// Replaces a gradient by the Newton step that it would ask for if this were the only term.
    pub(super) fn precondition(&self, gradient: &mut [f64]) {
        self.factor.solve(gradient);
    }

    fn knots(&self) -> impl Iterator<Item = (&Ray, &Stencil)> {
        self.rays.iter().zip(&self.stencils)
    }
}
