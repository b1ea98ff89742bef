//! Selects whole groups and a hierarchy of interactions, and draws how each solver converges.
//!
//! ```text
//! cargo run --release --example structured
//! ```

use anyhow::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use saturating_splines::loss::Squared;
use saturating_splines::nalgebra::DMatrix;
use saturating_splines::plot::{Chart, Figure, Series};
use saturating_splines::prox::{ElasticNet, Groups, Linear, MeanLoss, Method, Penalty, Solver};
use saturating_splines::{Choice, Table, Validation};

const ROWS: usize = 150;

/// Independent standard normal columns.
struct Noise(Xoshiro256PlusPlus);

impl Noise {
    fn column(&mut self) -> Vec<f64> {
        (0..ROWS).map(|_| self.0.sample(StandardNormal)).collect()
    }
}

fn main() -> Result<()> {
    let mut noise = Noise(Xoshiro256PlusPlus::seed_from_u64(1));
    let charts = [groups(&mut noise)?, hierarchy(&mut noise)?, convergence(&mut noise)?];
    Figure::grid(charts).save("plots/structured.svg")?;
    println!("\nWrote plots/structured.svg");
    Ok(())
}

/// Prints what each penalty selects, and charts the path of the last.
fn compare(table: &Table, y: &[f64], penalties: Vec<Penalty>) -> Result<Chart> {
    let validation = Validation::default().choose(Choice::OneStandardError);
    let mut linear = Linear::new(Squared).validation(validation);
    for penalty in penalties {
        let name = format!("{penalty}:");
        linear = linear.penalty(penalty);
        println!("  {name:20}{}", linear.fit(table, y)?.selected().join(" "));
    }
    Ok(linear.path(table, y)?.chart())
}

/// Ten sensors of four readings each. The lasso misses the weak readings of the two that matter.
fn groups(noise: &mut Noise) -> Result<Chart> {
    println!("Groups: all four readings of sensors a and b matter, some of them weakly");
    let (mut table, mut y) = (Table::new(), noise.column());
    for sensor in 'a'..='j' {
        for (reading, effect) in [1.0, -0.6, 0.15, -0.1].into_iter().enumerate() {
            let x = noise.column();
            if sensor <= 'b' {
                y.iter_mut().zip(&x).for_each(|(y, x)| *y += effect * x);
            }
            table = table.numeric(format!("{sensor}{}", reading + 1), x);
        }
    }
    let sensors = Groups::new(40, (0..10).map(|sensor| 4 * sensor..4 * sensor + 4))?;
    compare(&table, &y, vec![Penalty::Lasso, Penalty::Group(sensors)])
}

/// Six factors and their products. A product may enter only with both of its factors.
fn hierarchy(noise: &mut Noise) -> Result<Chart> {
    println!("\nHierarchy: y = a + a*b + noise, and a product needs both of its factors");
    let (names, factors) = (["a", "b", "c", "d", "e", "f"], [(); 6].map(|()| noise.column()));
    let mut table = Table::new();
    for (name, x) in names.iter().zip(&factors) {
        table = table.numeric(*name, x);
    }
    let mut edges = Vec::new();
    for (i, j) in (0..6).flat_map(|i| (i + 1..6).map(move |j| (i, j))) {
        edges.extend([(i, table.n_columns()), (j, table.n_columns())]);
        let product: Vec<f64> = factors[i].iter().zip(&factors[j]).map(|(a, b)| a * b).collect();
        table = table.numeric(format!("{}*{}", names[i], names[j]), product);
    }
    let ([a, b, ..], errors) = (&factors, noise.column());
    let y: Vec<f64> = (0..ROWS).map(|row| a[row] + a[row] * b[row] + errors[row]).collect();
    let dropped_together = Groups::descendants(table.n_columns(), edges.clone())?;
    let kept_together = Groups::ancestors(table.n_columns(), edges)?;
    compare(
        &table,
        &y,
        vec![Penalty::Lasso, Penalty::Group(dropped_together), Penalty::LatentGroup(kept_together)],
    )
}

/// One lasso problem with correlated columns, under each method of the general solver.
fn convergence(noise: &mut Noise) -> Result<Chart> {
    println!("\nIterations to a relative duality gap of 1e-8");
    let mut x = DMatrix::from_iterator(ROWS, 300, (0..300).flat_map(|_| noise.column()));
    for j in 1..x.ncols() {
        x.set_column(j, &(x.column(j - 1) * 0.8 + x.column(j) * 0.6));
    }
    let errors = noise.column();
    let y: Vec<f64> =
        (0..ROWS).map(|i| x[(i, 10)] - x[(i, 90)] + x[(i, 200)] + errors[i]).collect();
    let (mut loss, lasso) = (MeanLoss::new(Squared, &x, &y)?, ElasticNet::lasso(0.03));

    let mut chart = Chart::new("Convergence").x_label("iteration").y_label("duality gap").log_y();
    for (name, method) in [
        ("ISTA", Method::Ista),
        ("FISTA", Method::Fista),
        ("restarted FISTA", Method::RestartedFista),
        ("Barzilai–Borwein", Method::BarzilaiBorwein),
    ] {
        let mut gaps = Vec::new();
        let solution = Solver::new().method(method).minimize_watched(&mut loss, &lasso, |now| {
            gaps.extend(now.gap.map(|gap| (now.iterations as f64, gap)));
            None
        })?;
        println!("  {name:20}{:>6}, {}", solution.optimality.iterations, solution.status);
        chart = chart.with(Series::line(gaps).label(name));
    }
    Ok(chart)
}
