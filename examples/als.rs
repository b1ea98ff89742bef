//! The paper's feature-selection example: how fast ALS progresses, from 369 features.
//!
//! ```text
//! cargo run --release --example als -- FOLDER
//! ```

mod paper;

use clap::Parser;
use paper::{HoldOut, Method, Options};
use saturating_splines::gam::Tails;
use saturating_splines::loss::Squared;

const TAUS: (f64, f64) = (0.1, 40.0);
const METHODS: [Method; 3] = [
    Method {
        name: "saturating splines",
        tails: Tails::Flat,
        taus: TAUS,
        in_paper: "level with boosted trees, with 50 features",
    },
    Method {
        name: "hinges only",
        tails: Tails::Hinge,
        taus: TAUS,
        in_paper: "close to saturating",
    },
    Method { name: "adaptive splines", tails: Tails::Free, taus: TAUS, in_paper: "0.547" },
];

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let data = &paper::data::als(&options.folder)?;
    println!("Data: the ALS prediction challenge, as in Computer Age Statistical Inference.\n");
    let metric = ("MSE", paper::mse as paper::Metric);
    HoldOut { name: "als", loss: Squared, data, metric, methods: &METHODS }.run(&options)
}
