//! Row weights.

use approx::assert_relative_eq;
use saturating_splines::Target;
use saturating_splines::Validation;
use saturating_splines::gam::{Gam, Scaling};
use saturating_splines::loss::{PseudoHuber, Squared};

use crate::common::{Mixed, assert_close, assert_refused, line};

/// Rows with weights of 1 to 3, and the row that each unit of weight repeats.
fn weighted() -> (Mixed, Vec<f64>, Vec<usize>) {
    let weights = (0..120).map(|row| (1 + row % 3) as f64).collect();
    (Mixed::new(120, 1), weights, (0..120).flat_map(|row| vec![row; 1 + row % 3]).collect())
}

#[test]
fn whole_weights_give_the_fit_and_grid_of_repeated_rows() {
    let (data, weights, copies) = weighted();
    let (repeated, target) = (data.rows(&copies), Target::new(&data.y).weights(&weights));
    for gam in [Gam::new(Squared), Gam::new(PseudoHuber::default())] {
        for scaling in [Scaling::Quantile, Scaling::Range] {
            let gam = gam.clone().scaling(scaling).tolerance(1e-9);
            let by_weight = gam.path(&data.table(), &target).unwrap();
            let by_copy = gam.path(&repeated.table(), &repeated.y).unwrap();
            assert_eq!(by_weight.len(), by_copy.len());
            for (a, b) in by_weight.certificates().iter().zip(by_copy.certificates()) {
                assert_relative_eq!(a.tau, b.tau, max_relative = 1e-4);
                assert_relative_eq!(a.loss, b.loss, epsilon = 1e-6, max_relative = 1e-4);
            }
        }
    }
}

#[test]
fn whole_weights_give_the_scores_of_repeated_rows() {
    let (data, weights, copies) = weighted();
    let (repeated, gam) = (data.rows(&copies), Gam::new(Squared).tolerance(1e-10));
    let by_weight = (gam.clone().validation(Validation::groups(4, (0..120).map(|row| row % 4))))
        .fit(&data.table(), Target::new(&data.y).weights(&weights))
        .unwrap();
    let by_copy = (gam.validation(Validation::groups(4, copies.iter().map(|row| row % 4))))
        .fit(&repeated.table(), &repeated.y)
        .unwrap();
    let (a, b) = (by_weight.tuning().unwrap().best(), by_copy.tuning().unwrap().best());
    assert_relative_eq!(a.score, b.score, max_relative = 1e-3);
    let table = data.table();
    assert_close(&by_weight.predict(&table).unwrap(), &by_copy.predict(&table).unwrap(), 1e-3);
}

#[test]
fn a_wild_row_of_weight_zero_changes_nothing() {
    let (data, mut weights, _) = weighted();
    let gam = Gam::new(Squared);
    let expected = gam.fit(&data.table(), Target::new(&data.y).weights(&weights)).unwrap();
    let mut wild = data.rows(&[0].into_iter().chain(0..120).collect::<Vec<_>>());
    (wild.dose[0], wild.age[0], wild.site[0], wild.y[0]) = (1e300, -1e9, Some("aaa"), 1e200);
    weights.insert(0, 0.0);
    assert_eq!(gam.fit(&wild.table(), Target::new(&wild.y).weights(&weights)).unwrap(), expected);
}

#[test]
fn unusable_weights_are_refused() {
    let x = line(3);
    let fit = |weights: &[f64]| Gam::new(Squared).fit(&x, Target::new(&x).weights(weights));
    assert_refused(fit(&[0.0; 3]), &["no rows"]);
    assert_refused(fit(&[1.0, -1.0, 1.0]), &["weight", "row 1"]);
    assert_refused(fit(&[1.0, 1.0, f64::NAN]), &["weight", "row 2"]);
    assert_refused(fit(&[1.0; 2]), &["weights", "length 2"]);
    assert_refused(fit(&[f64::MAX; 3]), &["weights", "overflows"]);
}
