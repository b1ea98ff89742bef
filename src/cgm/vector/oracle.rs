//! Each feature's λ, and the knots that would lower the loss most.

use super::ball::{Ball, Points, direction};
use super::rows::{Rows, inner, normalize};
use super::term::{Form, Term};
use crate::cgm::Feature;
use crate::cgm::oracle::{PROMISING, Profile};
use crate::parallel;
use crate::simd::{self, axpy};

/// About this many residuals are scanned by one task: enough to repay handing it to a thread.
const CELLS_PER_TASK: usize = 500_000;
/// Bounds on a λ that are within this ratio are tight, unless convergence hangs on it.
const TIGHT: f64 = 1.01;

/// Knots that would lower the loss.
#[derive(Debug)]
pub(super) struct Candidate {
    /// The feature's place in the problem.
    pub index: usize,
    pub feature: Feature,
    /// How fast the loss falls along them, per unit of budget.
    pub lambda: f64,
    /// The code and the direction of each.
    pub knots: Vec<(usize, Vec<f64>)>,
}

/// The values of λ that a scan has to tell apart.
#[derive(Clone, Copy, Debug)]
pub(super) struct Marks {
    /// What the knots held save per unit of budget. Only better ones are candidates.
    pub multiplier: f64,
    /// The largest λ at which the gap meets its goal.
    pub allowed: f64,
}

/// What is known about each feature's λ.
#[derive(Debug)]
pub(super) struct Survey {
    pub features: Vec<Feature>,
    /// Upper bounds, as last seen.
    lambdas: Vec<f64>,
    /// Whether that was for the current residuals.
    is_current: Vec<bool>,
    /// By class, and then by row.
    residuals: Vec<Vec<f64>>,
    candidates: Vec<Candidate>,
}

impl Survey {
    pub(super) fn new(features: Vec<Feature>, n_classes: usize) -> Self {
        let (lambdas, is_current) =
            (vec![f64::INFINITY; features.len()], vec![false; features.len()]);
        let residuals = vec![Vec::new(); n_classes];
        Self { features, lambdas, is_current, residuals, candidates: Vec::new() }
    }

    /// Starts afresh with other residuals. Those of each class must sum to zero.
    pub(super) fn reset(&mut self, residuals: &Rows) {
        self.is_current.fill(false);
        self.candidates.clear();
        for (class, column) in self.residuals.iter_mut().enumerate() {
            column.clear();
            column.extend(residuals.flat().chunks_exact(residuals.width()).map(|row| row[class]));
        }
    }

    /// Scans the features that are in the model or promising, or else `all`, and returns a bound
    /// on the largest λ so far for these residuals.
    pub(super) fn scan(&mut self, terms: &[Term], marks: Marks, all: bool) -> f64 {
        let term =
            |index| terms.binary_search_by_key(&index, |term| term.index).ok().map(|at| &terms[at]);
        let is_wanted = |&index: &usize| {
            let is_promising = self.lambdas[index] >= PROMISING * marks.multiplier;
            !self.is_current[index] && (all || is_promising || term(index).is_some())
        };
        let wanted: Vec<usize> = (0..self.features.len()).filter(is_wanted).collect();
        let per_task = CELLS_PER_TASK.div_ceil(self.residuals.len() * self.residuals[0].len());
        let found = parallel::map(wanted.chunks(per_task), |indices| {
            let mut oracle = Oracle::default();
            oracle.profiles.resize_with(self.residuals.len(), Profile::default);
            let examine = |&index: &usize| {
                let feature = &self.features[index];
                simd::vectorized(
                    #[inline(always)]
                    || oracle.examine(index, feature, term(index), &self.residuals, marks),
                )
            };
            (indices.iter().map(examine).collect::<Vec<f64>>(), oracle.candidates)
        });
        for (indices, (lambdas, candidates)) in wanted.chunks(per_task).zip(found) {
            for (&index, lambda) in indices.iter().zip(lambdas) {
                (self.lambdas[index], self.is_current[index]) = (lambda, true);
            }
            self.candidates.extend(candidates);
        }
        self.current().map(|(_, lambda)| lambda).fold(0.0, f64::max)
    }

    /// The features scanned for the current residuals, with their λ.
    pub(super) fn current(&self) -> impl Iterator<Item = (&Feature, f64)> {
        let all = self.features.iter().zip(self.lambdas.iter().copied());
        all.zip(&self.is_current).filter_map(|(entry, &is_current)| is_current.then_some(entry))
    }

    /// Hands over the candidates, from the strongest down.
    pub(super) fn take_candidates(&mut self) -> Vec<Candidate> {
        self.candidates.sort_by(|a, b| b.lambda.total_cmp(&a.lambda));
        std::mem::take(&mut self.candidates)
    }
}

/// The buffers and the findings of one task.
#[derive(Default)]
struct Oracle {
    profiles: Vec<Profile>,
    squares: Vec<f64>,
    candidates: Vec<Candidate>,
}

impl Oracle {
    /// Returns an upper bound on the feature's λ, and notes its candidates.
    #[inline(always)]
    fn examine(
        &mut self,
        index: usize,
        feature: &Feature,
        term: Option<&Term>,
        residuals: &[Vec<f64>],
        marks: Marks,
    ) -> f64 {
        let (data, penalty) = (&*feature.data, feature.penalty);
        if data.is_constant() {
            return 0.0;
        }
        for (profile, residuals) in self.profiles.iter_mut().zip(residuals) {
            profile.scan(data, residuals);
        }
        let coordinates = self.profiles.iter().map(Profile::g).collect();
        let points = &mut Points { coordinates, prices: &data.prices, squares: &mut self.squares };
        let offer = &mut |radius: f64, knots| {
            let lambda = radius / penalty;
            if lambda > marks.multiplier {
                self.candidates.push(Candidate { index, feature: feature.clone(), lambda, knots });
            }
        };
        let knots = term.map_or(&[][..], |term| &term.knots);
        if Form::of(data) != Form::Segments {
            return single_atoms(points, knots, offer) / penalty;
        }
        let (center, floor) = match term {
            Some(term) => (between_knots(points, term, offer), marks.multiplier),
            None => (points.at(data.prices.len() / 2), 0.98 * PROMISING * marks.multiplier),
        };
        let ball = Ball::around(points, center, |lower, upper| {
            let (lower, upper) = (floor.max(lower / penalty), upper / penalty);
            upper <= TIGHT * lower && (upper <= marks.allowed || lower > marks.allowed)
        });
        let lambda = ball.upper / penalty;
        if term.is_none() {
            offer(ball.lower, ball.vertex());
        }
        lambda
    }
}

type Offer<'a> = &'a mut dyn FnMut(f64, Vec<(usize, Vec<f64>)>);

/// For steps and levels, which need no zero mass: offers the best atom between each two `knots`,
/// and returns the radius about zero.
#[inline(always)]
fn single_atoms(points: &mut Points, knots: &[usize], offer: Offer) -> f64 {
    let n_classes = points.coordinates.len();
    for codes in gaps(knots, points.prices.len()).filter(|codes| !codes.is_empty()) {
        let (code, radius) = points.farthest(codes, |_| |_| 0.0);
        offer(radius, vec![(code, direction(&points.at(code), vec![0.0; n_classes]))]);
    }
    points.farthest(0..points.prices.len(), |_| |_| 0.0).1
}

/// Offers the best knot in each gap of a term, and returns a guess at its ball's centre.
///
/// At the optimum over the knots held, g + λ·price·direction is the centre at each of them. Short
/// of it, the line between two neighbours' centres prices a new knot between them exactly.
#[inline(always)]
fn between_knots(points: &mut Points, term: &Term, offer: Offer) -> Vec<f64> {
    let (mut rays, mut saved, mut spent) = (Vec::new(), 0.0, 0.0);
    for (knot, &code) in term.knots.iter().enumerate() {
        let (mut weight, point) = (term.weight(knot), points.at(code));
        saved -= inner(&weight, &point);
        spent += points.prices[code] * normalize(&mut weight);
        rays.push((point, points.prices[code], weight));
    }
    let center = |(mut point, price, direction): (Vec<f64>, f64, Vec<f64>)| {
        axpy((saved / spent).max(0.0) * price, &direction, &mut point);
        point
    };
    let centers: Vec<Vec<f64>> = rays.into_iter().map(center).collect();
    let values = term.data().values();
    for (gap, codes) in gaps(&term.knots, values.len()).enumerate() {
        if codes.is_empty() {
            continue;
        }
        let (left, right) = (gap.saturating_sub(1), gap.min(centers.len() - 1));
        let origin = term.position(left);
        let scale = if left < right { 1.0 / (term.position(right) - origin) } else { 0.0 };
        let within = &values[codes.clone()];
        let line = |class: usize| {
            let start = centers[left][class];
            let slope = (centers[right][class] - start) * scale;
            move |offset: usize| start + slope * (within[offset] - origin)
        };
        let (code, radius) = points.farthest(codes.clone(), line);
        let center = (0..term.n_classes).map(|class| line(class)(code - codes.start)).collect();
        offer(radius, vec![(code, direction(&points.at(code), center))]);
    }
    let mut mean = vec![0.0; term.n_classes];
    centers.iter().for_each(|center| axpy(1.0 / centers.len() as f64, center, &mut mean));
    mean
}

/// The codes below, between and above the knots.
fn gaps(knots: &[usize], n_codes: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let starts = std::iter::once(0).chain(knots.iter().map(|knot| knot + 1));
    starts.zip(knots.iter().copied().chain([n_codes])).map(|(start, end)| start..end)
}
