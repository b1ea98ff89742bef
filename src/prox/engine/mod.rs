//! The estimators' engine: proximal Newton steps on a working set, warm from one λ to the next.
//!
//! Each round minimises the penalty plus a quadratic model of the loss over the working set, and
//! searches along that step. Once the gap within the set is small, safe screening finds the blocks
//! outside it that are not optimal at zero. They join, and the gap is then the whole problem's.
//!
//! `rounds` holds that loop, and `inner` picks the method for each model: `newton`, `descent` or
//! `first_order`. The loss is an `objective`, kept as `rows` or, for tall least squares, `moments`.

mod blocks;
mod cholesky;
mod descent;
mod design;
mod first_order;
mod free;
mod gram;
mod inner;
mod moments;
mod newton;
mod objective;
mod problem;
mod rounds;
mod rows;
mod screen;
mod surface;
mod working_set;

pub(super) use blocks::Block;
use blocks::Regularizer;
use free::FreeVariables;
use inner::Inner;
use objective::Objective;
pub(super) use problem::{Layout, Problem};
use screen::Screen;
use working_set::WorkingSet;

use crate::{Error, Result, limits};

/// The share of the ℓ₁ term that stands in for a smaller one in λ_max, which for ridge is infinite.
const MIN_L1_RATIO: f64 = 1e-3;

/// When one fit stops.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) tolerance: f64,
    pub(super) max_iterations: usize,
}

pub(super) struct Engine<'a> {
    objective: Box<dyn Objective + 'a>,
    layout: Layout,
    /// The mean and scale of each variable's column.
    units: Vec<(f64, f64)>,
    free: FreeVariables,
    /// The Newton decrement that the free variables are left with.
    unsettled: f64,
    working: WorkingSet,
    screen: Screen,
    inner: Inner,
    /// The loss with only the free variables, and what rounding leaves uncertain in it.
    null_loss: f64,
    null_rounding: f64,
    lambda_max: f64,
    /// The λ last solved.
    lambda: f64,
}

impl<'a> Engine<'a> {
    /// Fits the unpenalised variables.
    pub(super) fn new(problem: Problem<'a>, layout: Layout) -> Result<Self> {
        let (n_rows, n_free, is_quadratic) =
            (problem.n_rows(), layout.n_free(), problem.is_quadratic());
        limits::check(
            "the number of unpenalised coefficients",
            n_free - 1,
            limits::MAX_UNPENALIZED,
        )?;
        let (mut objective, columns, intercept) = problem.start(&layout);
        if !(objective.value() + objective.rounding()).is_finite() {
            return Err(Error::Overflow { what: "the loss".to_owned() });
        }
        let units: Vec<_> = columns.iter().map(|column| (column.mean, column.scale)).collect();
        let spreads = columns.iter().map(|column| column.spread()).collect();

        let mut point = vec![0.0; n_free];
        point[0] = intercept / units[0].1;
        let null_rounding = objective.rounding();
        let mut free = FreeVariables::new(n_free, is_quadratic, objective.unit());
        let unsettled = free.settle(&mut *objective, &mut point);
        objective.refresh();
        let mut engine = Self {
            working: WorkingSet::new(point, layout.blocks.len()),
            screen: Screen::new(&mut *objective, spreads),
            inner: Inner::new(n_rows, is_quadratic),
            null_loss: objective.value(),
            lambda_max: 0.0,
            lambda: f64::INFINITY,
            objective,
            layout,
            units,
            free,
            unsettled,
            null_rounding,
        };
        engine.lambda_max = engine.find_lambda_max();
        if !engine.lambda_max.is_finite() {
            return Err(Error::Overflow { what: "the largest useful lambda".to_owned() });
        }
        if engine.layout.coupled.is_some() {
            engine.working.add(&*engine.objective, &engine.layout.blocks, &[0]);
        }
        Ok(engine)
    }

    fn find_lambda_max(&self) -> f64 {
        let mut blocks = self.layout.blocks.clone();
        blocks.iter_mut().for_each(|b| b.l1 = b.l1.max(MIN_L1_RATIO * (b.l1 + b.ridge)));
        let (n_free, coupled) = (self.working.n_free, self.layout.coupled.as_ref());
        Regularizer { lambda: 1.0, n_free, blocks: &blocks, coupled }
            .dual_norm(self.screen.slopes())
    }

    /// The least λ at which every penalised coefficient is zero, or for ridge nearly so.
    pub(super) fn lambda_max(&self) -> f64 {
        self.lambda_max
    }

    /// A factor under λ_max that a path needs before every penalised column has had its chance:
    /// 1 for the lasso on standardised columns.
    pub(super) fn imbalance(&self) -> f64 {
        let ease = |block: &Block| {
            let price = block.l1 + block.ridge + block.group / (block.span.len() as f64).sqrt();
            let price = if price > 0.0 { price } else { 1.0 };
            block.of(self.screen.spreads()).iter().map(move |spread| spread / price)
        };
        let eases = self.layout.blocks.iter().flat_map(ease).filter(|&ease| ease > 0.0);
        let (least, most) = eases.fold((f64::MAX, 0.0), |(a, b), ease| (ease.min(a), ease.max(b)));
        let ridged = self.layout.blocks.iter().find(|block| block.ridge > 0.0);
        let of_ridge = ridged.map_or(1.0, |b| (b.l1 / (b.l1 + b.ridge)).max(MIN_L1_RATIO));
        (least / most).clamp(1e-12, 1.0) * of_ridge
    }

    /// The intercept, and the coefficients that are not zero by feature, in the features' units.
    pub(super) fn coefficients(&self) -> (f64, Vec<(usize, f64)>) {
        let mut intercept = self.working.point[0] * self.units[0].1;
        let mut slopes = Vec::new();
        for (&variable, w) in self.working.variables.iter().zip(&self.working.point).skip(1) {
            let (mean, scale) = self.units[variable];
            if w * scale != 0.0 {
                intercept -= w * scale * mean;
                slopes.push((self.layout.features[variable - 1], w * scale));
            }
        }
        slopes.sort_by_key(|&(feature, _)| feature);
        let parts = slopes.chunk_by(|a, b| a.0 == b.0);
        (intercept, parts.map(|parts| (parts[0].0, parts.iter().map(|p| p.1).sum())).collect())
    }
}
