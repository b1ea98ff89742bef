//! One problem for the estimator, with its objective and its minimum worked out independently.

use saturating_splines::nalgebra::{DMatrix, DVector};
use saturating_splines::prox::{
    ElasticNet, GroupLasso, LatentGroupLasso, Linear, Model, Operator, Penalty,
};
use saturating_splines::{Table, Target};

use crate::conic::{Program, constant};
use crate::data::Family;

pub(crate) fn operator(lambda: f64, penalty: &Penalty, factors: &[f64]) -> Box<dyn Operator> {
    match penalty.clone() {
        Penalty::Lasso => Box::new(ElasticNet::lasso(lambda).weights(factors)),
        Penalty::ElasticNet { l1_ratio } => {
            Box::new(ElasticNet::new(lambda, l1_ratio).weights(factors))
        }
        Penalty::Group(groups) => Box::new(GroupLasso::new(lambda, groups)),
        Penalty::SparseGroup { groups, l1_ratio } => {
            Box::new(GroupLasso::new(lambda, groups).l1_ratio(l1_ratio))
        }
        Penalty::LatentGroup(groups) => Box::new(LatentGroupLasso::new(lambda, groups)),
        _ => unreachable!("a penalty with no operator"),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) family: Family,
    pub(crate) x: DMatrix<f64>,
    pub(crate) y: Vec<f64>,
    pub(crate) weights: Vec<f64>,
    pub(crate) offset: Vec<f64>,
    pub(crate) penalty: Penalty,
    pub(crate) factors: Vec<f64>,
    pub(crate) standardize: bool,
}

impl Case {
    pub(crate) fn new(family: Family, (x, y): (DMatrix<f64>, Vec<f64>), penalty: Penalty) -> Self {
        let (weights, offset) = (vec![1.0; y.len()], vec![0.0; y.len()]);
        let factors = vec![1.0; x.ncols()];
        Self { family, x, y, weights, offset, penalty, factors, standardize: true }
    }

    pub(crate) fn table(&self) -> Table<'_> {
        Table::from_column_major(self.x.as_slice(), self.x.ncols()).unwrap().offset(&self.offset)
    }

    pub(crate) fn target(&self) -> Target<'_> {
        Target::new(&self.y).weights(&self.weights)
    }

    pub(crate) fn estimator(&self) -> Linear {
        let linear = Linear::with_loss(self.family.loss()).penalty(self.penalty.clone());
        let with_factor = |linear: Linear, (j, &f)| linear.penalty_factor(format!("x{j}"), f);
        self.factors.iter().enumerate().fold(linear.standardize(self.standardize), with_factor)
    }

    fn mean(&self, values: impl Iterator<Item = f64>) -> f64 {
        let rows = values.zip(&self.weights).filter(|(_, weight)| **weight > 0.0);
        rows.map(|(value, weight)| value * weight).sum::<f64>() / self.weights.iter().sum::<f64>()
    }

    /// Column j's mean, and the unit in which the penalty sees it.
    fn units(&self, j: usize) -> (f64, f64) {
        let first = self.x[(self.weights.iter().position(|&w| w > 0.0).unwrap(), j)];
        let mean = first + self.mean(self.x.column(j).iter().map(|x| x - first));
        let deviation = self.mean(self.x.column(j).iter().map(|x| (x - mean).powi(2))).sqrt();
        (mean, if self.standardize && deviation > 0.0 { deviation } else { 1.0 })
    }

    /// The objective at Clarabel's solution. Unlike the value that it reports, this is never
    /// below the true minimum.
    pub(crate) fn minimum(&self, lambda: f64) -> Option<f64> {
        let units: Vec<_> = (0..self.x.ncols()).map(|j| self.units(j)).collect();
        let x = self.x.map_with_location(|_, j, x| (x - units[j].0) / units[j].1);
        let mut program = Program::default();
        let (intercept, w) = (program.variables(1).remove(0), program.variables(x.ncols()));
        let base = |i: usize| intercept.plus(1.0, &constant(self.offset[i]));
        program.pay_loss(self.family, (&x, &self.y, &self.weights), base, &w);
        if lambda > 0.0 {
            program.pay_penalty(lambda, &self.penalty, &self.factors, &w);
        }
        let (_, solution) = program.solve()?;
        let w = &solution[1..=x.ncols()];
        let eta = (&x * DVector::from_column_slice(w)).add_scalar(solution[0])
            + DVector::from_column_slice(&self.offset);
        Some(self.objective_at(lambda, eta.as_slice(), w))
    }

    /// The objective, recomputed from a model's predictions and coefficients.
    pub(crate) fn objective(&self, model: &Model) -> f64 {
        let scaled = |(j, coefficient): (usize, f64)| coefficient * self.units(j).1;
        let w: Vec<f64> = model.coefficients().into_iter().enumerate().map(scaled).collect();
        self.objective_at(
            model.certificate().lambda,
            &model.predict_link(&self.table()).unwrap(),
            &w,
        )
    }

    fn objective_at(&self, lambda: f64, eta: &[f64], w: &[f64]) -> f64 {
        let loss = self.family.loss();
        let losses = eta.iter().zip(&self.y).map(|(&eta, &y)| loss.value(eta, y));
        self.mean(losses) + operator(lambda, &self.penalty, &self.factors).value(w)
    }
}
