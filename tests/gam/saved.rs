//! Saved models: round trips, damaged files, and a file that every later release must read.

use std::assert_matches;
use std::fs;

use proptest::prelude::*;
use saturating_splines::gam::{Gam, Model, Value};
use saturating_splines::loss::{Logistic, Squared};
use saturating_splines::{Error, Target, limits, saved_kind};
use serde_json::{Value as Json, json};

use crate::common::{Mixed, assert_refused};
use crate::pairs::{interacting, with_every_pair};

const FIXTURE: &str = include_str!("fixtures/gam-1.json");

fn fixture() -> Json {
    serde_json::from_str(FIXTURE).unwrap()
}

#[test]
fn a_model_comes_back_bit_for_bit() {
    let (data, shift) = interacting(300, 1);
    let table = data.table().categorical("shift", &shift).offset(&data.noise);
    let labels = Target::labels(data.y.iter().map(|&y| if y > 5.0 { "ü\"p" } else { "down" }));
    let models = [
        with_every_pair(Gam::new(Squared)).fit(&table, &data.y).unwrap(),
        Gam::new(Logistic).degree(3).fit(&table, labels).unwrap(),
        Gam::new(Squared).tau(0.0).fit(&table, &data.y).unwrap(),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    for model in models {
        model.save(&path).unwrap();
        let loaded = Model::load(&path).unwrap();
        assert_eq!(loaded, model);
        assert_eq!(loaded.predict(&table).unwrap(), model.predict(&table).unwrap());
    }
    assert_eq!(saved_kind(&path).unwrap(), "gam");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn the_first_format_still_loads() {
    let row: [Value; 5] = [0.4.into(), Value::Missing, 0.5.into(), "west".into(), "night".into()];
    assert_eq!(Model::from_json(FIXTURE).unwrap().predict_row(&row).unwrap(), 5.865342629280823);
}

#[test]
fn damaged_files_are_refused_with_the_reason() {
    let changed = |pointer: &str, value: Json| {
        let mut file = fixture();
        *file.pointer_mut(pointer).unwrap() = value;
        Model::from_json(&file.to_string())
    };
    assert_matches!(changed("/version", json!(2)), Err(Error::ModelVersion { found: 2, .. }));
    assert_refused(changed("/kind", json!("linear")), &["`linear`"]);
    assert_refused(changed("/model/terms/0/effect/curve/spline/knots/0", json!(9)), &["ascending"]);
    assert_refused(changed("/model/terms/0/name", json!("other")), &["`other`", "input"]);
    assert_refused(changed("/model/intercept", Json::Null), &["null"]);
    assert_refused(Model::from_json(&FIXTURE[..FIXTURE.len() / 2]), &["EOF"]);
    assert_refused(Model::from_json(""), &["not a valid saved model"]);
}

#[test]
fn files_that_cannot_be_read_or_written_are_named() {
    let (folder, model) = (tempfile::tempdir().unwrap(), Model::from_json(FIXTURE).unwrap());
    assert_refused(Model::load(folder.path().join("absent.json")), &["absent.json"]);
    assert_refused(model.save(folder.path().join("no/such.json")), &["such.json"]);
    assert_refused(model.save(folder.path()), &["not a regular file"]);
    let huge = folder.path().join("huge.json");
    fs::File::create(&huge).unwrap().set_len(limits::MAX_MODEL_BYTES as u64 + 1).unwrap();
    assert_refused(Model::load(&huge), &["limit"]);
}

/// The JSON pointer of every value.
fn pointers(json: &Json, here: String, found: &mut Vec<String>) {
    match json {
        Json::Array(items) => {
            items
                .iter()
                .zip(0..)
                .for_each(|(item, i)| pointers(item, format!("{here}/{i}"), found));
        }
        Json::Object(fields) => {
            fields.iter().for_each(|(key, field)| pointers(field, format!("{here}/{key}"), found));
        }
        _ => {}
    }
    found.push(here);
}

/// Loads a file and, if that works, uses the model in every way.
fn exercise(json: &str) {
    let Ok(model) = Model::from_json(json) else { return };
    let data = Mixed::new(20, 2);
    let table = data.table().categorical("shift", ["day"; 20]);
    assert!(model.predict(&table).unwrap_or_default().iter().all(|p| p.is_finite()));
    let _ = (model.contributions(&table), model.unseen_levels(&table), model.left_out());
    let _ = (model.to_string(), model.to_sql());
    assert_eq!(Model::from_json(&model.to_json().unwrap()).unwrap(), model);
}

#[test]
fn no_change_of_one_value_makes_a_model_panic() {
    let (file, mut all) = (fixture(), Vec::new());
    pointers(&file, String::new(), &mut all);
    let values = [json!(0), json!(2), json!(-1e308), json!(u64::MAX), json!([]), json!(null)];
    for pointer in all {
        for value in &values {
            let mut changed = file.clone();
            *changed.pointer_mut(&pointer).unwrap() = value.clone();
            exercise(&changed.to_string());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn no_change_of_a_few_characters_makes_a_model_panic(
        edits in prop::collection::vec((0..FIXTURE.len(), "[-0-9e.,\"\\]\\[]"), 1..4),
    ) {
        let mut json = FIXTURE.to_owned();
        edits.iter().for_each(|(at, text)| json.replace_range(*at..=*at, text));
        exercise(&json);
    }
}
