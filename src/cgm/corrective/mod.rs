//! The knots that are held, and the exact minimisation of a quadratic model over their weights.
//!
//! With each weight's sign fixed, the budget is one linear constraint, so a Newton step has a
//! closed form. The step is followed until a weight reaches zero, that knot leaves, and the step
//! goes on with the rest.

mod bspline;
mod directions;
mod entry;
mod knots;
mod smooth;
mod step;
mod term;

use directions::Directions;
use knots::{Entries, Knots};
pub(super) use step::Step;
pub(super) use term::Term;

use super::data::Knot;
use super::design::{self, Design, Layout, Powers};
use super::{Feature, Solution};
use crate::Result;
use crate::simd::axpy;
use crate::simd::dot;

/// A term that has lost its knots often returns, so its pieces are kept for this many steps.
const MAX_IDLE_STEPS: usize = 6;

/// The current model. Coordinate 0 is the intercept, and each term's coordinates follow.
#[derive(Debug)]
pub(super) struct ActiveSet {
    terms: Vec<Term>,
    coordinates: Vec<f64>,
    /// The intercept of the model without knots.
    null_intercept: f64,
    /// The budget's multiplier at the last minimum.
    multiplier: f64,
    directions: Directions,
    design: Box<dyn Design>,
    /// The knots that the last minimisation dropped, with their terms.
    dropped: Vec<(usize, Knot)>,
    buffers: Buffers,
}

#[derive(Debug, Default)]
struct Buffers {
    /// By slot.
    polynomials: Vec<Powers>,
    moments: Vec<Powers>,
    /// By coordinate.
    direction: Vec<f64>,
    product: Vec<f64>,
    /// By direction.
    reduced: Vec<f64>,
    gradient: Vec<f64>,
    budget: Vec<f64>,
}

/// A model to return to if a step fails.
pub(super) struct Checkpoint {
    knots: Vec<Knots>,
    coordinates: Vec<f64>,
}

/// The parts of the gradient that the certificate needs.
pub(super) struct Slopes {
    /// Σ w·g(t) over all knots.
    pub along_weights: f64,
    /// The most that the loss would fall by moving one free coordinate.
    pub free_gain: f64,
    /// The same when all coordinates move together, which is far more if they nearly cancel.
    pub joint_gain: f64,
    /// The size of the free powers, as the loss that setting each to zero would cost.
    pub free_size: f64,
}

impl ActiveSet {
    /// The constant model, with a term for each feature that has free powers. It has no Hessian
    /// before [`set_curvature`](Self::set_curvature).
    pub(super) fn new(features: &[Feature], intercept: f64, residuals: &[f64]) -> Self {
        let mut active = Self {
            terms: Vec::new(),
            coordinates: vec![intercept],
            null_intercept: intercept,
            multiplier: 0.0,
            directions: Directions::default(),
            design: design::fastest(features, residuals.len()),
            dropped: Vec::new(),
            buffers: Buffers::default(),
        };
        active.directions.reset(1);
        for (index, feature) in features.iter().enumerate() {
            if feature.data.basis().free_powers() > 0 && !feature.data.is_constant() {
                active.term_of(index, feature);
            }
        }
        active.refine(residuals);
        active
    }

    pub(super) fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub(super) fn has_term(&self, feature: usize) -> bool {
        self.terms.iter().any(|term| term.layout.index == feature)
    }

    pub(super) fn n_knots(&self) -> usize {
        self.terms.iter().map(|term| term.knot_list().len()).sum()
    }

    /// The budget in use.
    pub(super) fn spent(&self) -> f64 {
        self.terms.iter().map(|term| self.spent_by(term)).fold(0.0, |sum, spent| sum + spent)
    }

    fn spent_by(&self, term: &Term) -> f64 {
        term.costs(&self.coordinates).fold(0.0, |sum, cost| sum + cost.abs())
    }

    /// Notes that the current model is the best one without knots.
    pub(super) fn keep_as_null(&mut self) {
        self.null_intercept = self.coordinates[0];
        for term in &mut self.terms {
            let free = &self.coordinates[term.offset..][..term.n_free];
            term.null_powers[..free.len()].copy_from_slice(free);
        }
    }

    pub(super) fn intercept_mut(&mut self) -> &mut f64 {
        &mut self.coordinates[0]
    }

    pub(super) fn design(&self) -> &dyn Design {
        &*self.design
    }

    /// Changes to a design with the exact Hessian, which is missing until the next
    /// [`set_curvature`](Self::set_curvature).
    pub(super) fn make_exact(&mut self, features: &[Feature], residuals: &[f64]) {
        self.design = design::exact(features, residuals.len());
        self.terms.iter_mut().for_each(Term::detach);
        self.refine(residuals);
    }

    /// The place of a feature's term, which is created if need be.
    fn term_of(&mut self, index: usize, feature: &Feature) -> usize {
        self.terms.iter().position(|term| term.layout.index == index).unwrap_or_else(|| {
            let term = Term::new(index, feature.clone(), self.coordinates.len());
            for coordinate in term.coordinates() {
                self.coordinates.insert_zero(coordinate);
                self.directions.insert_zero(coordinate);
            }
            self.terms.push(term);
            self.terms.len() - 1
        })
    }

    fn update_offsets(&mut self) {
        let mut offset = 1;
        for term in &mut self.terms {
            term.offset = offset;
            offset = term.coordinates().end;
        }
    }

    fn refine(&mut self, residuals: &[f64]) {
        self.terms.iter_mut().for_each(|term| term.refine(&mut *self.design, residuals));
    }

    /// Writes the model's polynomials to `buffers.polynomials`.
    fn expand(&mut self) {
        let polynomials = &mut self.buffers.polynomials;
        polynomials.clear();
        polynomials.resize(self.design.n_slots(), [0.0; 4]);
        self.terms.iter_mut().for_each(|term| term.expand(&self.coordinates, polynomials));
    }

    /// The model as a function, to measure a step from. No knot may enter in between.
    pub(super) fn mark(&mut self, residuals: &[f64]) -> (f64, Vec<Powers>) {
        self.refine(residuals);
        self.expand();
        (self.coordinates[0], self.buffers.polynomials.clone())
    }

    /// Moves the gradient along the step from a [`mark`](Self::mark), without visiting the rows.
    pub(super) fn advance_from(&mut self, (intercept, old): (f64, Vec<Powers>), measured: &[f64]) {
        self.expand();
        let polynomials = &mut self.buffers.polynomials;
        axpy(-1.0, old.as_flattened(), polynomials.as_flattened_mut());
        let step = design::Step { constant: self.coordinates[0] - intercept, polynomials };
        self.design.advance(&layouts(&self.terms), step, measured);
    }

    /// A function that adds the intercept and all terms to the rows from a given one on, and
    /// each row's curvature in the Hessian.
    pub(super) fn predictor(&mut self) -> (impl Fn(usize, &mut [f64]) + Sync, &[f64]) {
        self.expand();
        self.design.load(&layouts(&self.terms), &self.buffers.polynomials);
        let predict = |start: usize, eta: &mut [f64]| {
            self.design.predict(start, eta);
            eta.iter_mut().for_each(|eta| *eta += self.coordinates[0]);
        };
        (predict, self.design.curvature())
    }

    /// Accepts the current model, whose residuals are given, and frees what it no longer needs.
    pub(super) fn settle(&mut self, residuals: &[f64]) {
        self.settle_advanced(residuals);
        self.design.measure_gradient(&layouts(&self.terms), residuals);
    }

    /// The same when the gradient has been advanced to the current model.
    pub(super) fn settle_advanced(&mut self, residuals: &[f64]) {
        self.terms.retain_mut(|term| {
            term.idle_steps = if term.coordinates().is_empty() { term.idle_steps + 1 } else { 0 };
            match term.idle_steps {
                0 => term.coarsen(&mut *self.design, residuals),
                1..=MAX_IDLE_STEPS => {}
                _ => self.design.remove(&term.layout),
            }
            term.idle_steps <= MAX_IDLE_STEPS
        });
    }

    /// Writes the gradient to `buffers.product`. The intercept is always at its optimum.
    fn load_gradient(&mut self) {
        let gradient = &mut self.buffers.product;
        gradient.clear();
        gradient.resize(self.coordinates.len(), 0.0);
        self.terms.iter_mut().for_each(|term| term.contract(self.design.gradient(), gradient));
    }

    pub(super) fn slopes(&mut self) -> Slopes {
        self.load_gradient();
        let gradient = &self.buffers.product;
        let held = self.terms.iter().flat_map(Term::knot_coordinates);
        let along_weights = held.map(|index| gradient[index] * self.coordinates[index]).sum();
        let free = || {
            let terms = self.terms.iter();
            terms.flat_map(|term| (term.offset..).zip(&term.free_curvature[..term.n_free]))
        };
        let gains = free().map(|(index, h)| 0.5 * gradient[index].powi(2) / h);
        let reduced = &mut self.buffers.reduced;
        self.directions.reduce(free().map(|(index, _)| (index, gradient[index])), reduced);
        Slopes {
            along_weights,
            free_gain: gains.fold(0.0, f64::max),
            joint_gain: 0.5 * dot(reduced, reduced),
            free_size: free().map(|(index, h)| 0.5 * h * self.coordinates[index].powi(2)).sum(),
        }
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        let knots = self.terms.iter().map(|term| term.knots().clone()).collect();
        Checkpoint { knots, coordinates: self.coordinates.clone() }
    }

    /// Returns to a model from since the last [`settle`](Self::settle). The directions are lost
    /// until the next [`set_curvature`](Self::set_curvature).
    pub(super) fn restore(&mut self, checkpoint: &Checkpoint, residuals: &[f64]) {
        for (index, term) in self.terms.iter_mut().enumerate() {
            let none = || Knots::new(term.data().basis());
            *term.knots_mut() = checkpoint.knots.get(index).cloned().unwrap_or_else(none);
        }
        self.coordinates.clone_from(&checkpoint.coordinates);
        self.update_offsets();
        self.refine(residuals);
        self.design.measure_gradient(&layouts(&self.terms), residuals);
    }

    /// Has `write` set each row's curvature, and rebuilds the Hessian.
    pub(super) fn set_curvature(&mut self, residuals: &[f64], write: impl FnOnce(&mut [f64])) {
        write(self.design.curvature_mut());
        self.design.measure_hessian(&layouts(&self.terms), residuals);
        self.rebuild_directions();
    }

    pub(super) fn solution(&self) -> Result<Solution> {
        let mut solution = Solution { intercept: self.coordinates[0], terms: Vec::new() };
        for term in self.terms.iter().filter(|term| !term.coordinates().is_empty()) {
            let (function, constant) = term.function(&self.coordinates)?;
            solution.intercept += constant;
            let budget = self.spent_by(term);
            solution.terms.push(super::Term { feature: term.layout.index, function, budget });
        }
        solution.terms.sort_by_key(|term| term.feature);
        Ok(solution)
    }
}

fn layouts(terms: &[Term]) -> Vec<&Layout> {
    terms.iter().map(|term| &term.layout).filter(|layout| !layout.spans.is_empty()).collect()
}
