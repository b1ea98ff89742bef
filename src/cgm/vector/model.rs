//! The terms that are in use, and what they add up to.

use super::rows::{Rows, center};
use super::term::{Form, Term};
use crate::Result;
use crate::cgm::{self, Solution};
use crate::simd::axpy;

/// A knot is dust if its size is at most this many times what rounding can give it.
const DUST: f64 = 4.0;

#[derive(Clone, Debug)]
pub(super) struct Model {
    /// A term without knots.
    pub intercept: Term,
    /// In the order of their features. Each has knots, and each knot has a weight.
    pub terms: Vec<Term>,
}

impl Model {
    /// The sum of an intercept, which comes first, and other terms. It drops what is only
    /// rounding, and holds each spline at zero on its anchor so that no constant can drift.
    pub(super) fn new(mut terms: Vec<Term>) -> Self {
        let mut intercept = terms.remove(0);
        for term in &mut terms {
            if term.form() != Form::Levels {
                let mut constant = Vec::new();
                term.push_value(term.data().anchor, &mut constant);
                axpy(1.0, &constant, &mut intercept.values);
                let nodes = term.values.chunks_exact_mut(constant.len());
                nodes.for_each(|node| axpy(-1.0, &constant, node));
            }
            term.values.chunks_exact_mut(term.n_classes).for_each(center);
            while let Some(dust) = (0..term.knots.len())
                .find(|&knot| term.size(knot) <= (DUST * term.size_noise(knot)).max(1e-150))
            {
                *term = term.keeping(|knot| knot != dust);
            }
        }
        center(&mut intercept.values);
        terms.retain(|term| !term.knots.is_empty());
        Self { intercept, terms }
    }

    pub(super) fn n_knots(&self) -> usize {
        self.terms.iter().map(|term| term.knots.len()).sum()
    }

    pub(super) fn spent(&self) -> f64 {
        self.terms.iter().map(Term::spent).sum()
    }

    /// The budget that rounding can account for.
    pub(super) fn spent_noise(&self) -> f64 {
        let of_term = |term: &Term| {
            (0..term.knots.len()).map(|knot| term.price(knot) * term.size_noise(knot)).sum::<f64>()
        };
        self.terms.iter().map(of_term).sum()
    }

    /// Moves toward the model without knots, whose intercept is `null`, until within `budget`.
    pub(super) fn within(mut self, budget: f64, null: &[f64]) -> Self {
        let spent = self.spent();
        if spent <= budget {
            return self;
        }
        let scale = budget / spent;
        self.terms.insert(0, self.intercept);
        self.terms.iter_mut().flat_map(|term| &mut term.values).for_each(|value| *value *= scale);
        axpy(1.0 - scale, null, &mut self.terms[0].values);
        Self::new(self.terms)
    }

    /// Writes each row's scores.
    pub(super) fn predict(&self, eta: &mut Rows) {
        eta.flat_mut().fill(0.0);
        self.intercept.spread(&self.intercept.values, eta);
        self.terms.iter().for_each(|term| term.spread(&term.values, eta));
    }

    /// One additive function per class. Each term reports the budget of all classes together.
    pub(super) fn solutions(&self) -> Result<Vec<Solution>> {
        let budgets: Vec<f64> = self.terms.iter().map(Term::spent).collect();
        let solution = |(class, &intercept): (usize, &f64)| {
            let terms = self.terms.iter().zip(&budgets).map(|(term, &budget)| {
                Ok(cgm::Term { feature: term.index, function: term.function(class)?, budget })
            });
            Ok(Solution { intercept, terms: terms.collect::<Result<_>>()? })
        };
        self.intercept.values.iter().enumerate().map(solution).collect()
    }
}
