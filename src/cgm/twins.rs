//! The code for tall data against the plain code, on problems small enough to try thousands of.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::data::Data;
use super::{Basis, Column, Feature, Problem, Scaling, Settings, Shape, Solver, Tails};
use crate::loss::{Logistic, Loss, Squared};

const N_ROWS: usize = 240;

/// The same feature, scanned by cells of a few codes each.
fn in_cells(feature: &Feature, codes_per_cell: usize) -> Feature {
    let Data { family, ranking, unit, prices, .. } = &*feature.data;
    let column = Column { values: feature.data.values().to_vec(), ranking: ranking.clone() };
    let data = Data::new(*family, column, *unit, prices.clone(), codes_per_cell);
    Feature { data: Arc::new(data), penalty: feature.penalty }
}

fn bases() -> impl Strategy<Value = Basis> {
    let shaped = |degree, shape| Basis { degree, shape, tails: Tails::Flat };
    let tailed = |degree, tails| Basis { degree, tails, shape: Shape::Any };
    prop::sample::select(vec![
        Basis::default(),
        shaped(0, Shape::Any),
        shaped(0, Shape::Decreasing),
        shaped(1, Shape::Increasing),
        shaped(1, Shape::Decreasing),
        shaped(1, Shape::Convex),
        shaped(1, Shape::IncreasingConcave),
        tailed(0, Tails::Level),
        tailed(1, Tails::Hinge),
    ])
}

/// Skewed values with ties, a common value, and now and then an extreme one.
fn features() -> impl Strategy<Value = Feature> {
    let value = prop_oneof![
        150 => (0..400).prop_map(|step| (f64::from(step) / 100.0).exp()),
        30 => Just(2.0),
        1 => prop::sample::select(vec![-1e6, 1e4]),
    ];
    (prop::collection::vec(value, N_ROWS), bases()).prop_map(|(x, basis)| {
        Feature::spline(Column::new(&x).unwrap(), basis, Scaling::Quantile, None).unwrap()
    })
}

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn cells_find_the_lambda_of_the_sorted_scan(
        feature in features(),
        noise in prop::collection::vec(-1.0..1.0, N_ROWS),
        codes_per_cell in 2..20_usize,
    ) {
        let mean = noise.iter().sum::<f64>() / N_ROWS as f64;
        let residuals: Vec<f64> = noise.iter().map(|noise| noise - mean).collect();
        let expected = feature.best_vertex(&residuals).unwrap().lambda;
        let found = in_cells(&feature, codes_per_cell).best_vertex(&residuals).unwrap().lambda;
        prop_assert!((found - expected).abs() <= 1e-9 * (1.0 + expected), "{found} {expected}");
    }

    #[test]
    fn the_binned_design_reaches_the_optimum_of_the_exact_one(
        features in prop::collection::vec(features(), 1..4),
        labels in prop::collection::vec(any::<bool>(), N_ROWS),
        is_logistic: bool,
    ) {
        let loss: Arc<dyn Loss> = if is_logistic { Arc::new(Logistic) } else { Arc::new(Squared) };
        let y: Vec<f64> = labels.into_iter().map(f64::from).collect();
        let grouped: Vec<Feature> = features.iter().map(|feature| in_cells(feature, 3)).collect();
        let [mut exact, mut binned] = [features, grouped].map(|features| {
            let settings = Settings { tolerance: 1e-7, ..Settings::default() };
            Solver::new(Problem::new(loss.clone(), y.clone(), features), settings).unwrap()
        });
        prop_assert!(binned.newton.active.design().estimates_up_to().is_some());
        for tau in [0.5, 8.0, 2.0] {
            let (exact, binned) = (exact.solve(tau).unwrap(), binned.solve(tau).unwrap());
            prop_assert!(exact.status.is_converged() && binned.status.is_converged(), "{binned:?}");
            prop_assert!(binned.loss - binned.gap <= exact.loss + 1e-11, "{binned:?} {exact:?}");
            prop_assert!(exact.loss - exact.gap <= binned.loss + 1e-11, "{binned:?} {exact:?}");
        }
    }
}
