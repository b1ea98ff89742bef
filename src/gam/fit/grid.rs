//! Which budgets a round of tuning tries, and when it has seen enough.

use crate::Tuning;
use crate::validation::{Score, mean_and_error};

/// Enough to span the precision of an `f64`.
const MAX_POINTS: usize = 100;
const FINE_RATIO: f64 = 1.5;
const COARSE_RATIO: f64 = 2.0;
/// A grid starts at no more than this share of the solver's budget scale.
const FIRST_SHARE: f64 = 0.03;
/// Around a likely budget, the fine steps start at this share of it.
const NEAR_SHARE: f64 = 0.25;
/// The grid ends at this multiple of the best budget if the score has clearly risen.
const CLEAR_SPAN: f64 = 1.9;
/// It ends at this multiple if the model has grown and the score has not fallen.
const LEVEL_SPAN: f64 = 3.3;
/// Models with fewer knots cost next to nothing.
const SMALL_MODEL: f64 = 50.0;
/// Beyond this many, one more step takes about as long as all those before.
const COSTLY_MODEL: f64 = 150.0;
/// From this many knots on, the solver's work on the knots outweighs that on the rows.
const LARGE_MODEL: f64 = 300.0;
/// A large model must gain this share of its score for each relative growth of its size.
const LEAST_RETURN: f64 = 0.05;
/// Before the refit, a model with pairs spends most new knots on pairs that hardly matter.
const LEAST_RETURN_OF_NEW_PAIRS: f64 = 0.4;

/// The spacing of an automatic grid.
#[derive(Clone, Copy, Debug)]
pub(super) enum Spacing {
    /// For a round that only prepares another.
    Coarse,
    Fine,
    /// Fine from a little below this budget, and wide before that.
    Near(f64),
}

/// The constant model, and then rising budgets. `scale` is the solver's, for `n_rows` rows.
pub(super) fn automatic(spacing: Spacing, scale: f64, n_rows: f64) -> Vec<f64> {
    // The more rows, the smaller the effects that can be told from noise.
    let first = scale * FIRST_SHARE.min(n_rows.sqrt().recip());
    let (mut grid, first, ratio) = match spacing {
        Spacing::Near(likely) if likely > 0.0 => {
            let near = NEAR_SHARE * likely;
            (vec![0.0, near / 16.0, near / 3.0], near, FINE_RATIO)
        }
        Spacing::Coarse => (vec![0.0], first, COARSE_RATIO),
        _ => (vec![0.0], first, FINE_RATIO),
    };
    let rising = std::iter::successors(Some(first), |tau| Some(tau * ratio));
    grid.extend(rising.take_while(|tau| tau.is_finite()).take(MAX_POINTS));
    grid
}

/// The caller's budgets, from the simplest model up.
pub(super) fn ascending(taus: &[f64]) -> Vec<f64> {
    let mut taus = taus.to_vec();
    taus.sort_by(f64::total_cmp);
    taus.dedup();
    taus
}

/// The mean and the standard error of how far each fold's second score is above its first.
///
/// Folds differ far more than neighbouring models do, so comparisons are made fold by fold.
pub(super) fn paired_rise(folds: impl ExactSizeIterator<Item = [Score; 2]> + Clone) -> (f64, f64) {
    let (rise, error) = mean_and_error(folds.clone().map(|[a, b]| (b.mean - a.mean, b.weight)));
    // A single fold has only its unpaired error, which is several times too large.
    let single = folds.clone().next().filter(|_| folds.len() == 1);
    (rise, single.map_or(error, |[first, _]| 0.25 * first.error))
}

/// Whether models richer than the last are unlikely to beat the best.
pub(super) fn has_turned(tuning: &Tuning, scores: &[Vec<Score>], n_rows: f64) -> bool {
    let (points, best) = (tuning.points(), tuning.best_index());
    let last = points.len() - 1;
    if last == best {
        return false;
    }
    let rises = |from: usize, to: usize, n_errors: f64| {
        let (rise, error) = paired_rise(scores.iter().map(|fold| [fold[from], fold[to]]));
        rise > n_errors * error
    };
    let (at_best, at_last) = (points[best], points[last]);
    // Near interpolation, fits are at their slowest and do not recover.
    if at_last.size > 0.5 * n_rows && at_last.size > SMALL_MODEL {
        return true;
    }
    // Fine structure can need many knots before it helps at all, and small models are cheap.
    let has_found_nothing = !rises(best, 0, 2.0);
    if has_found_nothing && at_last.size < SMALL_MODEL && at_last.score < 1.5 * at_best.score {
        return false;
    }
    let span = at_last.parameter / points[best.max(1)].parameter;
    // The dearer the next step, the less evidence it takes to spare it.
    let n_errors = if at_last.size > COSTLY_MODEL { 0.5 } else { 2.0 };
    let is_worse = rises(best, last, n_errors) && at_last.size >= at_best.size + 5.0;
    let stays_level = at_last.size >= 1.3 * at_best.size + 10.0;
    // Two rises in a row need less evidence than one.
    let keeps_rising =
        last >= best + 2 && at_last.score > points[last - 1].score && rises(best, last, 1.0);
    (span >= CLEAR_SPAN && (is_worse || keeps_rising)) || (span >= LEVEL_SPAN && stays_level)
}

/// Whether the model is large and its last growth has bought little, so that the steps beyond
/// would take longer than all those before. The last round of an additive fit never ends so.
pub(super) fn has_levelled(tuning: &Tuning, spacing: Spacing, has_pairs: bool) -> bool {
    let least_return = match (spacing, has_pairs) {
        (Spacing::Coarse, true) => LEAST_RETURN_OF_NEW_PAIRS,
        (Spacing::Coarse, false) | (_, true) => LEAST_RETURN,
        (_, false) => return false,
    };
    let [constant, .., before, last] = tuning.points() else { return false };
    let at_stake = last.score.min(constant.score - last.score);
    let growth = (last.size / before.size).ln();
    last.size > LARGE_MODEL && before.score - last.score < least_return * growth * at_stake
}
