//! Cone programs, written as expressions and solved by Clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{self, *};
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SolverStatus};

/// A constant plus multiples of variables.
#[derive(Clone, Default)]
pub(crate) struct Affine {
    constant: f64,
    terms: Vec<(usize, f64)>,
}

pub(crate) fn constant(constant: f64) -> Affine {
    Affine { constant, terms: Vec::new() }
}

impl Affine {
    /// `self + multiple * other`.
    pub(crate) fn plus(&self, multiple: f64, other: &Self) -> Self {
        let scaled = other.terms.iter().map(|&(j, a)| (j, multiple * a));
        let terms = self.terms.iter().copied().chain(scaled).collect();
        Self { constant: self.constant + multiple * other.constant, terms }
    }

    pub(crate) fn times(&self, multiple: f64) -> Self {
        constant(0.0).plus(multiple, self)
    }
}

#[derive(Default)]
pub(crate) struct Program {
    n_variables: usize,
    cost: Affine,
    rows: Vec<Affine>,
    cones: Vec<SupportedConeT<f64>>,
}

impl Program {
    pub(crate) fn variables(&mut self, count: usize) -> Vec<Affine> {
        self.n_variables += count;
        let variable = |j| Affine { constant: 0.0, terms: vec![(j, 1.0)] };
        (self.n_variables - count..self.n_variables).map(variable).collect()
    }

    pub(crate) fn pay(&mut self, price: f64, amount: &Affine) {
        self.cost = self.cost.plus(price, amount);
    }

    pub(crate) fn require(
        &mut self,
        cone: SupportedConeT<f64>,
        rows: impl IntoIterator<Item = Affine>,
    ) {
        self.cones.push(cone);
        self.rows.extend(rows);
    }

    pub(crate) fn at_most(&mut self, smaller: &Affine, larger: &Affine) {
        self.require(NonnegativeConeT(1), [larger.plus(-1.0, smaller)]);
    }

    /// A variable that is at least the Euclidean norm of `entries`.
    pub(crate) fn norm(&mut self, entries: &[Affine]) -> Affine {
        let bound = self.variables(1);
        self.require(SecondOrderConeT(1 + entries.len()), [&bound, entries].concat());
        bound[0].clone()
    }

    pub(crate) fn exp(&mut self, power: Affine) -> Affine {
        let bound = self.variables(1).remove(0);
        self.require(ExponentialConeT(), [power, constant(1.0), bound.clone()]);
        bound
    }

    /// The least cost, if Clarabel is sure of it.
    pub(crate) fn minimum(&self) -> Option<f64> {
        self.solve().map(|(cost, _)| cost)
    }

    /// The least cost, and the variables in the order of their making.
    pub(crate) fn solve(&self) -> Option<(f64, Vec<f64>)> {
        let dense = |affine: &Affine, sign: f64| {
            let mut row = vec![0.0; self.n_variables];
            affine.terms.iter().for_each(|&(j, a)| row[j] += sign * a);
            row
        };
        let a: Vec<Vec<f64>> = self.rows.iter().map(|row| dense(row, -1.0)).collect();
        let b: Vec<f64> = self.rows.iter().map(|row| row.constant).collect();
        let (p, q) =
            (CscMatrix::zeros((self.n_variables, self.n_variables)), dense(&self.cost, 1.0));
        let settings =
            DefaultSettings { verbose: false, max_step_fraction: 0.9, ..Default::default() };
        let mut solver =
            DefaultSolver::new(&p, &q, &CscMatrix::from(&a), &b, &self.cones, settings).unwrap();
        solver.solve();
        (solver.solution.status == SolverStatus::Solved)
            .then_some((solver.solution.obj_val + self.cost.constant, solver.solution.x))
    }
}
