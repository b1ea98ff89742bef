//! One proximal gradient step, with its line search and momentum.

use std::collections::VecDeque;
use std::mem::swap;

use super::operator::{max_norm, norm};
use super::{Method, Operator, Smooth};
use crate::simd::{self, dot};

/// How much a step that was accepted grows before the next trial.
const GROWTH: f64 = 1.1;
/// The Barzilai–Borwein search must improve on the worst of this many past objectives.
const WINDOW: usize = 10;
/// The share of the last step's length to which an iterative prox is solved.
const INEXACTNESS: f64 = 1e-3;

/// A point with F's value and gradient there.
#[derive(Clone)]
pub(super) struct Sample {
    pub(super) point: Vec<f64>,
    pub(super) value: f64,
    pub(super) gradient: Vec<f64>,
}

impl Sample {
    pub(super) fn new(smooth: &mut dyn Smooth, point: Vec<f64>) -> Self {
        let mut sample = Self { gradient: vec![0.0; point.len()], point, value: 0.0 };
        sample.evaluate(smooth);
        sample
    }

    fn evaluate(&mut self, smooth: &mut dyn Smooth) {
        self.value = smooth.evaluate(&self.point, &mut self.gradient);
    }

    pub(super) fn is_finite(&self) -> bool {
        self.value.is_finite() && self.gradient.iter().all(|slope| slope.is_finite())
    }

    fn copy_from(&mut self, other: &Self) {
        self.point.copy_from_slice(&other.point);
        self.gradient.copy_from_slice(&other.gradient);
        self.value = other.value;
    }
}

pub(super) struct Iterate<'a> {
    pub(super) smooth: &'a mut dyn Smooth,
    pub(super) operator: &'a dyn Operator,
    pub(super) memory: &'a mut Vec<f64>,
    pub(super) current: Sample,
    /// R at the current point.
    pub(super) penalty: f64,
    /// A subgradient of R at the current point, which the prox gives for nothing.
    pub(super) subgradient: Vec<f64>,
    method: Method,
    searches: bool,
    step: f64,
    /// Where the next step starts: the current point plus momentum.
    base: Sample,
    /// The point being tried, and after a step the previous point.
    trial: Sample,
    /// The trial point less the base.
    shift: Vec<f64>,
    /// Nesterov's sequence t_k.
    momentum: f64,
    accuracy: f64,
    recent: VecDeque<f64>,
}

impl<'a> Iterate<'a> {
    pub(super) fn new(
        smooth: &'a mut dyn Smooth,
        operator: &'a dyn Operator,
        memory: &'a mut Vec<f64>,
        start: Sample,
        method: Method,
        fixed_step: Option<f64>,
    ) -> Self {
        Self {
            step: fixed_step.unwrap_or_else(|| first_step(smooth, &start)),
            searches: fixed_step.is_none(),
            smooth,
            operator,
            memory,
            method,
            penalty: f64::INFINITY,
            subgradient: vec![0.0; start.point.len()],
            shift: vec![0.0; start.point.len()],
            base: start.clone(),
            trial: start.clone(),
            current: start,
            momentum: 1.0,
            accuracy: 0.0,
            recent: VecDeque::with_capacity(WINDOW),
        }
    }

    pub(super) fn objective(&self) -> f64 {
        self.current.value + self.penalty
    }

    /// Takes one step. Returns false, and stays, if no step gives a finite objective.
    pub(super) fn advance(&mut self) -> bool {
        let penalty = loop {
            let penalty = self.try_step();
            let finite = self.trial.is_finite() && penalty.is_finite();
            if finite && (!self.searches || self.accepts(penalty)) {
                break penalty;
            }
            self.step *= 0.5;
            if !self.searches || self.step < f64::MIN_POSITIVE {
                return false;
            }
        };
        swap(&mut self.current, &mut self.trial);
        self.penalty = penalty;
        self.accuracy = INEXACTNESS * max_norm(&self.shift);
        if self.recent.len() == WINDOW {
            self.recent.pop_front();
        }
        self.recent.push_back(self.objective());
        self.adapt_step();
        self.extrapolate();
        true
    }

    /// Fills the trial point, and returns R there.
    fn try_step(&mut self) -> f64 {
        let (base, trial) = (&self.base, &mut self.trial);
        trial.point.copy_from_slice(&base.point);
        simd::axpy(-self.step, &base.gradient, &mut trial.point);
        self.subgradient.copy_from_slice(&trial.point);
        let penalty =
            self.operator.prox_within(self.step, &mut trial.point, self.accuracy, self.memory);
        for (j, w) in trial.point.iter().enumerate() {
            self.subgradient[j] = (self.subgradient[j] - w) / self.step;
            self.shift[j] = w - base.point[j];
        }
        trial.evaluate(self.smooth);
        penalty
    }

    fn accepts(&self, penalty: f64) -> bool {
        let (base, trial) = (&self.base, &self.trial);
        let allowance = 0.5 * dot(&self.shift, &self.shift) / self.step;
        if self.method == Method::BarzilaiBorwein {
            let worst = self.recent.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            if trial.value + penalty < worst - 1e-4 * allowance {
                return true;
            }
        }
        // Is F below its quadratic model? Near the optimum the values cancel and only the
        // gradients can tell. Their bend bounds the excess, and for a short step is twice it.
        let bend = bend(&self.shift, base, trial);
        if self.smooth.is_quadratic() || allowance <= 1e-10 * base.value.abs() {
            return 0.5 * bend <= allowance;
        }
        bend.min(trial.value - base.value - dot(&base.gradient, &self.shift)) <= allowance
    }

    fn adapt_step(&mut self) {
        let length = dot(&self.shift, &self.shift);
        if !self.searches || length == 0.0 {
            return;
        }
        let next = match self.method {
            // Its rate is proved for steps that never grow.
            Method::Fista => self.step,
            Method::Ista | Method::RestartedFista => GROWTH * self.step,
            Method::BarzilaiBorwein => length / bend(&self.shift, &self.base, &self.current),
        };
        if next.is_finite() && next > 0.0 {
            self.step = next;
        }
    }

    /// Moves the base to the current point, and past it if the method has momentum.
    fn extrapolate(&mut self) {
        let (current, previous, base) = (&self.current, &self.trial, &mut self.base);
        let along = |(j, shift): (usize, &f64)| shift * (current.point[j] - previous.point[j]);
        let keeps_momentum = match self.method {
            Method::Ista | Method::BarzilaiBorwein => false,
            Method::Fista => true,
            Method::RestartedFista => self.shift.iter().enumerate().map(along).sum::<f64>() > 0.0,
        };
        let last = if keeps_momentum { self.momentum } else { 1.0 };
        self.momentum = 0.5 + (0.25 + last * last).sqrt();
        let reach = (last - 1.0) / self.momentum;
        base.copy_from(current);
        if reach == 0.0 {
            return;
        }
        for j in 0..base.point.len() {
            let push = reach * (current.point[j] - previous.point[j]);
            base.point[j] += push;
            base.gradient[j] += reach * (current.gradient[j] - previous.gradient[j]);
            base.value += 0.5 * push * (current.gradient[j] + base.gradient[j]);
        }
        // Those updates are exact only for a quadratic.
        if !self.smooth.is_quadratic() {
            base.evaluate(self.smooth);
        }
        if !base.is_finite() {
            base.copy_from(current);
            self.momentum = 1.0;
        }
    }
}

/// The change in the gradient, along `shift`.
fn bend(shift: &[f64], from: &Sample, to: &Sample) -> f64 {
    let changes = to.gradient.iter().zip(&from.gradient).map(|(to, from)| to - from);
    changes.zip(shift).map(|(change, shift)| change * shift).sum()
}

/// The inverse curvature along the gradient, which is at least 1/L in any units. The probe grows
/// until the gradient changes by more than rounding.
fn first_step(smooth: &mut dyn Smooth, start: &Sample) -> f64 {
    let mut direction = start.gradient.clone();
    if norm(&direction) == 0.0 {
        direction.copy_from_slice(&start.point);
    }
    let length = norm(&direction);
    let mut probe = start.clone();
    let mut distance = (1e-8 * norm(&start.point)).max(1e-60);
    while length > 0.0 && distance < 1e60 {
        probe.copy_from(start);
        simd::axpy(-distance / length, &direction, &mut probe.point);
        probe.evaluate(smooth);
        if !probe.is_finite() {
            return distance / length;
        }
        simd::axpy(-1.0, &start.gradient, &mut probe.gradient);
        let change = norm(&probe.gradient);
        if change > 1e-8 * norm(&start.gradient) {
            return distance / change;
        }
        distance *= 1e6;
    }
    1.0
}
