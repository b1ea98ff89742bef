//! Finds the four features that matter among thirty, prints the model, and draws it.
//!
//! ```text
//! cargo run --release --example quickstart
//! ```

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use saturating_splines::gam::Gam;
use saturating_splines::loss::Squared;
use saturating_splines::{Choice, Table, Validation};

const ROWS: usize = 2000;

fn main() -> saturating_splines::Result<()> {
    let (table, crop) = field_trial();

    // Cross-validation chooses the budget. The one-standard-error rule leans to fewer terms.
    let validation = Validation::default().choose(Choice::OneStandardError);
    let model = Gam::new(Squared).validation(validation).fit(&table, &crop)?;
    println!("{model}");

    model.plot_terms().save("plots/terms.svg")?;
    if let Some(figure) = model.plot_tuning() {
        figure.save("plots/tuning.svg")?;
    }
    println!("\nWrote plots/terms.svg and plots/tuning.svg");
    Ok(())
}

/// A made-up harvest that depends on fertiliser, temperature, rain and soil, and not on 26 sensors.
fn field_trial() -> (Table<'static>, Vec<f64>) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut uniform = |low: f64, high: f64| -> Vec<f64> {
        (0..ROWS).map(|_| random.random_range(low..high)).collect()
    };
    let (fertiliser, temperature) = (uniform(0.0, 300.0), uniform(5.0, 35.0));
    let rain = uniform(100.0, 900.0);
    let sensors: Vec<_> = (0..26).map(|_| uniform(0.0, 1.0)).collect();
    let soils = [("clay", -0.8), ("loam", 1.0), ("sand", 0.0), ("silt", 0.0)];
    let soil: Vec<_> = soils.choose_iter(&mut random).into_iter().flatten().take(ROWS).collect();

    let harvest = |row: usize| {
        5.0 + (fertiliser[row].clamp(40.0, 160.0) - 40.0) / 40.0
            + 2.0 * (-((temperature[row] - 22.0) / 5.0).powi(2)).exp()
            - 1.5 * (rain[row].clamp(600.0, 700.0) - 600.0) / 100.0
            + soil[row].1
            + 0.5 * random.sample::<f64, _>(StandardNormal)
    };
    let crop = (0..ROWS).map(harvest).collect();

    let mut table = Table::new()
        .numeric("fertiliser", fertiliser)
        .numeric("temperature", temperature)
        .numeric("rain", rain)
        .categorical("soil", soil.iter().map(|(name, _)| name));
    for (index, readings) in sensors.into_iter().enumerate() {
        table = table.numeric(format!("s{}", index + 1), readings);
    }
    (table, crop)
}
