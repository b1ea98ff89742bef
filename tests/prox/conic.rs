//! The same problems as cone programs, solved by Clarabel.

#[path = "../common/program.rs"]
mod program;

use clarabel::solver::SupportedConeT::{SecondOrderConeT, ZeroConeT};
pub(crate) use program::{Affine, Program, constant};
use saturating_splines::nalgebra::DMatrix;
use saturating_splines::prox::{Groups, Penalty};

use crate::data::{DELTA, Family, POWER};

impl Program {
    pub(crate) fn abs(&mut self, value: &Affine) -> Affine {
        self.norm(std::slice::from_ref(value))
    }

    pub(crate) fn half_square(&mut self, value: &Affine) -> Affine {
        let bound = self.variables(1).remove(0);
        let [above, below] = [0.5, -0.5].map(|shift| bound.plus(1.0, &constant(shift)));
        self.require(SecondOrderConeT(3), [above, below, value.clone()]);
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
}
