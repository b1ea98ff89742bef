//! Seeded test problems.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use saturating_splines::loss::{Gamma, Logistic, Loss, Poisson, PseudoHuber, Squared, Tweedie};
use saturating_splines::nalgebra::DMatrix;
use saturating_splines::prox::{Groups, Penalty};

pub(crate) type Rng = Xoshiro256PlusPlus;

pub(crate) const DELTA: f64 = 0.7;
pub(crate) const POWER: f64 = 1.4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Family {
    Squared,
    PseudoHuber,
    Logistic,
    Poisson,
    Gamma,
    Tweedie,
}

impl Family {
    pub(crate) const ALL: [Self; 6] = [
        Self::Squared,
        Self::PseudoHuber,
        Self::Logistic,
        Self::Poisson,
        Self::Gamma,
        Self::Tweedie,
    ];

    pub(crate) fn loss(self) -> Arc<dyn Loss> {
        match self {
            Self::Squared => Arc::new(Squared),
            Self::PseudoHuber => Arc::new(PseudoHuber::new(DELTA)),
            Self::Logistic => Arc::new(Logistic),
            Self::Poisson => Arc::new(Poisson),
            Self::Gamma => Arc::new(Gamma),
            Self::Tweedie => Arc::new(Tweedie::new(POWER)),
        }
    }

    /// A valid target that rises with `signal`.
    pub(crate) fn target(self, signal: f64) -> f64 {
        let mean = (0.4 * signal).min(8.0).exp();
        match self {
            Self::Squared | Self::PseudoHuber => signal,
            Self::Logistic => f64::from(signal > 0.0),
            Self::Poisson | Self::Tweedie => mean.floor(),
            Self::Gamma => mean,
        }
    }
}

pub(crate) fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

pub(crate) fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// Correlated columns, of which the first three matter.
pub(crate) fn sample(family: Family, n: usize, p: usize, seed: u64) -> (DMatrix<f64>, Vec<f64>) {
    let mut rng = rng(seed);
    let shared: Vec<f64> = (0..n).map(|_| normal(&mut rng)).collect();
    let x = DMatrix::from_fn(n, p, |i, _| 0.5 * shared[i] + normal(&mut rng));
    let signal = |i| 2.0 * x[(i, 0)] - 1.5 * x[(i, 1)] + x[(i, 2)] + normal(&mut rng);
    let y = (0..n).map(signal).map(|signal| family.target(signal)).collect();
    (x, y)
}

/// Disjoint groups, a tree, a chain of overlaps and the descendants in a diamond, on 8 features.
pub(crate) fn group_structures() -> [Groups; 4] {
    let parents = [None, Some(0), Some(0), Some(1), Some(1), Some(2), None, Some(6)];
    [
        Groups::new(8, [vec![0, 3], vec![1, 2, 6], vec![4, 5]]).unwrap(),
        Groups::tree(&parents).unwrap(),
        Groups::new(8, [0..3, 2..5, 4..7, 6..8]).unwrap(),
        Groups::descendants(8, [(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (5, 4)]).unwrap(),
    ]
}

/// Every kind of penalty, on 8 features.
pub(crate) fn penalties() -> Vec<Penalty> {
    let mut penalties = vec![Penalty::Lasso];
    penalties.extend([0.0, 0.4].map(|l1_ratio| Penalty::ElasticNet { l1_ratio }));
    for groups in group_structures() {
        penalties.push(Penalty::Group(groups.clone()));
        penalties.push(Penalty::LatentGroup(groups.clone()));
        penalties.push(Penalty::SparseGroup { groups, l1_ratio: 0.3 });
    }
    let ancestors = Groups::ancestors(8, [(0, 1), (0, 2), (1, 3), (2, 3)]).unwrap();
    let with_free = Groups::new(8, [0..3, 2..5, 4..8]).unwrap().weights([1.0, 0.0, 2.0]).unwrap();
    penalties.extend([ancestors, with_free.clone()].map(Penalty::LatentGroup));
    penalties.push(Penalty::Group(with_free));
    penalties
}
