//! A problem in a form that both the solver and the references can read.

use std::fmt;
use std::sync::Arc;

use saturating_splines::Result;
use saturating_splines::cgm::{
    Basis, Column, Feature, Function, Problem, Scaling, Settings, Shape, Solver, Tails,
};
use saturating_splines::loss::{Gamma, Logistic, Loss, Poisson, PseudoHuber, Squared, Tweedie};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Squared,
    PseudoHuber(f64),
    Logistic,
    Poisson,
    Gamma,
    Tweedie(f64),
}

pub(crate) const LOSSES: [Kind; 6] = [
    Kind::Squared,
    Kind::PseudoHuber(0.3),
    Kind::Logistic,
    Kind::Poisson,
    Kind::Gamma,
    Kind::Tweedie(1.4),
];
pub(crate) const SCALINGS: [Scaling; 2] = [Scaling::Quantile, Scaling::Range];

impl Kind {
    pub(crate) fn loss(self) -> Arc<dyn Loss> {
        match self {
            Self::Squared => Arc::new(Squared),
            Self::PseudoHuber(delta) => Arc::new(PseudoHuber::new(delta)),
            Self::Logistic => Arc::new(Logistic),
            Self::Poisson => Arc::new(Poisson),
            Self::Gamma => Arc::new(Gamma),
            Self::Tweedie(power) => Arc::new(Tweedie::new(power)),
        }
    }
}

/// Every supported combination of degree, tails and shape.
pub(crate) fn bases() -> Vec<Basis> {
    use Shape::*;
    use Tails::*;
    let shapes = [
        Any,
        Increasing,
        Decreasing,
        Convex,
        Concave,
        IncreasingConvex,
        IncreasingConcave,
        DecreasingConvex,
        DecreasingConcave,
    ];
    let mut bases = Vec::new();
    for degree in 0..=3 {
        for tails in [Flat, Level, Linear, Quadratic, Free, Hinge] {
            bases.extend(shapes.map(|shape| Basis { degree, tails, shape }));
        }
    }
    bases.retain(|basis| basis.validate().is_ok());
    bases
}

/// One feature.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub x: Vec<f64>,
    /// `None` if the values are the numbers of levels.
    pub basis: Option<Basis>,
    pub scaling: Scaling,
    pub penalty: f64,
}

impl Input {
    pub(crate) fn new(x: Vec<f64>, basis: Basis, scaling: Scaling) -> Self {
        Self { x, basis: Some(basis), scaling, penalty: 1.0 }
    }

    pub(crate) fn feature(&self, weights: Option<&[f64]>) -> Result<Feature> {
        let feature = match self.basis {
            Some(basis) => Feature::spline(Column::new(&self.x)?, basis, self.scaling, weights),
            None => Feature::levels(&self.x.iter().map(|&x| x as u32).collect::<Vec<_>>()),
        };
        feature?.with_penalty(self.penalty)
    }

    /// The distinct values, in ascending order.
    pub(crate) fn values(&self) -> Vec<f64> {
        let mut values = self.x.clone();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    }

    /// Where knots may be. From degree 2 on, each gap between values is cut into `parts`.
    pub(crate) fn grid(&self, parts: usize) -> Vec<f64> {
        let (values, parts) = (self.values(), if self.degree() < 2 { 1 } else { parts });
        let mut grid = vec![values[0]];
        for &[low, high] in values.array_windows() {
            let share = |part| part as f64 / parts as f64;
            grid.extend((1..parts).map(|part| low + share(part) * (high - low)));
            grid.push(high);
        }
        grid.dedup();
        grid
    }

    pub(crate) fn degree(&self) -> usize {
        self.basis.map_or(0, |basis| basis.degree)
    }

    /// How many of x, x² and x³ cost nothing.
    pub(crate) fn n_free(&self) -> usize {
        match self.basis.map(|basis| basis.tails) {
            Some(Tails::Linear) => 1,
            Some(Tails::Quadratic) => 2,
            Some(Tails::Free) => self.degree(),
            _ => 0,
        }
    }

    /// How many moments of the measure must vanish.
    pub(crate) fn n_moments(&self) -> usize {
        match self.basis.map(|basis| basis.tails) {
            None | Some(Tails::Hinge) => 0,
            Some(Tails::Level) => self.degree() + 1,
            _ => self.degree() - self.n_free(),
        }
    }

    /// Whether the function is constant on both sides.
    pub(crate) fn is_flat(&self) -> bool {
        self.n_moments() >= self.degree()
    }

    /// The relative error allowed in a fitted spline. High powers of close knots cancel, and along
    /// a growing tail they cancel further.
    pub(crate) fn accuracy(&self) -> f64 {
        match (self.degree().max(self.n_moments()), self.is_flat()) {
            (0 | 1, true) => 1e-9,
            (_, true) => 1e-7,
            (_, false) => 1e-5,
        }
    }

    /// The signs that the slope and the curvature must keep, or 0.
    pub(crate) fn signs(&self) -> (f64, f64) {
        match self.basis.map_or(Shape::Any, |basis| basis.shape) {
            Shape::Increasing => (1.0, 0.0),
            Shape::Decreasing => (-1.0, 0.0),
            Shape::Convex => (0.0, 1.0),
            Shape::Concave => (0.0, -1.0),
            Shape::IncreasingConvex => (1.0, 1.0),
            Shape::IncreasingConcave => (1.0, -1.0),
            Shape::DecreasingConvex => (-1.0, 1.0),
            Shape::DecreasingConcave => (-1.0, -1.0),
            _ => (0.0, 0.0),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub kind: Kind,
    pub y: Vec<f64>,
    pub inputs: Vec<Input>,
    pub weights: Option<Vec<f64>>,
    pub offset: Option<Vec<f64>>,
    pub bounds: Option<[f64; 2]>,
}

impl Case {
    pub(crate) fn new(kind: Kind, y: Vec<f64>, inputs: Vec<Input>) -> Self {
        Self { kind, y, inputs, weights: None, offset: None, bounds: None }
    }

    pub(crate) fn solver(&self, settings: Settings) -> Result<Solver> {
        let features = self.inputs.iter().map(|input| input.feature(self.weights.as_deref()));
        let mut problem =
            Problem::new(self.kind.loss(), self.y.clone(), features.collect::<Result<_>>()?);
        if let Some(weights) = &self.weights {
            problem = problem.weights(weights.clone());
        }
        if let Some(offset) = &self.offset {
            problem = problem.offset(offset.clone());
        }
        if let Some([lower, upper]) = self.bounds {
            problem = problem.bounds(lower, upper);
        }
        Solver::new(problem, settings)
    }

    /// The same problem with another basis and scaling for every feature.
    pub(crate) fn with(mut self, basis: Basis, scaling: Scaling) -> Self {
        for input in &mut self.inputs {
            (input.basis, input.scaling) = (Some(basis), scaling);
        }
        self
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn offset(&self, row: usize) -> f64 {
        self.offset.as_ref().map_or(0.0, |offset| offset[row])
    }

    /// One of the loss's methods at each row, times the row's weight.
    pub(crate) fn by_row(&self, eta: &[f64], method: fn(&dyn Loss, f64, f64) -> f64) -> Vec<f64> {
        let loss = self.kind.loss();
        (0..eta.len()).map(|row| self.weight(row) * method(&*loss, eta[row], self.y[row])).collect()
    }

    pub(crate) fn loss(&self, eta: &[f64]) -> f64 {
        self.by_row(eta, |loss, eta, y| loss.value(eta, y)).iter().sum()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bounded = if self.bounds.is_some() { " bounded" } else { "" };
        write!(f, "{:?}{bounded}, {} rows,", self.kind, self.y.len())?;
        self.inputs.iter().take(8).try_for_each(|input| match input.basis {
            Some(Basis { degree, tails, shape }) => write!(f, " {degree}-{tails:?}-{shape:?}"),
            None => write!(f, " levels"),
        })
    }
}

/// The knots of each spline in the model.
pub(crate) fn knots(solver: &Solver) -> Vec<(usize, Vec<f64>)> {
    let terms = solver.solution().unwrap().terms.into_iter();
    let knots = terms.filter_map(|term| match term.function {
        Function::Spline(spline) => Some((term.feature, spline.knots().to_vec())),
        Function::Levels(_) => None,
    });
    knots.collect()
}

pub(crate) fn value(function: &Function, x: f64) -> f64 {
    match function {
        Function::Spline(spline) => spline.value(x),
        Function::Levels(effects) => {
            effects.iter().find(|(level, _)| f64::from(*level) == x).map_or(0.0, |found| found.1)
        }
    }
}

/// `count` even steps from 0 to 1.
pub(crate) fn even(count: usize) -> Vec<f64> {
    (0..count).map(|index| index as f64 / (count - 1) as f64).collect()
}

pub(crate) fn map(values: &[f64], function: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().copied().map(function).collect()
}

/// The paper's problem: saturating splines under range scaling.
pub(crate) fn plain(kind: Kind, columns: &[&[f64]], y: &[f64]) -> Case {
    let inputs = columns.iter().map(|x| Input::new(x.to_vec(), Basis::default(), Scaling::Range));
    Case::new(kind, y.to_vec(), inputs.collect())
}
