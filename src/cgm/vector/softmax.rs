//! The multinomial loss of all rows, with its first and second derivatives.

use super::rows::Rows;
use crate::loss::math;
use crate::simd;

/// Added to the probability of each row's own class in the Hessian. A row that is confidently
/// wrong has a slope but no curvature, and would otherwise ask for a step without bound.
const DAMPING: f64 = 1e-3;

/// The class and the weight of each row.
#[derive(Debug)]
pub(super) struct Sample {
    pub classes: Vec<u32>,
    pub weights: Vec<f64>,
    pub n_classes: usize,
}

impl Sample {
    pub(super) fn zeros(&self) -> Rows {
        Rows::zeros(self.classes.len(), self.n_classes)
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.classes.iter().zip(&self.weights).map(|(&class, &weight)| (class as usize, weight))
    }
}

/// The loss at some scores.
#[derive(Debug)]
pub(super) struct Fit {
    pub eta: Rows,
    /// The derivatives of the weighted loss in `eta`.
    pub residuals: Rows,
    /// A row's Hessian is that of ½ Σ q_a·q_b·(η_a − η_b)² over pairs of classes, for these q.
    pub masses: Rows,
    pub loss: f64,
    /// The sum over the rows of the residual of their own class, without its sign.
    pub residual_size: f64,
    /// The change in loss that rounding the scores can account for.
    pub noise: f64,
}

impl Fit {
    pub(super) fn new(sample: &Sample) -> Self {
        let [eta, residuals, masses] = [(); 3].map(|()| sample.zeros());
        Self { eta, residuals, masses, loss: 0.0, residual_size: 0.0, noise: 0.0 }
    }

    /// Recomputes everything from `eta`.
    pub(super) fn update(&mut self, sample: &Sample) {
        simd::vectorized(
            #[inline(always)]
            || match self.eta.width() {
                4 => self.update_by::<4>(sample),
                _ => self.update_by::<8>(sample),
            },
        );
    }

    #[inline(always)]
    fn update_by<const N: usize>(&mut self, sample: &Sample) {
        let (mut loss, mut size, mut noise) = (0.0, 0.0, 0.0);
        let width = self.eta.width();
        for (eta, shifted) in self.eta.iter().zip(self.masses.flat_mut().chunks_exact_mut(width)) {
            let top = eta.iter().fold(f64::MIN, |top, &eta| if eta > top { eta } else { top });
            shifted.as_chunks_mut::<N>().0.fill([f64::MIN; N]);
            shifted.iter_mut().zip(eta).for_each(|(shifted, eta)| *shifted = eta - top);
        }
        self.masses.flat_mut().iter_mut().for_each(|entry| *entry = math::exp(*entry));
        let masses = self.masses.flat_mut().chunks_exact_mut(width);
        let rows = masses.zip(self.residuals.flat_mut().chunks_exact_mut(width));
        for (((masses, residuals), eta), (class, weight)) in
            rows.zip(self.eta.iter()).zip(sample.iter())
        {
            let (masses, residuals) = (masses.as_chunks_mut::<N>().0, residuals.as_chunks_mut().0);
            let own = masses.as_flattened()[class];
            let is_own = |strip: usize, lane: usize| strip * N + lane == class;
            // Summed without the row's own class, so that a confident row keeps its digits.
            let others = sum_lanes::<N>(masses.len(), |strip, lane| {
                if is_own(strip, lane) { 0.0 } else { masses[strip][lane] }
            });
            let (share, root) = (1.0 / (own + others), weight.sqrt());
            for (strip, (masses, residuals)) in masses.iter_mut().zip(residuals).enumerate() {
                let pick = |lane, own: f64, other| if is_own(strip, lane) { own } else { other };
                let slope = |lane| pick(lane, -others, masses[lane]) * (weight * share);
                *residuals = std::array::from_fn::<_, N, _>(slope);
                let mass = |lane: usize| (masses[lane] * share + pick(lane, DAMPING, 0.0)) * root;
                *masses = std::array::from_fn(mass);
            }
            let row_loss =
                if own > 1e-200 { math::ln_1p(others / own) } else { loss_of(eta, class) };
            loss += weight * row_loss;
            size += weight * share * others;
            noise += weight * share * others * eta[class].abs();
        }
        (self.loss, self.residual_size) = (loss, size);
        self.noise = 8.0 * f64::EPSILON * (noise + loss * (sample.classes.len() as f64).powf(0.3));
    }

    /// Multiplies each row of `changes` by its Hessian, and returns the curvature along them.
    pub(super) fn curve(&self, sample: &Sample, changes: &mut Rows) -> f64 {
        simd::vectorized(
            #[inline(always)]
            || match changes.width() {
                4 => self.curve_by::<4>(sample, changes),
                _ => self.curve_by::<8>(sample, changes),
            },
        )
    }

    #[inline(always)]
    fn curve_by<const N: usize>(&self, sample: &Sample, changes: &mut Rows) -> f64 {
        let (width, mut curvature) = (changes.width(), [0.0; N]);
        let rows = changes.flat_mut().chunks_exact_mut(width);
        for ((change, masses), &class) in
            rows.zip(self.masses.flat().chunks_exact(width)).zip(&sample.classes)
        {
            let own = change[class as usize];
            let (change, masses) = (change.as_chunks_mut::<N>().0, masses.as_chunks::<N>().0);
            let total = sum_lanes::<N>(masses.len(), |strip, lane| masses[strip][lane]);
            let moment = sum_lanes::<N>(masses.len(), |strip, lane| {
                masses[strip][lane] * (change[strip][lane] - own)
            });
            for (change, masses) in change.iter_mut().zip(masses) {
                let curved = |lane: usize| masses[lane] * (total * (change[lane] - own) - moment);
                let curved: [f64; N] = std::array::from_fn(curved);
                curvature = std::array::from_fn(|lane| {
                    curvature[lane] + curved[lane] * (change[lane] - own)
                });
                *change = curved;
            }
        }
        curvature.iter().sum()
    }
}

/// Σ `term(strip, lane)`, in an order that vectorises.
#[inline(always)]
fn sum_lanes<const N: usize>(n_strips: usize, term: impl Fn(usize, usize) -> f64) -> f64 {
    let mut lanes = [0.0; N];
    for strip in 0..n_strips {
        lanes = std::array::from_fn(|lane| lanes[lane] + term(strip, lane));
    }
    let quarter = |lane: usize| if N > 4 { lanes[lane] + lanes[lane + N / 2] } else { lanes[lane] };
    (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
}

/// The loss of one row: minus the logarithm of its class's probability.
pub(crate) fn loss_of(eta: &[f64], class: usize) -> f64 {
    let top = (0..eta.len()).max_by(|&a, &b| eta[a].total_cmp(&eta[b])).unwrap_or(class);
    let others = (0..eta.len()).filter(|&other| other != top);
    eta[top] - eta[class] + math::ln_1p(others.map(|other| math::exp(eta[other] - eta[top])).sum())
}
