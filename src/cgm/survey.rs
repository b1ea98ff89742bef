//! The oracle over all features, with a working set so that most rounds skip most of them.

use std::sync::Mutex;

use super::Feature;
use super::corrective::{ActiveSet, Term};
use super::oracle::{Atoms, Oracle, PROMISING, Query};
use super::screen::Screen;
use crate::parallel;

/// About this many rows are scanned by one task: enough to repay handing it to another thread.
const ROWS_PER_TASK: usize = 100_000;

/// The working set holds at most this many more features outside the model than in it.
const MOST_PROMISING: usize = 100;

/// A violator this much weaker than the strongest seldom survives that one's entry.
const WEAK: f64 = 0.04;

/// Atoms that would lower the loss.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub feature: usize,
    pub atoms: Atoms,
    /// By how much their λ exceeds the budget's multiplier.
    pub violation: f64,
}

/// Which candidates to add.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quota {
    /// Weaker violators would not keep the gap above its goal.
    pub least_violation: f64,
    pub max_knots: usize,
    pub manner: Manner,
}

/// How a round goes about adding knots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Manner {
    Usual,
    /// One at a time, since on degenerate data new knots can push each other out again.
    Careful,
    /// Only those that replace two held knots.
    Merging,
}

/// What is known about each feature's λ.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// As last seen.
    lambdas: Vec<f64>,
    /// Bounds on them, and whether each is for the current residuals.
    bounds: Vec<f64>,
    is_current: Vec<bool>,
    candidates: Vec<Candidate>,
    screen: Screen,
    idle_oracles: Mutex<Vec<Oracle>>,
}

/// What a scan looks at.
pub(super) struct Scene<'a> {
    pub features: &'a [Feature],
    pub active: &'a ActiveSet,
    pub residuals: &'a [f64],
    pub multiplier: f64,
    /// By how much a λ may be too high.
    pub slack: f64,
}

impl Survey {
    /// Notes that the residuals have changed.
    pub(super) fn expire(&mut self) {
        self.is_current.fill(false);
        self.candidates.clear();
    }

    /// Scans the features that are in the model or promising, or else `all`, and returns the
    /// largest λ so far for these residuals.
    pub(super) fn scan(&mut self, scene: &Scene, all: bool) -> f64 {
        self.lambdas.resize(scene.features.len(), f64::INFINITY);
        self.bounds.resize(scene.features.len(), f64::INFINITY);
        self.is_current.resize(scene.features.len(), false);
        let mut terms = vec![None; scene.features.len()];
        scene.active.terms().iter().for_each(|term| terms[term.layout.index] = Some(term));
        let is_promising = |&index: &usize| {
            terms[index].is_none() && (all || self.lambdas[index] >= PROMISING * scene.multiplier)
        };
        let mut wanted: Vec<usize> = (0..terms.len()).filter(is_promising).collect();
        let most = MOST_PROMISING + scene.active.terms().len();
        if !all && wanted.len() > most && scene.multiplier > 0.0 {
            wanted.sort_by(|&a, &b| self.lambdas[b].total_cmp(&self.lambdas[a]));
            wanted.truncate(most);
        }
        wanted.extend(scene.active.terms().iter().map(|term| term.layout.index));
        wanted.retain(|&index| !self.is_current[index]);
        wanted.sort_unstable();
        let is_final = all && !wanted.is_empty();
        if let Some(drift) = is_final.then(|| self.screen.drift(scene.residuals)).flatten() {
            // Below the largest λ so far, a bound is as good as a scan.
            let largest = self.largest();
            wanted.retain(|&index| {
                let bound = self.screen.bound(index, drift);
                if bound < largest {
                    (self.bounds[index], self.is_current[index]) = (bound, true);
                }
                !self.is_current[index]
            });
        }
        let per_task = ROWS_PER_TASK.div_ceil(scene.residuals.len());
        let found = parallel::map(wanted.chunks(per_task).collect::<Vec<_>>(), |indices| {
            self.scan_some(scene, indices, &terms)
        });
        let mut indices = wanted.iter();
        for (lambdas, candidates) in found {
            for (lambda, &index) in lambdas.into_iter().zip(&mut indices) {
                (self.lambdas[index], self.bounds[index]) = (lambda, lambda);
                self.is_current[index] = true;
            }
            self.candidates.extend(candidates);
        }
        if is_final {
            self.screen.reset(scene.features, scene.residuals, &self.bounds);
        }
        self.largest()
    }

    fn largest(&self) -> f64 {
        self.current().map(|(_, lambda)| lambda).fold(0.0, f64::max)
    }

    fn scan_some(
        &self,
        scene: &Scene,
        indices: &[usize],
        terms: &[Option<&Term>],
    ) -> (Vec<f64>, Vec<Candidate>) {
        let idle = || self.idle_oracles.lock().expect("nothing panics under the lock");
        let (mut oracle, mut candidates) = (idle().pop().unwrap_or_default(), Vec::new());
        let examine = |&index: &usize| {
            let mut offer =
                |violation, atoms| candidates.push(Candidate { feature: index, atoms, violation });
            let Scene { features, active, residuals, multiplier, slack } = *scene;
            let tallies = active.design().residuals(index, residuals);
            let query = Query { term: terms[index], residuals, tallies, multiplier, slack };
            oracle.examine(&features[index], query, &mut offer).0
        };
        let lambdas = indices.iter().map(examine).collect();
        idle().push(oracle);
        (lambdas, candidates)
    }

    /// Scans the terms alone, and leaves no feature promising.
    pub(super) fn foresee(&mut self, scene: &Scene) {
        self.expire();
        self.lambdas.resize(scene.features.len(), f64::NEG_INFINITY);
        self.scan(scene, false);
        self.lambdas.fill(f64::NEG_INFINITY);
    }

    /// The features scanned for the current residuals, with their λ.
    pub(super) fn current(&self) -> impl Iterator<Item = (usize, f64)> {
        self.bounds.iter().copied().enumerate().filter(|&(index, _)| self.is_current[index])
    }

    /// The candidates to add next, strongest first.
    pub(super) fn strongest(&mut self, n_knots: usize, quota: Quota) -> Vec<Candidate> {
        self.candidates.sort_by(|a, b| b.violation.total_cmp(&a.violation));
        let candidates = self.candidates.iter().copied();
        let count = match quota.manner {
            Manner::Usual => 4 + n_knots / 2,
            Manner::Careful => 1,
            Manner::Merging => {
                return candidates.filter(|candidate| candidate.atoms.merges).collect();
            }
        };
        let strongest = self.candidates.first().map_or(0.0, |first| first.violation);
        let (least, mut n_held) = (quota.least_violation.max(WEAK * strongest), n_knots);
        let is_wanted = |candidate: &Candidate| {
            n_held += candidate.atoms.len();
            candidate.violation > least && n_held <= quota.max_knots
        };
        candidates.take(count).take_while(is_wanted).collect()
    }

    /// Whether some pair of knots stands in for a single one.
    pub(super) fn can_merge(&self) -> bool {
        self.candidates.iter().any(|candidate| candidate.atoms.merges)
    }
}
