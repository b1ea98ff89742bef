//! Pairwise interactions.

use approx::assert_relative_eq;
use saturating_splines::gam::{Gam, Model, Pair, Shape, Value};
use saturating_splines::loss::Squared;
use saturating_splines::nalgebra::DMatrix;
use saturating_splines::{Table, Target};

use crate::common::{Mixed, Random, assert_close, assert_refused};

/// Mixed rows with a second category, in which every kind of pair matters.
pub(crate) fn interacting(n: usize, seed: u64) -> (Mixed, Vec<&'static str>) {
    let mut data = Mixed::new(n, seed);
    let shift: Vec<_> = (0..n).map(|row| ["day", "night"][row % 2]).collect();
    for (row, &shift) in shift.iter().enumerate() {
        let age = if data.age[row].is_nan() { 44.0 } else { data.age[row] };
        let extra = 3.0 * (data.dose[row] - age / 80.0).abs()
            + 3.0 * data.dose[row] * f64::from(data.site[row] == Some("west"))
            + 2.0 * f64::from(data.site[row].is_none() && shift == "night");
        data.signal[row] += extra;
        data.y[row] += extra;
    }
    (data, shift)
}

pub(crate) fn with_every_pair(gam: Gam) -> Gam {
    gam.interaction("age", "dose").interaction("dose", "site").interaction("site", "shift")
}

fn names(model: &Model) -> Vec<String> {
    model.pairs().iter().map(Pair::name).collect()
}

#[test]
fn every_kind_of_pair_is_learnt_and_found() {
    let ((data, shift), (fresh, fresh_shift)) = (interacting(1500, 1), interacting(500, 2));
    for gam in [with_every_pair(Gam::new(Squared)), Gam::new(Squared).find_interactions(3)] {
        let model = gam.fit(&data.table().categorical("shift", &shift), &data.y).unwrap();
        assert_eq!(names(&model), ["dose:age", "dose:site", "site:shift"]);
        let table = fresh.table().categorical("shift", &fresh_shift);
        assert_close(&model.predict(&table).unwrap(), &fresh.signal, 0.1);
    }
}

#[test]
fn the_model_has_the_certified_loss_and_predicts_single_rows_without_allocating() {
    let (mut data, shift) = interacting(400, 3);
    let mut weights = Random::new(4).uniform(400);
    // A level that only a row without weight has makes the table's codes differ from the model's.
    (data.site[0], weights[0]) = (Some("aaa"), 0.0);
    let table = data.table().categorical("shift", &shift);
    let (gam, target) =
        (with_every_pair(Gam::new(Squared).tau(40.0)), Target::new(&data.y).weights(&weights));
    for model in [gam.fit(&table, &target).unwrap(), gam.path(&table, &target).unwrap().last()] {
        assert_eq!(model.pairs().len(), 3);
        let (batch, parts) = (model.predict(&table).unwrap(), model.contributions(&table).unwrap());
        let loss: f64 = (0..400).map(|i| 0.5 * weights[i] * (batch[i] - data.y[i]).powi(2)).sum();
        assert_relative_eq!(loss, model.certificate().loss, max_relative = 1e-9);
        for row in 0..400 {
            let age = Some(data.age[row]).filter(|age| !age.is_nan());
            let (dose, noise, site) = (data.dose[row], data.noise[row], data.site[row]);
            let values: [Value; 5] =
                [dose.into(), age.into(), noise.into(), site.into(), shift[row].into()];
            let predict = || assert_eq!(model.predict_row(&values).unwrap(), batch[row]);
            assert_eq!(allocation_counter::measure(predict).count_total, 0);
            assert_eq!(parts.row(row).iter().sum::<f64>(), batch[row]);
        }
        assert_eq!(model.unseen_levels(&table).unwrap().len(), 1);
        let ridge = &model.pairs()[0];
        assert_eq!(ridge.value(f64::MAX, -1e15).unwrap(), ridge.value(1.0, 0.0).unwrap());
    }
}

#[test]
fn a_pair_without_main_effects_is_found_among_noise() {
    let mut random = Random::new(5);
    let x = DMatrix::from_vec(1000, 100, random.uniform(100_000));
    let signal = |row| 8.0 * (x[(row, 17)] - 0.5) * (x[(row, 60)] - 0.5);
    let y = random.noisy(1000, 0.5, signal);
    let model = Gam::new(Squared).find_interactions(5).fit(&x, &y).unwrap();
    let strongest = model.pairs().iter().max_by(|a, b| a.importance().total_cmp(&b.importance()));
    assert_eq!(strongest.unwrap().names(), ["x17", "x60"]);
    assert_close(&model.predict(&x).unwrap(), &(0..1000).map(signal).collect::<Vec<_>>(), 0.15);
    let path = Gam::new(Squared).find_interactions(1).grid([1.0, 5.0]).path(&x, &y).unwrap();
    assert_eq!(names(&path.last()), ["x17:x60"]);
}

#[test]
fn a_search_leaves_additive_data_alone() {
    for seed in 0..3 {
        let data = Mixed::new(500, seed);
        let fit = |gam: Gam| gam.fit(&data.table(), &data.y).unwrap();
        assert_eq!(fit(Gam::new(Squared).find_interactions(5)), fit(Gam::new(Squared)));
    }
}

#[test]
fn a_constrained_shape_is_never_undone_by_a_pair() {
    let (data, _) = interacting(400, 6);
    let gam = Gam::new(Squared).shape_of("dose", Shape::Increasing);
    let model = gam.clone().find_interactions(5).fit(&data.table(), &data.y).unwrap();
    assert!(model.pairs().iter().all(|pair| !pair.names().contains(&"dose")));
    assert_refused(
        gam.interaction("age", "dose").fit(&data.table(), &data.y),
        &["`dose`", "shape"],
    );
}

#[test]
fn odd_pairs_are_refused_or_empty() {
    let table = Table::new().numeric("a", &[0.0, 1.0, 2.0]).numeric("flat", &[1.0; 3]);
    let fit = |a, b| Gam::new(Squared).tau(5.0).interaction(a, b).fit(&table, &[0.0, 1.0, 0.0]);
    assert_refused(fit("a", "a"), &["`a` with itself"]);
    assert_refused(fit("a", "b"), &["no column `b`"]);
    assert!(fit("a", "flat").unwrap().pairs().is_empty());
    assert!(Gam::new(Squared).find_interactions(3).fit(&Table::new(), &[1.0, 2.0]).is_ok());
}
