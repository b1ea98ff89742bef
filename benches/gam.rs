//! The oracle, fits, paths, tuning and prediction, on generated data.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use saturating_splines::Table;
use saturating_splines::cgm::{Basis, Column, Feature};
use saturating_splines::gam::{Gam, Scaling, Shape, geometric_grid};
use saturating_splines::loss::{Logistic, Squared};

/// Uniform features, of which the first five matter.
struct Tall {
    x: Vec<f64>,
    y: Vec<f64>,
    columns: usize,
}

impl Tall {
    fn new(rows: usize, columns: usize) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let x: Vec<f64> = (0..rows * columns).map(|_| random.random()).collect();
        let target = |row: usize| {
            let x = |column: usize| x[column * rows + row];
            (6.0 * x(0)).sin()
                + 4.0 * (x(1) - 0.4).abs()
                + 2.0 * (5.0 * (x(2) - 0.3)).clamp(0.0, 1.0)
                + (2.0 * x(3)).exp() / 3.0
                + f64::from(x(4) > 0.6)
                + random.sample::<f64, _>(StandardNormal)
        };
        let y = (0..rows).map(target).collect();
        Self { x, y, columns }
    }

    /// Whether each target is above the mean.
    fn classes(mut self) -> Self {
        let mean = self.y.iter().sum::<f64>() / self.y.len() as f64;
        self.y.iter_mut().for_each(|y| *y = f64::from(*y > mean));
        self
    }

    /// Rounds the features to ten values each.
    fn tied(mut self) -> Self {
        self.x.iter_mut().for_each(|x| *x = (10.0 * *x).floor());
        self
    }

    /// Gives the features a long right tail.
    fn skewed(mut self) -> Self {
        self.x.iter_mut().for_each(|x| *x = 1.0 / (1.0 - *x));
        self
    }

    /// Sets nine values in ten to zero.
    fn sparse(mut self) -> Self {
        self.x.iter_mut().for_each(|x| *x = (*x - 0.9).max(0.0));
        self
    }

    /// Those of the constant model.
    fn residuals(&self) -> Vec<f64> {
        let mean = self.y.iter().sum::<f64>() / self.y.len() as f64;
        self.y.iter().map(|y| mean - y).collect()
    }

    fn features(&self, scaling: Scaling) -> impl Iterator<Item = Feature> {
        self.x.chunks(self.y.len()).map(move |x| {
            Feature::spline(Column::new(x).unwrap(), Basis::default(), scaling, None).unwrap()
        })
    }

    fn table(&self) -> Table<'_> {
        Table::from_column_major(&self.x, self.columns).unwrap()
    }
}

fn oracle(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("oracle");
    for rows in [1_000, 1_000_000] {
        let data = Tall::new(rows, 5);
        let residuals = data.residuals();
        group.throughput(Throughput::Elements(rows as u64));
        for (name, scaling) in [("range", Scaling::Range), ("quantile", Scaling::Quantile)] {
            let feature = data.features(scaling).next().unwrap();
            group.bench_function(BenchmarkId::new(name, rows), |bencher| {
                bencher.iter(|| feature.best_vertex(black_box(&residuals)).unwrap());
            });
        }
    }
}

/// Times `work` on each case, with few samples: a run takes milliseconds to seconds.
fn time_cases<const N: usize, R>(
    criterion: &mut Criterion,
    group: &str,
    cases: [(&str, Gam, Tall); N],
    work: impl Fn(&Gam, &Table, &[f64]) -> saturating_splines::Result<R>,
) {
    let mut group = criterion.benchmark_group(group);
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (name, gam, data) in cases {
        let table = data.table();
        group.bench_function(name, |bencher| bencher.iter(|| work(&gam, &table, &data.y).unwrap()));
    }
}

fn fit(criterion: &mut Criterion) {
    let cases = [
        ("100 x 5", Gam::new(Squared).tau(30.0), Tall::new(100, 5)),
        ("10k x 20", Gam::new(Squared).tau(100.0), Tall::new(10_000, 20)),
        ("10k x 20, logistic", Gam::new(Logistic).tau(100.0), Tall::new(10_000, 20).classes()),
        ("100k x 20", Gam::new(Squared).tau(100.0), Tall::new(100_000, 20)),
    ];
    time_cases(criterion, "fit", cases, |gam, x, y| gam.fit(x, y));
}

fn path(criterion: &mut Criterion) {
    let grid = |low, high| geometric_grid(low, high, 50).unwrap();
    let squared = || Gam::new(Squared).grid(grid(1.0, 300.0));
    let tall = || Tall::new(10_000, 20);
    let cases = [
        ("10k x 20", squared(), tall()),
        ("10k x 20, logistic", Gam::new(Logistic).grid(grid(1.0, 300.0)), tall().classes()),
        ("10k x 20, increasing", squared().shape(Shape::Increasing), tall()),
        ("10k x 20, cubic", squared().degree(3).grid(grid(100.0, 1e5)), tall()),
        ("10k x 20, tied", squared(), tall().tied()),
        ("10k x 20, skewed", squared(), tall().skewed()),
        ("10k x 20, sparse", squared().grid(grid(0.1, 30.0)), tall().sparse()),
        ("100k x 20", squared(), Tall::new(100_000, 20)),
        ("500 x 2k", squared().grid(grid(1.0, 100.0)), Tall::new(500, 2_000)),
    ];
    time_cases(criterion, "path", cases, |gam, x, y| gam.path(x, y));
}

fn tuning(criterion: &mut Criterion) {
    let cases = [
        ("200 x 5", Gam::new(Squared), Tall::new(200, 5)),
        ("10k x 20", Gam::new(Squared), Tall::new(10_000, 20)),
        ("10k x 20, logistic", Gam::new(Logistic), Tall::new(10_000, 20).classes()),
        ("500 x 2k", Gam::new(Squared), Tall::new(500, 2_000)),
    ];
    time_cases(criterion, "tuning", cases, |gam, x, y| gam.fit(x, y));
}

fn prediction(criterion: &mut Criterion) {
    let train = Tall::new(10_000, 20);
    let model = Gam::new(Squared).tau(200.0).fit(&train.table(), &train.y).unwrap();
    let mut group = criterion.benchmark_group("prediction");
    group.bench_function("one row", |bencher| {
        bencher.iter(|| model.predict_row(black_box(&train.x[..20])).unwrap());
    });
    for rows in [1_000, 1_000_000] {
        let data = Tall::new(rows, 20);
        let by_rows = Table::from_row_major(&data.x, 20).unwrap();
        group.throughput(Throughput::Elements(rows as u64));
        for (layout, table) in [("column-major", data.table()), ("row-major", by_rows)] {
            group.bench_function(BenchmarkId::new(layout, rows), |bencher| {
                bencher.iter(|| model.predict(&table).unwrap());
            });
        }
    }
}

/// The passes over tall data, in bytes per second, beside a loop that only reads.
fn bandwidth(criterion: &mut Criterion) {
    let data = Tall::new(1_000_000, 20);
    let (table, residuals) = (data.table(), data.residuals());
    let bytes = |per_value: usize| Throughput::BytesDecimal((per_value * data.x.len()) as u64);
    let mut group = criterion.benchmark_group("bandwidth");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);

    group.throughput(bytes(size_of::<f64>())).bench_function("read", |bencher| {
        bencher.iter(|| black_box(&data.x).iter().fold(0, |bits, x| bits ^ x.to_bits()));
    });
    let model = Gam::new(Squared).tau(300.0).fit(&table, &data.y).unwrap();
    group.bench_function("prediction", |bencher| bencher.iter(|| model.predict(&table).unwrap()));

    // A scan reads each row's value, residual and cell.
    let features: Vec<_> = data.features(Scaling::Range).collect();
    let scan = |feature: &Feature| feature.best_vertex(black_box(&residuals)).unwrap().lambda;
    group.throughput(bytes(size_of::<[f64; 2]>() + size_of::<u16>()));
    group.bench_function("scan", |bencher| bencher.iter(|| features.iter().map(scan).sum::<f64>()));
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for benchmark in [oracle, fit, path, tuning, prediction, bandwidth] {
        benchmark(&mut criterion);
    }
    criterion.final_summary();
}
