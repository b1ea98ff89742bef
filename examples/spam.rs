//! The paper's classification example: spam, from the frequencies of words and characters.
//!
//! ```text
//! cargo run --release --example spam -- FOLDER
//! ```

mod paper;

use clap::Parser;
use paper::{HoldOut, Method, Options};
use saturating_splines::gam::Tails;
use saturating_splines::loss::Logistic;

const METHODS: [Method; 2] = [
    Method {
        name: "saturating splines",
        tails: Tails::Flat,
        taus: (10.0, 1400.0),
        in_paper: "under 0.05, with 55 features",
    },
    Method {
        name: "adaptive splines",
        tails: Tails::Free,
        taus: (10.0, 1400.0),
        in_paper: "0.048",
    },
];

fn error_rate(probabilities: &[f64], y: &[f64]) -> f64 {
    let wrong = probabilities.iter().zip(y).filter(|&(&p, &y)| (p > 0.5) != (y == 1.0));
    wrong.count() as f64 / y.len() as f64
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let data = &paper::data::spam(&options.folder)?;
    println!("Data: UCI Spambase, by Hopkins, Reeber, Forman and Suermondt.\n");
    let metric = ("error rate", error_rate as paper::Metric);
    HoldOut { name: "spam", loss: Logistic, data, metric, methods: &METHODS }.run(&options)
}
