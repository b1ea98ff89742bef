//! Seeded random problems.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use saturating_splines::cgm::{Basis, Tails};

use super::case::{Case, Input, Kind, LOSSES, SCALINGS, bases};

/// What a problem's numbers are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Data {
    /// Continuous, skewed or tied features, and noisy targets.
    Noisy,
    /// A few rows of small integers, with copied columns: exact ties everywhere.
    Integer,
    /// One of the above in absurd units, or far from zero.
    Rescaled,
    /// Extreme values, values that nearly coincide, and weights of all sizes.
    Wild,
}

pub(crate) struct Random(Xoshiro256PlusPlus);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub(crate) fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub(crate) fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        self.uniform() < probability
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub(crate) fn vector(&mut self, length: usize, draw: impl Fn(&mut Self) -> f64) -> Vec<f64> {
        (0..length).map(|_| draw(self)).collect()
    }

    /// A problem with any loss, any mixture of terms, and sometimes bounds.
    pub(crate) fn mixture(&mut self, data: Data) -> Case {
        let (kind, all) = (self.pick(&LOSSES), bases());
        if self.chance(0.1) {
            let is_flat = |b: &Basis| b.degree < 2 && matches!(b.tails, Tails::Flat | Tails::Level);
            let basis = self.pick(&Vec::from_iter(all.into_iter().filter(is_flat)));
            return self.case(data, kind, &[Some(basis)], true);
        }
        let n_terms = self.pick(&[1, 1, 2, 3, 5]);
        let shared = self.chance(0.3).then(|| self.pick(&all));
        let term = |_| match self.below(10) {
            0 => None,
            1 | 2 => Some(Basis::default()),
            _ => shared.or(Some(self.pick(&all))),
        };
        let terms: Vec<_> = (0..n_terms).map(term).collect();
        self.case(data, kind, &terms, false)
    }

    /// A problem with these terms, where `None` stands for levels.
    pub(crate) fn case(
        &mut self,
        data: Data,
        kind: Kind,
        terms: &[Option<Basis>],
        is_bounded: bool,
    ) -> Case {
        let is_integer = data == Data::Integer || (data != Data::Noisy && self.chance(0.3));
        let n_rows = if is_integer { 2 + self.below(12) } else { 15 + self.below(30) };
        self.case_of_size(data, kind, terms, is_bounded, (n_rows, is_integer))
    }

    pub(crate) fn case_of_size(
        &mut self,
        data: Data,
        kind: Kind,
        terms: &[Option<Basis>],
        is_bounded: bool,
        (n_rows, is_integer): (usize, bool),
    ) -> Case {
        let mut inputs: Vec<Input> = Vec::new();
        for &basis in terms {
            let x = match basis {
                None => self.integers(n_rows),
                _ if is_integer => self.integer_column(n_rows, &inputs),
                _ => self.noisy_column(n_rows),
            };
            let penalty = self.pick(&[1.0, 1.0, 1.0, 0.5, 3.0]);
            inputs.push(Input { x, basis, scaling: self.pick(&SCALINGS), penalty });
        }
        let y =
            if is_integer { self.integer_target(kind, n_rows) } else { self.target(kind, &inputs) };
        let mut case = Case::new(kind, y, inputs);
        let small = |random: &mut Self| match is_integer {
            true => random.below(3) as f64,
            false => 2.0 * random.uniform() - 0.8,
        };
        case.weights = self.chance(0.4).then(|| self.vector(n_rows, |r| 1.0 + small(r)));
        case.offset = self.chance(0.25).then(|| self.vector(n_rows, small));
        if is_bounded {
            let lower = small(self) - 0.5;
            let upper = lower + 1.0 + small(self);
            let choices = [[lower, upper], [lower, f64::INFINITY], [f64::NEG_INFINITY, upper]];
            case.bounds = Some(self.pick(&choices));
        }
        match data {
            Data::Rescaled => self.rescale(&mut case),
            Data::Wild => self.make_wild(&mut case),
            Data::Noisy | Data::Integer => {}
        }
        case
    }

    fn integers(&mut self, n_rows: usize) -> Vec<f64> {
        let n_values = self.pick(&[2, 3, 5, 8]);
        self.vector(n_rows, |random| random.below(n_values) as f64)
    }

    fn integer_column(&mut self, n_rows: usize, earlier: &[Input]) -> Vec<f64> {
        match self.below(4) {
            0 => (0..n_rows).map(|row| row as f64).collect(),
            1 if !earlier.is_empty() => {
                let (first, second) = (self.pick(earlier).x, self.pick(earlier).x);
                let (a, b) = self.pick(&[(1.0, 0.0), (-1.0, 0.0), (3.0, 0.0), (1.0, 1.0)]);
                first.iter().zip(second).map(|(first, second)| a * first + b * second).collect()
            }
            _ => self.integers(n_rows),
        }
    }

    fn noisy_column(&mut self, n_rows: usize) -> Vec<f64> {
        let style = self.below(5);
        self.vector(n_rows, |random| match style {
            0 => random.uniform(),
            1 => random.normal(),
            2 => random.normal().exp(),
            3 => random.normal().max(0.0),
            _ => (3.0 * random.normal()).round(),
        })
    }

    fn integer_target(&mut self, kind: Kind, n_rows: usize) -> Vec<f64> {
        let n_values = if kind == Kind::Logistic { 2 } else { self.pick(&[2, 4]) };
        let (period, lowest) = (self.below(4), usize::from(kind == Kind::Gamma));
        let target = |row: usize| row.checked_div(period).unwrap_or_else(|| self.below(4));
        (0..n_rows).map(target).map(|y| (lowest + y % n_values) as f64).collect()
    }

    fn target(&mut self, kind: Kind, inputs: &[Input]) -> Vec<f64> {
        let (rate, phase) = (1.0 + 3.0 * self.uniform(), 6.0 * self.uniform());
        let target = |row: usize| {
            let signal = inputs.iter().take(2).map(|input| (rate * input.x[row] + phase).sin());
            let eta = signal.sum::<f64>() + 0.3 * self.normal();
            match kind {
                Kind::Squared | Kind::PseudoHuber(_) => eta,
                Kind::Logistic => f64::from(eta + self.normal() > 0.0),
                Kind::Poisson => (2.0 * self.uniform() * eta.exp()).round(),
                Kind::Gamma => eta.exp(),
                Kind::Tweedie(_) => (eta.exp() - 0.5).max(0.0),
            }
        };
        (0..inputs[0].x.len()).map(target).collect()
    }

    fn rescale(&mut self, case: &mut Case) {
        for input in case.inputs.iter_mut().filter(|input| input.basis.is_some()) {
            let shift = self.pick(&[0.0, 0.0, 1e3, -1e6]);
            let unit = self.pick(&[1e-30, 1e-6, 1.0, 1e9, 1e30]);
            input.x.iter_mut().for_each(|x| *x = (*x + shift) * unit);
        }
        let unit = self.pick(&[1e-9, 1.0, 1e9]);
        case.weights.iter_mut().flatten().for_each(|weight| *weight *= unit);
        let (unit, shift) = self.pick(&[(1e-9, 0.0), (1e9, 0.0), (1.0, 1e6), (1.0, 0.0)]);
        match &mut case.kind {
            Kind::Logistic => return,
            Kind::PseudoHuber(delta) => *delta *= unit,
            Kind::Squared => {}
            _ => {
                case.bounds.iter_mut().flatten().for_each(|bound| *bound += unit.ln());
                return case.y.iter_mut().for_each(|y| *y *= unit);
            }
        }
        let heights = case.y.iter_mut().chain(case.bounds.iter_mut().flatten());
        heights.for_each(|y| *y = (*y + shift) * unit);
        case.offset.iter_mut().flatten().for_each(|offset| *offset *= unit);
    }

    fn make_wild(&mut self, case: &mut Case) {
        let n_rows = case.y.len();
        for input in case.inputs.iter_mut().filter(|input| input.basis.is_some()) {
            let (row, other) = (self.below(n_rows), self.below(n_rows));
            match self.below(4) {
                0 if input.values().len() > 4 => {
                    // A growing tail cannot reach further and keep its digits.
                    let extremes =
                        if input.is_flat() { [1e4, -1e8, 1e15] } else { [30.0, -100.0, 100.0] };
                    input.x[row] = self.pick(&extremes);
                }
                1 => input.x[row] = input.x[other] + self.pick(&[1e-5, 1e-9]),
                // Rounded, so that no two values are close enough for the solver to merge them.
                2 => input.x.iter_mut().for_each(|x| *x = (1e9 * x.powi(3)).round() * 1e-9),
                _ => {}
            }
        }
        if self.chance(0.2) {
            case.weights = Some(self.vector(n_rows, |random| (3.0 * random.normal()).exp()));
        }
        if self.chance(0.2) && case.kind != Kind::Logistic {
            let is_robust = matches!(case.kind, Kind::PseudoHuber(_));
            case.y[self.below(n_rows)] = self.pick(&[1e3, if is_robust { 1e30 } else { 1e6 }]);
        }
    }
}
