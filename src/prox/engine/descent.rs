//! Minimises a quadratic model plus a block penalty, by block coordinate descent with Anderson
//! extrapolation (Bertrand and Massias, 2021). It suits large, well conditioned supports.

use nalgebra::{DMatrix, DVector};

use super::blocks::{Block, Regularizer};
use super::gram::Gram;
use super::surface::Surface;
use crate::prox::Operator;

use crate::simd::{axpy, dot};

/// The past sweeps that an extrapolation combines.
const MEMORY: usize = 8;
/// The most proximal gradient steps within a block. They cost nothing per row.
const BLOCK_STEPS: usize = 4;

/// A block's own part of the Hessian, and a step that is safe for it.
pub(super) struct BlockHessian {
    hessian: Gram,
    step: f64,
}

impl BlockHessian {
    pub(super) fn new(hessian: Gram) -> Self {
        // Gershgorin's bound on the largest eigenvalue.
        let row_sum = |i| hessian.row(i).iter().map(|h| h.abs()).sum::<f64>();
        Self { step: 1.0 / (0..hessian.len()).map(row_sum).fold(0.0, f64::max), hessian }
    }

    /// Moves `w` towards the block's optimum, which it reaches for a single variable. `slopes`
    /// are the model's at `w`, and are overwritten by the change.
    fn improve(
        &self,
        block: &Block,
        lambda: f64,
        w: &mut [f64],
        slopes: &mut [f64],
        next: &mut Vec<f64>,
    ) {
        let is_zero = w.iter().all(|&w| w == 0.0);
        if !self.step.is_finite() || is_zero && block.violation(lambda, slopes) == 0.0 {
            return slopes.fill(0.0);
        }
        let own = |i: usize, w: &[f64]| {
            self.hessian.row(i).iter().zip(w).map(|(h, w)| h * w).sum::<f64>()
        };
        // From here on they are the slopes with the block at zero.
        slopes.iter_mut().enumerate().for_each(|(i, slope)| *slope += own(i, w));
        next.clear();
        next.resize(2 * w.len(), 0.0);
        let (mut now, mut next) = next.split_at_mut(w.len());
        if block.violation(lambda, slopes) > 0.0 {
            now.copy_from_slice(w);
            for _ in 0..if (2..=32).contains(&w.len()) { BLOCK_STEPS } else { 1 } {
                (0..w.len()).for_each(|i| next[i] = now[i] + self.step * (slopes[i] - own(i, now)));
                block.prox(self.step * lambda, next);
                std::mem::swap(&mut now, &mut next);
            }
        }
        for ((w, change), &now) in w.iter_mut().zip(slopes).zip(now.iter()) {
            (*change, *w) = (now - *w, now);
        }
    }
}

/// A point, and the image of its shift from the model's centre.
#[derive(Clone)]
struct State {
    point: Vec<f64>,
    image: Vec<f64>,
}

/// The model ½ΔᵀHΔ − slopesᵀΔ + penalty, where Δ is the shift from `centre`.
pub(super) struct Descent<'a> {
    pub(super) surface: Surface<'a>,
    pub(super) penalty: Regularizer<'a>,
    /// For the free variables, and then for each block.
    pub(super) hessians: &'a [BlockHessian],
    pub(super) centre: &'a [f64],
    pub(super) slopes: &'a [f64],
    pub(super) loss: f64,
}

impl Descent<'_> {
    /// Sweeps until the gap looks to be under `target`. Returns the point and the sweeps taken.
    pub(super) fn minimize(&self, mut target: f64, max_sweeps: usize) -> (Vec<f64>, usize) {
        let mut state = State { point: self.centre.to_vec(), image: self.surface.zero_image() };
        let mut history: Vec<(State, Vec<f64>)> = Vec::new();
        let mut seen = self.slopes.to_vec();
        for sweeps in 1..=max_sweeps {
            let mut change = state.point.clone();
            self.sweep(&mut state, &mut seen);
            // Each block's slope is from just before its turn, so this is only an estimate.
            let estimate = self.gap(&seen, &change);
            if sweeps == 1 {
                // Here the truth is known, and shows how far the estimate flatters.
                target *= (estimate / self.gap(self.slopes, self.centre)).min(1.0);
            }
            if estimate <= target || change == state.point {
                return (state.point, sweeps);
            }
            axpy(-1.0, &state.point, &mut change);
            if history.len() == MEMORY {
                history.remove(0);
            }
            history.push((state.clone(), change));
            if let Some(better) =
                self.extrapolate(&history).filter(|new| self.value(new) < self.value(&state))
            {
                state = better;
            }
        }
        (state.point, max_sweeps)
    }

    fn gap(&self, slopes: &[f64], point: &[f64]) -> f64 {
        self.penalty.model_gap(self.loss, slopes, point)
    }

    fn sweep(&self, state: &mut State, seen: &mut [f64]) {
        let free = Block { span: 0..self.penalty.n_free, ..Block::default() };
        let (mut values, mut scratch) = (Vec::new(), Vec::new());
        for (block, hessian) in [&free].into_iter().chain(self.penalty.blocks).zip(self.hessians) {
            let span = || block.span.clone();
            values.resize(block.span.len(), 0.0);
            self.surface.pull(span(), &state.image, &mut values);
            values.iter_mut().zip(block.of(self.slopes)).for_each(|(v, slope)| *v = slope - *v);
            seen[span()].copy_from_slice(&values);
            hessian.improve(
                block,
                self.penalty.lambda,
                &mut state.point[span()],
                &mut values,
                &mut scratch,
            );
            self.surface.push(block.span.start, &values, &mut state.image);
        }
    }

    fn value(&self, state: &State) -> f64 {
        let mut shift = state.point.clone();
        axpy(-1.0, self.centre, &mut shift);
        let model = 0.5 * self.surface.curvature(&shift, &state.image) - dot(self.slopes, &shift);
        model + self.penalty.value(&state.point)
    }

    /// The affine combination of past results whose changes most nearly cancel.
    fn extrapolate(&self, history: &[(State, Vec<f64>)]) -> Option<State> {
        let (len, (last, _)) = (history.len(), history.last()?);
        let mut products = DMatrix::from_fn(len, len, |i, j| dot(&history[i].1, &history[j].1));
        products.set_diagonal(&(products.diagonal() * (1.0 + 1e-10)));
        let shares = products.cholesky()?.solve(&DVector::from_element(len, 1.0));
        let mut state =
            State { point: vec![0.0; last.point.len()], image: self.surface.zero_image() };
        for ((past, _), share) in history.iter().zip(&(&shares / shares.sum())) {
            axpy(*share, &past.point, &mut state.point);
            axpy(*share, &past.image, &mut state.image);
        }
        // What the last sweep left at zero stays there.
        for (i, w) in state.point.iter_mut().enumerate() {
            if last.point[i] == 0.0 && *w != 0.0 {
                self.surface.push(i, &[-std::mem::take(w)], &mut state.image);
            }
        }
        Some(state)
    }
}
