//! Chooses a method for the quadratic model on the working set, and keeps what each has built.

use super::blocks::Regularizer;
use super::descent::{BlockHessian, Descent};
use super::first_order;
use super::gram::Gram;
use super::newton::{self, Newton};
use super::objective::Objective;
use super::surface::Surface;
use super::working_set::WorkingSet;
use crate::{Result, Status};

/// The most variables whose Hessian is stored (128 MiB).
const MAX_DENSE: usize = crate::limits::MAX_UNPENALIZED;
/// The largest block that coordinate descent takes.
const MAX_BLOCK: usize = 256;
/// Supports up to this size always get Newton steps, which are then cheap and the more accurate.
const SMALL_SUPPORT: usize = 100;
/// The most Newton steps or sweeps between two looks at the true gap and the clock.
const MAX_STEPS: usize = 200;

/// What one call is to achieve.
pub(super) struct Goal<'a> {
    pub(super) gap: f64,
    /// Whether the last calls achieved nothing, so that the most accurate method is wanted.
    pub(super) is_stuck: bool,
    pub(super) max_steps: usize,
    pub(super) stop: &'a mut dyn FnMut() -> Option<Status>,
}

pub(super) struct Inner {
    n_rows: usize,
    is_quadratic: bool,
    /// These three cover a leading part of the working set.
    hessian: Gram,
    block_hessians: Vec<BlockHessian>,
    newton: Newton,
    /// The sweeps that coordinate descent last needed.
    sweeps: usize,
    /// The memory of the operator for overlapping groups.
    pub(super) memory: Vec<f64>,
}

impl Inner {
    pub(super) fn new(n_rows: usize, is_quadratic: bool) -> Self {
        Self {
            n_rows,
            is_quadratic,
            hessian: Gram::default(),
            block_hessians: Vec::new(),
            newton: Newton::default(),
            sweeps: 20,
            memory: Vec::new(),
        }
    }

    /// Call when the Hessian has changed, or the working set has lost a variable.
    pub(super) fn forget(&mut self) {
        self.hessian.clear();
        self.block_hessians.clear();
        self.newton.forget();
    }

    /// The largest working set whose Hessian may be stored.
    pub(super) fn dense_limit(&self) -> usize {
        (4 * self.n_rows).clamp(512, MAX_DENSE)
    }

    /// Returns a better point for the model of the loss at the working set's, and the steps taken.
    pub(super) fn minimize(
        &mut self,
        objective: &dyn Objective,
        working: &WorkingSet,
        penalty: Regularizer,
        goal: Goal,
    ) -> Result<(Vec<f64>, usize)> {
        let WorkingSet { variables, point, slopes, blocks, n_free, .. } = working;
        let (len, loss) = (variables.len(), objective.value());
        let fits = len <= self.dense_limit();
        let has_small_blocks =
            blocks.iter().map(|block| block.span.len()).all(|size| size <= MAX_BLOCK);
        let sweeps_allowed = match (fits, goal.is_stuck) {
            (false, _) => usize::MAX,
            (true, false) => self.sweeps_for_one_newton(working),
            (true, true) => 0,
        };
        let descends = has_small_blocks && self.sweeps < sweeps_allowed;
        let max_steps = goal.max_steps.min(MAX_STEPS);

        if fits && penalty.coupled.is_none() && !descends {
            objective.extend_hessian(&mut self.hessian, variables);
            let (hessian, point, slopes) = (&self.hessian, point.clone(), slopes.clone());
            let mut model =
                newton::Model { hessian, penalty, point, slopes, loss, held: Vec::new() };
            let steps = self.newton.minimize(&mut model, goal.gap, max_steps);
            return Ok((model.point, steps));
        }
        // A Hessian pays for itself if it is smaller than the columns, and lasts or is much used.
        let stores = fits && len <= self.n_rows && (self.is_quadratic || penalty.coupled.is_some());
        let surface = objective.rows(variables).filter(|_| !stores).unwrap_or_else(|| {
            objective.extend_hessian(&mut self.hessian, variables);
            Surface::Stored(&self.hessian)
        });
        if penalty.coupled.is_some() || !descends {
            return first_order::improve(surface, penalty, (point, slopes), &mut self.memory, goal);
        }
        let spans =
            std::iter::once(0..*n_free).chain(blocks.iter().map(|block| block.span.clone()));
        let new = spans
            .skip(self.block_hessians.len())
            .map(|span| BlockHessian::new(surface.block(span)));
        self.block_hessians.extend(new);
        let descent = Descent {
            surface,
            penalty,
            hessians: &self.block_hessians,
            centre: point,
            slopes,
            loss,
        };
        let (point, sweeps) =
            descent.minimize(goal.gap, max_steps.min(sweeps_allowed.saturating_mul(2)));
        self.sweeps =
            if sweeps == MAX_STEPS { self.sweeps.max(MAX_STEPS) + sweeps } else { sweeps };
        Ok((point, sweeps))
    }

    /// How many sweeps cost as much as solving the model by Newton steps. The lasso's factor lasts
    /// along the whole path, so its steps cost next to nothing.
    fn sweeps_for_one_newton(&self, working: &WorkingSet) -> usize {
        let support = working.point.iter().filter(|&&w| w != 0.0).count();
        let is_lasso = working.blocks.iter().all(|block| block.ridge == 0.0 && block.group == 0.0);
        if is_lasso || support <= SMALL_SUPPORT {
            return 0;
        }
        support * (60 + support / 12) / working.variables.len().min(2 * self.n_rows)
    }
}
