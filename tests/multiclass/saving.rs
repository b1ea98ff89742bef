//! Saved models.

use std::assert_matches;

use rand::RngExt;
use saturating_splines::gam::{Gam, Model, MulticlassModel};
use saturating_splines::{Error, saved_kind};
use serde_json::{Value, json};

use crate::case::rng;
use crate::estimator::garden;

/// The fit to [`garden`] at budget 12, in format version 1. Every later release must load it.
const FIXTURE: &str = include_str!("multiclass-v1.json");

#[test]
fn a_tuned_model_comes_back_bit_for_bit() {
    let (table, target) = garden();
    let mut model = Gam::multiclass().fit(&table, &target).unwrap();
    model.set_note("target", "plant");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    model.save(&path).unwrap();
    assert_eq!(MulticlassModel::load(&path).unwrap(), model);
    assert_eq!(saved_kind(&path).unwrap(), "multiclass");
    assert_matches!(Model::load(&path), Err(Error::InvalidModel { .. }));
}

#[test]
fn the_fixture_loads_and_has_the_loss_that_it_recorded() {
    let model = MulticlassModel::from_json(FIXTURE).unwrap();
    let probabilities = model.predict(&garden().0).unwrap();
    let class =
        |row| model.classes().iter().position(|class| class == crate::estimator::plant(row));
    let loss: f64 = (0..90).map(|row| -probabilities[(row, class(row).unwrap())].ln()).sum();
    approx::assert_relative_eq!(loss, model.certificate().loss, max_relative = 1e-12);
    assert_eq!(model.selected(), ["height", "soil"]);
}

#[test]
fn scores_that_do_not_belong_together_are_refused() {
    for (place, value) in [
        ("/classes", json!(["birch", "fern"])),
        ("/classes/0", json!("fern")),
        ("/scores", json!([])),
        ("/scores/1/terms", json!([])),
        ("/scores/2/training/link", json!("log")),
        ("/scores/0/terms/0/missing", Value::Null),
        ("/scores/1/terms/0/effect/curve/spline/knots/0", json!(-1.0)),
    ] {
        let mut file: Value = serde_json::from_str(FIXTURE).unwrap();
        *file["model"].pointer_mut(place).unwrap() = value;
        let loaded = MulticlassModel::from_json(&file.to_string());
        assert_matches!(loaded, Err(Error::InvalidModel { .. }), "{place}");
    }
}

#[test]
fn no_edit_makes_a_loaded_model_panic_or_predict_nan() {
    let (table, mut rng, mut n_loaded) = (garden().0, rng(0), 0);
    for _ in 0..1000 {
        let mut bytes = FIXTURE.as_bytes().to_vec();
        let at = rng.random_range(0..bytes.len());
        bytes[at] = b"0123456789-e,[]\"x "[rng.random_range(0..18)];
        if let Ok(model) = MulticlassModel::from_json(std::str::from_utf8(&bytes).unwrap()) {
            assert!(model.importances().len() <= model.n_knots());
            assert!(model.predict(&table).iter().flatten().all(|p| (0.0..=1.0).contains(p)));
            n_loaded += 1;
        }
    }
    assert!(n_loaded > 50);
}
