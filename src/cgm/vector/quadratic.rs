//! The quadratic model of one Newton step, as a function of the values at all nodes in a row.

use std::ops::Range;

use super::face::Face;
use super::rows::Rows;
use super::softmax::{Fit, Sample};
use super::term::Term;
use crate::simd::{axpy, dot};

/// The loss to second order about a `fit`, plus the springs of each face.
pub(super) struct Quadratic<'a> {
    sample: &'a Sample,
    fit: &'a Fit,
    scratch: &'a mut Rows,
    faces: Vec<Face>,
    /// The passes over the rows so far.
    pub n_products: usize,
}

/// How far each knot's weight may fall along its direction.
pub(super) struct Fence(Vec<f64>);

impl Fence {
    /// Moves the weights by `length` times their `changes`, or returns the most that is allowed.
    pub(super) fn advance(&mut self, changes: Vec<f64>, length: f64) -> Option<f64> {
        let blocked =
            self.0.iter().zip(&changes).filter(|&(room, change)| -length * change > *room);
        let shorter = blocked.map(|(room, change)| -room / change).reduce(f64::min);
        axpy(length, &changes, &mut self.0);
        shorter.map(|length| length.max(0.0))
    }
}

impl<'a> Quadratic<'a> {
    pub(super) fn new(
        sample: &'a Sample,
        fit: &'a Fit,
        scratch: &'a mut Rows,
        faces: Vec<Face>,
    ) -> Self {
        Self { sample, fit, scratch, faces, n_products: 0 }
    }

    pub(super) fn values(&self) -> Vec<f64> {
        self.faces.iter().flat_map(|face| &face.term.values).copied().collect()
    }

    pub(super) fn set_values(&mut self, values: &[f64]) {
        let own = self.faces.iter_mut().flat_map(|face| &mut face.term.values);
        own.zip(values).for_each(|(own, value)| *own = *value);
    }

    pub(super) fn into_terms(self) -> Vec<Term> {
        self.faces.into_iter().map(|face| face.term).collect()
    }

    pub(super) fn n_knots(&self) -> usize {
        self.faces.iter().map(|face| face.rays.len()).sum()
    }

    pub(super) fn spent(&self) -> f64 {
        self.faces.iter().map(|face| face.term.spent()).sum()
    }

    /// The gradient of the budget spent.
    pub(super) fn prices(&self) -> Vec<f64> {
        let mut prices = vec![0.0; self.faces.iter().map(|face| face.term.values.len()).sum()];
        placed(&self.faces).for_each(|(face, place)| face.add_prices(&mut prices[place]));
        prices
    }

    /// Each knot's weight along its direction.
    pub(super) fn lengths(&self, values: &[f64]) -> Vec<f64> {
        let mut lengths = Vec::with_capacity(self.n_knots());
        placed(&self.faces).for_each(|(face, place)| lengths.extend(face.lengths(&values[place])));
        lengths
    }

    /// Lets each weight pass through zero by an `overshoot` in budget, unless it is held and the
    /// step `is_careful`.
    pub(super) fn fence(&self, values: &[f64], overshoot: f64, is_careful: bool) -> Fence {
        let margins = self.faces.iter().flat_map(|face| {
            face.rays.iter().enumerate().map(move |(knot, ray)| {
                match is_careful && ray.size > 0.0 {
                    true => 0.0,
                    false => overshoot / face.term.price(knot),
                }
            })
        });
        Fence(
            margins
                .zip(self.lengths(values))
                .map(|(margin, length)| (length + margin).max(0.0))
                .collect(),
        )
    }

    /// Drops the knots whose weights have passed through zero, and returns whether there were any.
    /// A careful step drops only entering knots, and of each term only the one that went farthest.
    pub(super) fn drop_crossed(&mut self, is_careful: bool) -> bool {
        let mut has_dropped = false;
        for face in &mut self.faces {
            let lengths: Vec<f64> = face.lengths(&face.term.values).collect();
            let mut crossed: Vec<usize> = (0..lengths.len())
                .filter(|&knot| face.rays[knot].has_vanished(lengths[knot]))
                .collect();
            if is_careful {
                crossed.retain(|&knot| face.rays[knot].size == 0.0);
                crossed.sort_by(|&a, &b| lengths[a].total_cmp(&lengths[b]));
                crossed.truncate(1);
            }
            if !crossed.is_empty() {
                let term = face.term.keeping(|knot| !crossed.contains(&knot));
                *face = Face::new(term, std::mem::take(&mut face.rays), &self.fit.masses);
                has_dropped = true;
            }
        }
        has_dropped
    }

    /// Writes the gradient at `values`, and returns how far the model there is above the fit.
    pub(super) fn gradient(&mut self, values: &[f64], gradient: &mut [f64]) -> f64 {
        self.spread(values);
        axpy(-1.0, self.fit.eta.flat(), self.scratch.flat_mut());
        let slope = dot(self.fit.residuals.flat(), self.scratch.flat());
        let curvature = self.fit.curve(self.sample, self.scratch);
        axpy(1.0, self.fit.residuals.flat(), self.scratch.flat_mut());
        slope + 0.5 * (curvature + self.gather(values, gradient))
    }

    /// Writes the Hessian times a `direction`, and returns the curvature along it.
    pub(super) fn multiply(&mut self, direction: &[f64], product: &mut [f64]) -> f64 {
        self.spread(direction);
        self.fit.curve(self.sample, self.scratch) + self.gather(direction, product)
    }

    /// The second-order rise of the loss if the fit's scores shrink by a `share`.
    pub(super) fn cost_of_scaling(&mut self, share: f64) -> f64 {
        self.scratch.flat_mut().copy_from_slice(self.fit.eta.flat());
        0.5 * share * share * self.fit.curve(self.sample, self.scratch)
    }

    pub(super) fn precondition(&self, gradient: &mut [f64]) {
        placed(&self.faces).for_each(|(face, place)| face.precondition(&mut gradient[place]));
    }

    fn spread(&mut self, values: &[f64]) {
        self.n_products += 1;
        self.scratch.flat_mut().fill(0.0);
        placed(&self.faces)
            .for_each(|(face, place)| face.term.spread(&values[place], self.scratch));
    }

    /// Writes the rows' forces on the nodes plus those of the springs at `values`, and returns
    /// twice the springs' energy.
    fn gather(&self, values: &[f64], forces: &mut [f64]) -> f64 {
        forces.fill(0.0);
        let mut weight = vec![0.0; self.sample.n_classes];
        let of_face = |(face, place): (&Face, Range<usize>)| {
            face.term.gather(self.scratch, &mut forces[place.clone()]);
            face.add_springs(&values[place.clone()], &mut forces[place], &mut weight)
        };
        placed(&self.faces).map(of_face).sum()
    }
}

/// Each face, with the place of its values among all.
fn placed(faces: &[Face]) -> impl Iterator<Item = (&Face, Range<usize>)> {
    faces.iter().scan(0, |end, face| {
        let start = std::mem::replace(end, *end + face.term.values.len());
        Some((face, start..*end))
    })
}
