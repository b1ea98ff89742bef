//! One feature's vector-valued function, held by its values at *nodes*.
//!
//! A node is a knot of a spline of degree 1, a stretch between the knots of a step function, or a
//! level. Any values at the nodes give a feasible function, and each node touches only nearby rows.

use std::ops::Range;

use super::rows::{center, inner};
use crate::cgm::data::{Data, Family};
use crate::cgm::{Feature, Function};
use crate::measure::{Piece, Spline};
use crate::simd::axpy;
use crate::{Error, Result};

/// How a function runs between its knots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Segments,
    /// Without knots it is a constant, such as the intercept.
    Steps,
    Levels,
}

impl Form {
    pub(super) fn of(data: &Data) -> Self {
        match data.family {
            Family::Levels if !data.is_constant() => Self::Levels,
            _ if data.basis().degree == 1 => Self::Segments,
            _ => Self::Steps,
        }
    }
}

/// Codes on which a function is its value at `node`, or runs from there to the next node's.
pub(super) struct Span {
    pub codes: Range<usize>,
    pub node: usize,
    pub is_sloped: bool,
}

/// The nodes that a knot's weight depends on, each with its factor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stencil {
    first: usize,
    factors: [f64; 3],
    len: usize,
}

impl Stencil {
    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        (self.first..).zip(self.factors[..self.len].iter().copied())
    }

    /// Writes the knot's weight for these values at the nodes.
    #[inline(always)]
    pub(super) fn apply(&self, values: &[f64], weight: &mut [f64]) {
        weight.fill(0.0);
        let n_classes = weight.len();
        for (node, factor) in self.iter() {
            axpy(factor, &values[node * n_classes..][..n_classes], weight);
        }
    }

    /// The transpose of [`apply`](Self::apply), scaled and added to `sums`.
    #[inline(always)]
    pub(super) fn add_back(&self, scale: f64, vector: &[f64], sums: &mut [f64]) {
        for (node, factor) in self.iter() {
            axpy(scale * factor, vector, &mut sums[node * vector.len()..][..vector.len()]);
        }
    }

    /// The part of the knot's weight along `direction`.
    #[inline(always)]
    pub(super) fn along(&self, direction: &[f64], values: &[f64]) -> f64 {
        let part = |(node, factor)| factor * inner(direction, &values[node * direction.len()..]);
        self.iter().map(part).sum()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    /// The feature's place in the problem.
    pub index: usize,
    pub feature: Feature,
    pub n_classes: usize,
    /// The code of each knot, in ascending order. Segments have none, or at least two.
    pub knots: Vec<usize>,
    /// One vector of classes per node.
    pub values: Vec<f64>,
}

impl Term {
    /// The function that is zero.
    pub(super) fn new(index: usize, feature: Feature, n_classes: usize) -> Self {
        let n_nodes = usize::from(Form::of(&feature.data) != Form::Levels);
        Self {
            index,
            feature,
            n_classes,
            knots: Vec::new(),
            values: vec![0.0; n_nodes * n_classes],
        }
    }

    pub(super) fn data(&self) -> &Data {
        &self.feature.data
    }

    pub(super) fn form(&self) -> Form {
        Form::of(self.data())
    }

    pub(super) fn n_nodes(&self) -> usize {
        self.values.len() / self.n_classes
    }

    fn node(&self, node: usize) -> &[f64] {
        &self.values[node * self.n_classes..][..self.n_classes]
    }

    pub(super) fn position(&self, knot: usize) -> f64 {
        self.data().values()[self.knots[knot]]
    }

    pub(super) fn price(&self, knot: usize) -> f64 {
        self.feature.penalty * self.data().prices[self.knots[knot]]
    }

    /// They cover every code, but for the levels that have no effect.
    pub(super) fn spans(&self) -> impl Iterator<Item = Span> {
        let (form, knots, n_codes) = (self.form(), &self.knots, self.data().values().len());
        (usize::from(form == Form::Levels)..=knots.len()).map(move |gap| {
            let start = gap.checked_sub(1).map_or(0, |knot| knots[knot]);
            let end = knots.get(gap).copied().unwrap_or(n_codes);
            let (codes, node) = match form {
                Form::Segments => (start..end, gap.saturating_sub(1)),
                Form::Steps => (start..end, gap),
                Form::Levels => (start..start + 1, gap - 1),
            };
            Span { codes, node, is_sloped: form == Form::Segments && gap > 0 && gap < knots.len() }
        })
    }

    pub(super) fn stencil(&self, knot: usize) -> Stencil {
        let slope = |left: usize| 1.0 / (self.position(left + 1) - self.position(left));
        let (first, factors, len) = match self.form() {
            Form::Levels => (knot, [1.0, 0.0, 0.0], 1),
            Form::Steps => (knot, [-1.0, 1.0, 0.0], 2),
            Form::Segments if knot == 0 => (0, [-slope(0), slope(0), 0.0], 2),
            Form::Segments if knot + 1 == self.knots.len() => {
                (knot - 1, [slope(knot - 1), -slope(knot - 1), 0.0], 2)
            }
            Form::Segments => {
                let (before, after) = (slope(knot - 1), slope(knot));
                (knot - 1, [before, -before - after, after], 3)
            }
        };
        Stencil { first, factors, len }
    }

    pub(super) fn weight(&self, knot: usize) -> Vec<f64> {
        let mut weight = vec![0.0; self.n_classes];
        self.stencil(knot).apply(&self.values, &mut weight);
        center(&mut weight);
        weight
    }

    /// The norm of a knot's weight.
    pub(super) fn size(&self, knot: usize) -> f64 {
        let weight = self.weight(knot);
        inner(&weight, &weight).sqrt()
    }

    /// The size that rounding the values at the nodes can give a knot.
    pub(super) fn size_noise(&self, knot: usize) -> f64 {
        let length = |node| inner(self.node(node), self.node(node)).sqrt();
        let stencil = self.stencil(knot);
        f64::EPSILON * stencil.iter().map(|(node, factor)| factor.abs() * length(node)).sum::<f64>()
    }

    pub(super) fn spent(&self) -> f64 {
        (0..self.knots.len()).map(|knot| self.price(knot) * self.size(knot)).sum()
    }

    /// Appends the function's value at a code to `values`.
    pub(super) fn push_value(&self, code: usize, values: &mut Vec<f64>) {
        let passed = self.knots.partition_point(|&knot| knot <= code);
        let left = passed.saturating_sub(1);
        match self.form() {
            Form::Steps => values.extend(self.node(passed)),
            Form::Levels if self.knots.get(left) == Some(&code) => values.extend(self.node(left)),
            Form::Levels => values.resize(values.len() + self.n_classes, 0.0),
            Form::Segments if passed == 0 || passed == self.knots.len() => {
                values.extend(self.node(left));
            }
            Form::Segments => {
                let (start, end) = (self.position(left), self.position(passed));
                let fraction = (self.data().values()[code] - start) / (end - start);
                let ends = self.node(left).iter().zip(self.node(passed));
                values.extend(ends.map(|(left, right)| left + fraction * (right - left)));
            }
        }
    }

    /// The function on other knots that agrees with this one at their nodes.
    pub(super) fn on_knots(&self, mut knots: Vec<usize>) -> Self {
        let form = self.form();
        if form == Form::Segments && knots.len() < 2 {
            knots.clear();
        }
        let first = match form {
            Form::Steps | Form::Segments if knots.is_empty() => Some(self.data().anchor),
            Form::Steps => Some(0),
            Form::Segments | Form::Levels => None,
        };
        let mut values = Vec::with_capacity((knots.len() + 1) * self.n_classes);
        first.iter().chain(&knots).for_each(|&code| self.push_value(code, &mut values));
        Self { knots, values, feature: self.feature.clone(), ..*self }
    }

    /// The function without the knots, counted from 0, that are not to be kept.
    pub(super) fn keeping(&self, keep: impl Fn(usize) -> bool) -> Self {
        let kept = (0..self.knots.len()).filter(|&knot| keep(knot));
        self.on_knots(kept.map(|knot| self.knots[knot]).collect())
    }

    /// One class's function, in the feature's own units.
    pub(super) fn function(&self, class: usize) -> Result<Function> {
        let (data, value) = (self.data(), |node: usize| self.node(node)[class]);
        if self.form() == Form::Levels {
            let effect = |knot| (self.position(knot) as u32, value(knot));
            return Ok(Function::Levels((0..self.knots.len()).map(effect).collect()));
        }
        let raw = |&code: &usize| data.raw_position(&data.knot(code, 1.0));
        let knots: Vec<f64> = self.knots.iter().map(raw).collect();
        let piece = |Span { node, is_sloped, .. }| match is_sloped {
            false => Piece::constant(value(node)),
            true => Piece {
                origin: knots[node],
                scale: 1.0 / (knots[node + 1] - knots[node]),
                coefficients: [value(node), value(node + 1) - value(node), 0.0, 0.0],
            },
        };
        let pieces = self.spans().map(piece).collect();
        let overflow =
            |_| Error::Overflow { what: format!("the function of feature {}", self.index) };
        Spline::new(data.basis().degree, knots, pieces).map(Function::Spline).map_err(overflow)
    }
}
