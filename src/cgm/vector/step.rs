//! The corrective step: it adds knots, asks for a Newton step, and goes as far as the loss falls.

use super::face::{Face, Ray};
use super::model::Model;
use super::newton::{Newton, Plan};
use super::oracle::Candidate;
use super::quadratic::Quadratic;
use super::rows::{Rows, center, inner};
use super::softmax::{Fit, Sample};
use super::term::Term;
use crate::Result;
use crate::cgm::Feature;
use crate::simd::axpy;

/// An entering knot resists turning as if it had a share of the mean weight already: the plan's
/// inexactness, but at least this.
const LEAST_ENTRY_SHARE: f64 = 1e-7;
/// The gain, relative to the residuals, at which the intercept's gradient is rounding.
const INTERCEPT_ROUNDING: f64 = 1e-29;
const MAX_HALVINGS: i32 = 30;
const MAX_INTERCEPT_STEPS: usize = 50;

/// A feasible model with its loss, and the means to improve it.
#[derive(Debug)]
pub(super) struct Descent {
    pub sample: Sample,
    pub model: Model,
    pub fit: Fit,
    /// The budget's multiplier in the last Newton step.
    pub multiplier: f64,
    /// What a better intercept could take off the loss.
    pub intercept_gain: f64,
    null_intercept: Vec<f64>,
    trial: Fit,
    scratch: Rows,
}

/// A term with the knots that may enter it, before a step.
struct Start {
    term: Term,
    rays: Vec<Ray>,
}

impl Descent {
    /// Starts at the best model without knots.
    pub(super) fn new(sample: Sample) -> Result<Self> {
        let mut totals = vec![0.0; sample.n_classes];
        for (&class, weight) in sample.classes.iter().zip(&sample.weights) {
            totals[class as usize] += weight;
        }
        let mut null_intercept: Vec<f64> =
            totals.iter().map(|total| total.max(f64::MIN_POSITIVE).ln()).collect();
        center(&mut null_intercept);
        let constant = Feature::levels(&vec![0; sample.classes.len()])?;
        let mut intercept = Term::new(usize::MAX, constant, sample.n_classes);
        intercept.values.clone_from(&null_intercept);
        let mut descent = Self {
            model: Model { intercept, terms: Vec::new() },
            fit: Fit::new(&sample),
            multiplier: 0.0,
            intercept_gain: 0.0,
            null_intercept,
            trial: Fit::new(&sample),
            scratch: sample.zeros(),
            sample,
        };
        descent.shrink_to(0.0);
        Ok(descent)
    }

    /// Scales the model down to a budget.
    pub(super) fn shrink_to(&mut self, budget: f64) {
        self.model = self.model.clone().within(budget, &self.null_intercept);
        self.model.predict(&mut self.fit.eta);
        self.fit.update(&self.sample);
        self.fit_intercept();
    }

    /// Takes one step with the `candidates` added, at a guess at the budget's multiplier. Returns
    /// whether the loss fell by more than rounding.
    pub(super) fn step(&mut self, candidates: Vec<Candidate>, multiplier: f64, plan: Plan) -> bool {
        let starts = self.starts(candidates, multiplier, plan);
        let face =
            |start: &Start| Face::new(start.term.clone(), start.rays.clone(), &self.fit.masses);
        let faces = starts.iter().map(face).collect();
        let quadratic = Quadratic::new(&self.sample, &self.fit, &mut self.scratch, faces);
        let (ends, multiplier) = Newton::new(quadratic, plan).solve();
        let before = self.fit.loss;
        let noise = self.fit.noise + multiplier * self.model.spent_noise();
        for halvings in 0..MAX_HALVINGS {
            let terms = starts
                .iter()
                .zip(&ends)
                .map(|(start, end)| start.toward(end, 0.5_f64.powi(halvings)));
            let model = Model::new(terms.collect()).within(plan.budget, &self.null_intercept);
            model.predict(&mut self.trial.eta);
            self.trial.update(&self.sample);
            // A step that has been cut must earn its place, or it would hide that it failed.
            if self.trial.loss <= before + if halvings == 0 { 8.0 * noise } else { -noise } {
                std::mem::swap(&mut self.fit, &mut self.trial);
                (self.model, self.multiplier) = (model, multiplier);
                self.fit_intercept();
                return self.fit.loss < before - noise;
            }
        }
        false
    }

    /// The intercept, and then each term that has knots or candidates.
    fn starts(&self, candidates: Vec<Candidate>, multiplier: f64, plan: Plan) -> Vec<Start> {
        let n_knots = self.model.n_knots() + candidates.len();
        let entry_cost = plan.inexactness.max(LEAST_ENTRY_SHARE) * plan.budget / n_knots as f64;
        let hold = |term: &Term| Start {
            rays: (0..term.knots.len()).map(|knot| Ray::held(term, knot, multiplier)).collect(),
            term: term.clone(),
        };
        let mut starts: Vec<Start> = self.model.terms.iter().map(hold).collect();
        for Candidate { index, feature, lambda, knots, .. } in candidates {
            let found = starts.binary_search_by_key(&index, |start| start.term.index);
            let at = found.unwrap_or_else(|at| {
                let term = Term::new(index, feature.clone(), self.sample.n_classes);
                starts.insert(at, Start { term, rays: Vec::new() });
                at
            });
            starts[at].rays.extend(knots.into_iter().map(|(code, direction)| {
                let price = feature.penalty * feature.data.prices[code];
                let size = entry_cost / price;
                Ray { code, direction, size: 0.0, stiffness: lambda * price / size }
            }));
        }
        for Start { term, rays } in &mut starts {
            rays.sort_by_key(|ray| ray.code);
            *term = term.on_knots(rays.iter().map(|ray| ray.code).collect());
        }
        starts.insert(0, hold(&self.model.intercept));
        starts
    }

    /// Newton's method on the intercept alone, since the gap is a bound only at its optimum.
    fn fit_intercept(&mut self) {
        let (mut length, mut previous) = (1.0, f64::INFINITY);
        for _ in 0..MAX_INTERCEPT_STEPS {
            let intercept = &mut self.model.intercept;
            let mut gradient = vec![0.0; self.sample.n_classes];
            intercept.gather(&self.fit.residuals, &mut gradient);
            let mut step = gradient.clone();
            intercept.hessian(&self.fit.masses).factor().solve(&mut step);
            self.intercept_gain = inner(&gradient, &step);
            let gain = self.intercept_gain / self.fit.residual_size.max(f64::MIN_POSITIVE);
            let is_stuck = gain > 0.01 * std::mem::replace(&mut previous, gain);
            if gain <= INTERCEPT_ROUNDING * if is_stuck { 1e5 } else { 1.0 } {
                return;
            }
            center(&mut step);
            step.iter_mut().for_each(|step| *step *= -length);
            self.trial.eta.flat_mut().copy_from_slice(self.fit.eta.flat());
            intercept.spread(&step, &mut self.trial.eta);
            self.trial.update(&self.sample);
            if self.trial.loss <= self.fit.loss + self.fit.noise {
                std::mem::swap(&mut self.fit, &mut self.trial);
                axpy(1.0, &step, &mut intercept.values);
                length = 1.0;
            } else {
                length *= 0.25;
            }
        }
    }
}

impl Start {
    /// The term a `fraction` of the way to `end`, without the knots that have passed through zero.
    fn toward(&self, end: &Term, fraction: f64) -> Term {
        let mut term = end.clone();
        if fraction < 1.0 {
            term = end.on_knots(self.term.knots.clone());
            for (value, start) in term.values.iter_mut().zip(&self.term.values) {
                *value = start + fraction * (*value - start);
            }
        }
        let rays = self.rays.iter().filter(|ray| term.knots.binary_search(&ray.code).is_ok());
        let keep = rays.enumerate().map(|(knot, ray)| {
            let is_held = ray.size > 0.0 || end.knots.binary_search(&ray.code).is_ok();
            is_held && !ray.has_vanished(term.stencil(knot).along(&ray.direction, &term.values))
        });
        let keep: Vec<bool> = keep.collect();
        term.keeping(|knot| keep[knot])
    }
}
