//! Proximal operators, the general solver and the linear estimator, on generated data.

use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use saturating_splines::loss::{Logistic, Squared};
use saturating_splines::nalgebra::DMatrix;
use saturating_splines::prox::{
    Ball, ElasticNet, GroupLasso, Groups, LatentGroupLasso, Linear, MeanLoss, Method, Operator,
    Penalty, Solver,
};

/// Neighbouring columns correlate at 0.6, and ten of them matter.
fn correlated(rows: usize, columns: usize) -> (DMatrix<f64>, Vec<f64>) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut normal = || random.sample::<f64, _>(StandardNormal);
    let mut x = DMatrix::from_fn(rows, columns, |_, _| normal());
    for j in 1..columns {
        x.set_column(j, &(x.column(j - 1) * 0.6 + x.column(j) * 0.8));
    }
    let signal = |i| (0..10).map(|k| x[(i, k * columns / 10)]).sum::<f64>();
    let y = (0..rows).map(|i| signal(i) + normal()).collect();
    (x, y)
}

/// Groups of five that start at every `stride`-th feature.
fn windows(features: usize, stride: usize) -> Groups {
    Groups::new(features, (0..features - 4).step_by(stride).map(|j| j..j + 5)).unwrap()
}

fn binary_tree(features: usize) -> Groups {
    Groups::tree(&Vec::from_iter((0..features).map(|j| j.checked_sub(1).map(|j| j / 2)))).unwrap()
}

fn operators(criterion: &mut Criterion) {
    const SIZE: usize = 10_000;
    let point = correlated(1, SIZE).0.as_slice().to_vec();
    let operators: [(&str, &dyn Operator); 6] = [
        ("lasso", &ElasticNet::lasso(0.5)),
        ("l1 ball", &Ball::l1(100.0)),
        ("groups", &GroupLasso::new(0.5, windows(SIZE, 5))),
        ("tree", &GroupLasso::new(0.5, binary_tree(SIZE))),
        ("overlapping", &GroupLasso::new(0.3, windows(SIZE, 3))),
        ("latent", &LatentGroupLasso::new(0.5, windows(SIZE, 3))),
    ];
    let mut group = criterion.benchmark_group("prox");
    group.sample_size(10).throughput(Throughput::Elements(SIZE as u64));
    for (name, operator) in operators {
        group.bench_function(name, |bencher| {
            bencher.iter_batched_ref(
                || point.clone(),
                |w| operator.prox(1.0, w),
                BatchSize::SmallInput,
            );
        });
    }
}

fn solver(criterion: &mut Criterion) {
    let (x, y) = correlated(200, 500);
    let (mut loss, lasso) = (MeanLoss::new(Squared, &x, &y).unwrap(), ElasticNet::lasso(0.1));
    let mut group = criterion.benchmark_group("solver");
    group.sample_size(10);
    for method in [Method::Ista, Method::Fista, Method::RestartedFista, Method::BarzilaiBorwein] {
        group.bench_function(format!("{method:?}"), |bencher| {
            bencher.iter(|| Solver::new().method(method).minimize(&mut loss, &lasso).unwrap());
        });
    }
}

fn estimator(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("linear");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (rows, columns) in [(100, 20), (100_000, 100), (300, 3000)] {
        let (x, y) = correlated(rows, columns);
        let labels: Vec<f64> = y.iter().map(|&y| f64::from(y > 0.0)).collect();
        let with = |penalty| Linear::new(Squared).penalty(penalty);
        let mut bench = |name: &str, work: &dyn Fn()| {
            group.bench_function(format!("{name}/{rows}x{columns}"), |bencher| bencher.iter(work));
        };
        for (name, linear, y) in [
            ("lasso path", with(Penalty::Lasso), &y),
            ("elastic net path", with(Penalty::ElasticNet { l1_ratio: 0.5 }), &y),
            ("ridge path", with(Penalty::ElasticNet { l1_ratio: 0.0 }), &y),
            ("group path", with(Penalty::Group(windows(columns, 5))), &y),
            ("latent path", with(Penalty::LatentGroup(windows(columns, 3))), &y),
            ("overlapping path", with(Penalty::Group(windows(columns, 3))), &y),
            ("tree path", with(Penalty::Group(binary_tree(columns))), &y),
            ("logistic path", Linear::new(Logistic), &labels),
        ] {
            bench(name, &|| drop(linear.path(&x, y).unwrap()));
        }
        let (linear, model) =
            (with(Penalty::Lasso), with(Penalty::Lasso).lambda(0.1).fit(&x, &y).unwrap());
        bench("one fit", &|| drop(linear.clone().lambda(0.1).fit(&x, &y).unwrap()));
        bench("tuned fit", &|| drop(linear.fit(&x, &y).unwrap()));
        bench("prediction", &|| drop(model.predict(&x).unwrap()));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for benchmark in [operators, solver, estimator] {
        benchmark(&mut criterion);
    }
    criterion.final_summary();
}
