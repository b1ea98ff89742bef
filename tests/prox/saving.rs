//! Saved linear models.

use std::assert_matches;

use approx::assert_relative_eq;
use rand::RngExt;
use saturating_splines::Error;
use saturating_splines::loss::Squared;
use saturating_splines::prox::{Linear, Model};

use crate::data::rng;
use crate::tables::{PRICE, shop};

/// Format version 1. Every later release must load it.
const FIXTURE: &str = include_str!("linear-v1.json");

#[test]
fn a_saved_model_loads_bit_for_bit() {
    let model = Linear::new(Squared).fit(&shop(0.0), &PRICE).unwrap();
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("model.json")).unwrap();
    assert_eq!(Model::load(folder.path().join("model.json")).unwrap(), model);
}

#[test]
fn the_fixture_still_predicts() {
    let model = Model::from_json(FIXTURE).unwrap();
    assert_relative_eq!(model.predict(&shop(0.0)).unwrap()[..], PRICE, epsilon = 0.05);
}

#[test]
fn damaged_files_are_refused() {
    let edited = |from: &str, to: &str| {
        assert!(FIXTURE.contains(from));
        Model::from_json(&FIXTURE.replacen(from, to, 1)).unwrap_err()
    };
    assert_matches!(edited(r#""version":1"#, r#""version":2"#), Error::ModelVersion { .. });
    for (from, to) in
        [("[[0,", "[[9,"), ("blue", "tan"), ("flat", "size"), ("linear", "gam"), ("}}", "")]
    {
        assert_matches!(edited(from, to), Error::InvalidModel { .. }, "{from}");
    }
}

#[test]
fn no_edit_makes_a_loaded_model_panic_or_predict_nan() {
    let (mut rng, mut loaded) = (rng(1), 0);
    for _ in 0..5000 {
        let mut bytes = FIXTURE.as_bytes().to_vec();
        let at = rng.random_range(0..bytes.len());
        bytes[at] = b"0123456789-e,[]\"x "[rng.random_range(0..18)];
        if let Ok(model) = Model::from_json(std::str::from_utf8(&bytes).unwrap()) {
            assert!(model.to_string().contains("(intercept)"));
            assert!(model.predict(&shop(0.0)).iter().flatten().all(|eta| eta.is_finite()));
            loaded += 1;
        }
    }
    assert!(loaded > 100);
}
