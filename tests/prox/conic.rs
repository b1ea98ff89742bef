//! The same problems as cone programs, solved by Clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{self, *};
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SolverStatus};
use saturating_splines::nalgebra::DMatrix;
use saturating_splines::prox::{Groups, Penalty};

use crate::data::{DELTA, Family, POWER};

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

    fn require(&mut self, cone: SupportedConeT<f64>, rows: impl IntoIterator<Item = Affine>) {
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

    pub(crate) fn abs(&mut self, value: &Affine) -> Affine {
        self.norm(std::slice::from_ref(value))
    }

    pub(crate) fn half_square(&mut self, value: &Affine) -> Affine {
        let bound = self.variables(1).remove(0);
        let [above, below] = [0.5, -0.5].map(|shift| bound.plus(1.0, &constant(shift)));
        self.require(SecondOrderConeT(3), [above, below, value.clone()]);
        bound
    }

    fn exp(&mut self, power: Affine) -> Affine {
        let bound = self.variables(1).remove(0);
        self.require(ExponentialConeT(), [power, constant(1.0), bound.clone()]);
        bound
    }

    fn loss(&mut self, family: Family, eta: &Affine, y: f64) -> Affine {
        let residual = eta.plus(-1.0, &constant(y));
        // Each form is the loss up to a constant, so it comes with its value at η = 0.
        let (form, at_zero) = match family {
            Family::Squared => (self.half_square(&residual), 0.5 * y * y),
            Family::PseudoHuber => {
                (self.norm(&[residual, constant(DELTA)]).times(DELTA), DELTA * y.hypot(DELTA))
            }
            Family::Logistic => {
                let softplus = self.variables(1).remove(0);
                let shares = [softplus.times(-1.0), eta.plus(-1.0, &softplus)].map(|a| self.exp(a));
                self.at_most(&shares[0].plus(1.0, &shares[1]), &constant(1.0));
                (softplus.plus(-y, eta), 2_f64.ln())
            }
            Family::Poisson => (self.exp(eta.clone()).plus(-y, eta), 1.0),
            Family::Gamma => (eta.plus(y, &self.exp(eta.times(-1.0))), y),
            Family::Tweedie => {
                let (up, down) = (2.0 - POWER, POWER - 1.0);
                let rising = self.exp(eta.times(up)).times(1.0 / up);
                let falling = if y > 0.0 { self.exp(eta.times(-down)) } else { constant(0.0) };
                (rising.plus(y / down, &falling), 1.0 / up + y / down)
            }
        };
        form.plus(1.0, &constant(family.loss().value(0.0, y) - at_zero))
    }

    /// Pays the weighted mean loss of `base + x w`.
    pub(crate) fn pay_loss(
        &mut self,
        family: Family,
        (x, y, weights): (&DMatrix<f64>, &[f64], &[f64]),
        base: impl Fn(usize) -> Affine,
        w: &[Affine],
    ) {
        let total: f64 = weights.iter().sum();
        for i in (0..y.len()).filter(|&i| weights[i] > 0.0) {
            let eta = w.iter().enumerate().fold(base(i), |eta, (j, w)| eta.plus(x[(i, j)], w));
            let loss = self.loss(family, &eta, y[i]);
            self.pay(weights[i] / total, &loss);
        }
    }

    /// Pays λ times the penalty. `factors` apply to the lasso and the elastic net.
    pub(crate) fn pay_penalty(
        &mut self,
        lambda: f64,
        penalty: &Penalty,
        factors: &[f64],
        w: &[Affine],
    ) {
        let (l1, ridge, groups) = match penalty {
            Penalty::Lasso => (1.0, 0.0, None),
            Penalty::ElasticNet { l1_ratio } => (*l1_ratio, 1.0 - l1_ratio, None),
            Penalty::Group(groups) => (0.0, 0.0, Some(groups)),
            Penalty::SparseGroup { groups, l1_ratio } => (*l1_ratio, 0.0, Some(groups)),
            Penalty::LatentGroup(groups) => return self.pay_latent(lambda, groups, w),
            _ => unreachable!("a penalty with no conic form"),
        };
        for (w, factor) in w.iter().zip(factors).filter(|(_, factor)| **factor > 0.0) {
            for (share, form) in
                [(l1, Self::abs as fn(&mut _, &_) -> _), (ridge, Self::half_square)]
            {
                if share > 0.0 {
                    let amount = form(self, w);
                    self.pay(lambda * factor * share, &amount);
                }
            }
        }
        for (members, weight) in groups.into_iter().flat_map(Groups::iter) {
            let entries: Vec<Affine> = members.iter().map(|&j| w[j].clone()).collect();
            self.pay_norm(lambda * (1.0 - l1) * weight, &entries);
        }
    }

    fn pay_norm(&mut self, price: f64, entries: &[Affine]) {
        if price > 0.0 {
            let norm = self.norm(entries);
            self.pay(price, &norm);
        }
    }

    fn pay_latent(&mut self, lambda: f64, groups: &Groups, w: &[Affine]) {
        let mut rest = w.to_vec();
        for (members, weight) in groups.iter() {
            let parts = self.variables(members.len());
            members.iter().zip(&parts).for_each(|(&j, part)| rest[j] = rest[j].plus(-1.0, part));
            self.pay_norm(lambda * weight, &parts);
        }
        self.require(ZeroConeT(rest.len()), rest);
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
