//! Times one path of `prox::Linear` for `lasso.py`, which prepares the folder.
//!
//! The folder holds `x` (by columns), `y` and `lambdas` as little-endian doubles. The driver adds
//! `coefficients`: for each λ, the intercept and then the slopes.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use cpu_time::ProcessTime;
use saturating_splines::Table;
use saturating_splines::loss::{Logistic, Squared};
use saturating_splines::prox::{Groups, Linear, Penalty};

#[derive(Parser)]
struct Options {
    folder: PathBuf,
    #[arg(long)]
    logistic: bool,
    /// Neighbouring columns in each group, of weight 1
    #[arg(long, default_value_t = 1)]
    group_size: usize,
    #[arg(long, default_value_t = 1e-6)]
    tolerance: f64,
    #[arg(long, default_value_t = 1)]
    repeats: usize,
}

fn main() -> Result<()> {
    let Options { folder, logistic, group_size, tolerance, repeats } = Options::parse();
    let read = |name: &str| -> Result<Vec<f64>> {
        let bytes = fs::read(folder.join(name)).with_context(|| format!("reading {name}"))?;
        Ok(bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect())
    };
    let (x, y) = (read("x")?, read("y")?);
    let p = x.len() / y.len();
    let mut linear = if logistic { Linear::new(Logistic) } else { Linear::new(Squared) };
    if group_size > 1 {
        let groups = Groups::new(p, (0..p).step_by(group_size).map(|j| j..j + group_size))?;
        linear = linear.penalty(Penalty::Group(groups.weights(vec![1.0; p / group_size])?));
    }
    let linear = linear.grid(read("lambdas")?).tolerance(tolerance);

    let (mut seconds, mut path) = (f64::INFINITY, None);
    for _ in 0..repeats {
        let start = ProcessTime::now();
        path = Some(linear.path(&Table::from_column_major(&x, p)?, &y)?);
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    let path = path.context("--repeats must be positive")?;
    ensure!(path.certificates().iter().all(|c| c.status.is_converged()), "a fit did not converge");
    let numbers = path.models().flat_map(|model| [vec![model.intercept()], model.coefficients()]);
    let bytes: Vec<u8> = numbers.flatten().flat_map(f64::to_le_bytes).collect();
    fs::write(folder.join("coefficients"), bytes)?;
    let iterations: usize =
        path.certificates().iter().map(|certificate| certificate.iterations).sum();
    println!("{}", serde_json::json!({ "seconds": seconds, "iterations": iterations }));
    Ok(())
}
