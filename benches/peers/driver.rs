//! Times one job on a matrix in memory, for `compare.py`, and prints one JSON object.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use cpu_time::ProcessTime;
use saturating_splines::Table;
use saturating_splines::gam::{Gam, Model, Scaling, Shape, geometric_grid};
use saturating_splines::loss::{Logistic, Loss, Squared};
use serde_json::json;

#[derive(Parser)]
struct Options {
    /// Holds `train_x`, `train_y`, `test_x` and `test_y`: column-major little-endian doubles
    folder: PathBuf,
    #[arg(long, default_value = "squared", value_parser = ["squared", "logistic"])]
    loss: String,
    #[arg(long, default_value = "quantile", value_parser = ["quantile", "range"])]
    scaling: String,
    /// Fit this path and keep its last model [default: tune]
    #[arg(long, value_name = "LO,HI,N", value_delimiter = ',')]
    path: Vec<f64>,
    #[arg(long, default_value_t = 1)]
    degree: usize,
    /// Make each term monotone, in the direction of its feature's covariance with the target
    #[arg(long)]
    monotone: bool,
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Runs, of which the fastest counts
    #[arg(long, default_value_t = 1)]
    repeats: usize,
}

struct Data {
    x: Vec<f64>,
    y: Vec<f64>,
}

impl Data {
    fn read(folder: &Path, part: &str) -> Result<Self> {
        let read = |suffix| {
            let path = folder.join(format!("{part}_{suffix}"));
            read_doubles(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        let (x, y) = (read("x")?, read("y")?);
        ensure!(!y.is_empty(), "{part}_y is empty");
        Ok(Self { x, y })
    }

    fn table(&self) -> Result<Table<'_>> {
        Ok(Table::from_column_major(&self.x, self.x.len() / self.y.len())?)
    }
}

/// Never holds the bytes beside the numbers, which would count towards the peak memory.
fn read_doubles(path: &Path) -> Result<Vec<f64>> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut values = vec![0.0; file.get_ref().metadata()?.len() as usize / 8];
    let mut bytes = [0; 8];
    for value in &mut values {
        file.read_exact(&mut bytes)?;
        *value = f64::from_le_bytes(bytes);
    }
    Ok(values)
}

/// The last result, and the fewest CPU and wall-clock seconds.
fn fastest<T>(repeats: usize, work: impl Fn() -> Result<T>) -> Result<(T, f64, f64)> {
    let (mut result, mut cpu, mut wall) = (None, f64::INFINITY, f64::INFINITY);
    for _ in 0..repeats {
        drop(result.take());
        let start = (ProcessTime::now(), Instant::now());
        result = Some(work()?);
        cpu = cpu.min(start.0.elapsed().as_secs_f64());
        wall = wall.min(start.1.elapsed().as_secs_f64());
    }
    Ok((result.context("--repeats must be positive")?, cpu, wall))
}

/// Known on Linux only.
fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * line.trim().strip_suffix(" kB")?.parse::<u64>().ok()?)
}

fn estimator(options: &Options, train: &Data) -> Gam {
    let gam = if options.loss == "logistic" { Gam::new(Logistic) } else { Gam::new(Squared) };
    let scaling = if options.scaling == "range" { Scaling::Range } else { Scaling::Quantile };
    let mut gam = gam.scaling(scaling).degree(options.degree);
    if options.monotone {
        let mean = train.y.iter().sum::<f64>() / train.y.len() as f64;
        for (index, column) in train.x.chunks(train.y.len()).enumerate() {
            let covariance: f64 = column.iter().zip(&train.y).map(|(x, y)| x * (y - mean)).sum();
            let shape = if covariance < 0.0 { Shape::Decreasing } else { Shape::Increasing };
            gam = gam.shape_of(format!("x{index}"), shape);
        }
    }
    gam
}

/// Mean squared error, or log loss.
fn test_error(model: &Model, test: &Data) -> Result<f64> {
    let error = |(eta, &y): (f64, &f64)| match model.classes() {
        [] => (eta - y).powi(2),
        _ => Logistic.value(eta, y),
    };
    let errors = model.predict_link(&test.table()?)?.into_iter().zip(&test.y).map(error);
    Ok(errors.sum::<f64>() / test.y.len() as f64)
}

fn main() -> Result<()> {
    let options = Options::parse();
    rayon::ThreadPoolBuilder::new().num_threads(options.threads).build_global()?;
    let train = Data::read(&options.folder, "train")?;
    let (table, gam) = (train.table()?, estimator(&options, &train));
    let ((model, certificates), cpu, wall) = fastest(options.repeats, || match options.path[..] {
        [] => Ok(gam.fit(&table, &train.y).map(|model| (model, Vec::new()))?),
        [low, high, count] => {
            let grid = geometric_grid(low, high, count as usize)?;
            let path = gam.clone().grid(grid).path(&table, &train.y)?;
            Ok((path.last(), path.certificates().to_vec()))
        }
        _ => anyhow::bail!("--path takes LO,HI,N"),
    })?;
    let peak = peak_bytes();
    let (_, predict_cpu, _) = fastest(3, || Ok(model.predict(&table)?))?;
    let mut hasher = DefaultHasher::new();
    model.to_json()?.hash(&mut hasher);
    let last = model.certificate();
    let report = json!({
        "cpu_seconds": cpu,
        "wall_seconds": wall,
        "predict_seconds": predict_cpu,
        "peak_bytes": peak,
        "input_bytes": 8 * (train.x.len() + train.y.len()),
        "loss": last.loss,
        "gap": last.gap,
        "converged": certificates.iter().chain([last]).all(|point| point.status.is_converged()),
        "rounds": certificates.iter().map(|point| point.iterations).sum::<usize>(),
        "knots": model.n_knots(),
        "features": model.selected().len(),
        "test_error": test_error(&model, &Data::read(&options.folder, "test")?)?,
        "model_hash": format!("{:016x}", hasher.finish()),
    });
    println!("{report}");
    Ok(())
}
