//! The adaptive refit: tuning again at prices that favour the features that mattered.

use super::grid::Spacing;
use super::tune::Fold;
use super::{Fitter, Job, Round};
use crate::gam::sample::Features;
use crate::gam::spikes;
use crate::target::Observations;
use crate::{Choice, Result, Stage};

/// Each refit thins the noise features out further. After this many, few are left.
const MOST_REFITS: usize = 4;
/// A repeat that lowers the score by less than this share is the last.
const LEAST_GAIN: f64 = 1e-3;
/// A share of the budget below this is priced as this, which keeps factors within a range of 1000.
const SMALLEST_SHARE: f64 = 1e-6;

impl<F: Fitter> Job<'_, F> {
    /// Refits for as long as that clearly helps. `None` if stopped during the first refit.
    pub(super) fn refit(&self, round: &Round<F>, mut folds: Vec<Fold>) -> Result<Option<Round<F>>> {
        let Some(mut best) = self.refit_with_spikes(round, &mut folds)? else { return Ok(None) };
        let mut is_promising = best.tuned.beats(&round.tuned);
        for _ in 1..MOST_REFITS {
            if !is_promising || best.tuned.tuning.chosen() == 0.0 {
                break;
            }
            let score = |round: &Round<F>| round.tuned.tuning.best().score;
            let next = self.reprice(&best, &mut folds)?;
            let Some(next) = next.filter(|next| score(next) < score(&best)) else { break };
            is_promising =
                next.tuned.beats(&best.tuned) && score(&next) < (1.0 - LEAST_GAIN) * score(&best);
            best = next;
        }
        Ok(Some(best))
    }

    /// One refit, with spikes if there are any and they clearly help.
    fn refit_with_spikes(
        &self,
        round: &Round<F>,
        folds: &mut Vec<Fold>,
    ) -> Result<Option<Round<F>>> {
        let with_spikes = |features: &Features, rows: &_, fit: &_| {
            let kept = adapted(features, &F::budgets(fit));
            let Some(slopes) = self.slopes(features, rows, fit) else { return Ok(kept) };
            Ok(kept.extended(spikes::encode(self.design, features, F::terms(fit), rows, &slopes)?))
        };
        let (mut tried, spacing) = (folds.clone(), self.spacing_after(round));
        let refit = self.revise(round, &mut tried, Stage::Refitting, spacing, with_spikes)?;
        let in_folds = tried.iter().any(|fold| fold.features.has_spikes());
        let is_sound = |refit: &Round<F>| match in_folds {
            true => refit.tuned.beats(&round.tuned),
            false => !refit.features.has_spikes(),
        };
        if refit.as_ref().is_none_or(is_sound) {
            *folds = tried;
            return Ok(refit);
        }
        self.reprice(round, folds)
    }

    fn reprice(&self, round: &Round<F>, folds: &mut [Fold]) -> Result<Option<Round<F>>> {
        let change =
            |features: &_, _: &Observations, fit: &_| Ok(adapted(features, &F::budgets(fit)));
        self.revise(round, folds, Stage::Refitting, self.spacing_after(round), change)
    }

    /// The best budget is likely to be near what the round's fit would spend at the new prices.
    fn spacing_after(&self, round: &Round<F>) -> Spacing {
        if self.design.settings.validation.choice == Choice::OneStandardError {
            return Spacing::Fine;
        }
        let budgets = F::budgets(&round.tuned.solutions[0]);
        Spacing::Near(budgets.iter().zip(factors(&budgets)).map(|(used, by)| used.1 * by).sum())
    }
}

/// The features in use at their new prices, from the (feature, budget) of each.
fn adapted(all: &Features, budgets: &[(usize, f64)]) -> Features {
    let adapt = |(&(index, _), factor): (&(usize, f64), f64)| {
        (all.recipes[index].clone(), all.features[index].clone().dearer(factor))
    };
    budgets.iter().zip(factors(budgets)).map(adapt).collect()
}

/// One over the square root of each feature's share of the budget.
fn factors(budgets: &[(usize, f64)]) -> impl Iterator<Item = f64> {
    let total: f64 = budgets.iter().map(|used| used.1).sum();
    // A free term is in use without spending anything.
    let share = move |budget: f64| if total > 0.0 { budget / total } else { 1.0 };
    budgets.iter().map(move |used| share(used.1).max(SMALLEST_SHARE).sqrt().recip())
}
