//! Properties that every prox has, and each operator's agreement with its own value and dual.

use std::assert_matches;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saturating_splines::Error;
use saturating_splines::nalgebra::DVector;
use saturating_splines::prox::{
    Ball, Bounds, Conjugate, ElasticNet, GroupLasso, Groups, LatentGroupLasso, Operator, Penalty,
};

use crate::case::operator;
use crate::conic::{Program, constant};
use crate::data::{group_structures, normal, penalties, rng};

fn operators() -> Vec<Box<dyn Operator>> {
    let factors = [1.0, 0.0, 2.0, 1.0, 0.5, 1.0, 1.0, 3.0];
    let mut all: Vec<_> =
        penalties().iter().map(|penalty| operator(0.8, penalty, &factors)).collect();
    all.extend(
        [Ball::l1(2.0), Ball::l2(2.0), Ball::linf(0.5), Ball::l1(0.0)].map(|b| Box::new(b) as _),
    );
    all.push(Box::new(Bounds::new(factors.map(|f| -f), [f64::INFINITY; 8])));
    all.push(Box::new(Conjugate(Ball::l1(2.0))));
    all.push(Box::new(Conjugate(ElasticNet::new(0.8, 0.5))));
    all
}

fn prox(operator: &dyn Operator, step: f64, point: &DVector<f64>) -> DVector<f64> {
    let mut result = point.clone();
    operator.prox(step, result.as_mut_slice());
    result
}

/// Whole numbers make ties, zeros and points on a boundary.
fn point() -> impl Strategy<Value = DVector<f64>> {
    let entry = prop_oneof![-4.0..4.0, (-2..=2).prop_map(f64::from)];
    prop::collection::vec(entry, 8).prop_map(DVector::from_vec)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn every_prox_is_firmly_non_expansive(u in point(), v in point(), step in 0.1..3.0) {
        for operator in operators() {
            let change = prox(&*operator, step, &u) - prox(&*operator, step, &v);
            prop_assert!(change.norm_squared() <= change.dot(&(&u - &v)) + 1e-8);
        }
    }

    /// Each pair is a function and its conjugate, implemented without reference to each other.
    #[test]
    fn conjugate_pairs_meet_moreau(u in point(), step in 0.1..3.0) {
        let whole = Groups::new(8, [Vec::from_iter(0..8)]).unwrap().weights([1.0]).unwrap();
        let weights = [1.0, 0.0, 2.0, 1.0, 0.5, 1.0, 1.0, 3.0];
        let pairs: [(&dyn Operator, &dyn Operator); 5] = [
            (&ElasticNet::lasso(0.8), &Ball::linf(0.8)),
            (&ElasticNet::lasso(1.0).weights(weights), &Bounds::new(weights.map(|w| -w), weights)),
            (&ElasticNet::new(4.0, 0.0), &ElasticNet::new(0.25, 0.0)),
            (&GroupLasso::new(3.0, whole.clone()), &Ball::l2(3.0)),
            (&LatentGroupLasso::new(3.0, whole), &Ball::l2(3.0)),
        ];
        for (function, conjugate) in pairs {
            let sum = prox(function, step, &u) + prox(conjugate, 1.0 / step, &(&u / step)) * step;
            assert_abs_diff_eq!(sum.as_slice(), u.as_slice(), epsilon = 1e-12);
        }
        let by_moreau = prox(&Conjugate(ElasticNet::lasso(0.8)), step, &u);
        let direct = prox(&Ball::linf(0.8), step, &u);
        assert_abs_diff_eq!(by_moreau.as_slice(), direct.as_slice(), epsilon = 1e-12);
        let twice = prox(&Conjugate(Conjugate(Ball::l1(2.0))), step, &u);
        let direct = prox(&Ball::l1(2.0), step, &u);
        assert_abs_diff_eq!(twice.as_slice(), direct.as_slice(), epsilon = 1e-12);
    }

    /// Fenchel's inequality holds at any feasible dual point, with equality at the prox.
    #[test]
    fn duals_bound_values_and_are_tight_at_the_prox(u in point(), v in point()) {
        for operator in operators() {
            let w = prox(&*operator, 1.0, &u);
            let value = operator.value(w.as_slice());
            let slack = |slope: &DVector<f64>| {
                let dual = operator.dual(slope.as_slice(), &[])?;
                Some(value + dual.conjugate - dual.scale * slope.dot(&w))
            };
            prop_assert!(slack(&v).is_none_or(|slack| slack >= -1e-9));
            prop_assert!(slack(&(&u - &w)).is_none_or(|slack| slack.abs() <= 1e-3 * (1.0 + value)));
        }
    }
}

#[test]
fn every_penalty_has_clarabels_prox_and_value() {
    let (mut rng, factors) = (rng(2), [1.0, 0.0, 2.0, 1.0, 0.5, 1.0, 1.0, 3.0]);
    for penalty in penalties() {
        let separable = matches!(penalty, Penalty::Lasso | Penalty::ElasticNet { .. });
        let factors = if separable { factors } else { [1.0; 8] };
        let (operator, u) =
            (operator(0.6, &penalty, &factors), DVector::from_fn(8, |_, _| normal(&mut rng)));

        let mut program = Program::default();
        program.pay_penalty(
            0.6,
            &penalty,
            &factors,
            &Vec::from_iter(u.iter().map(|&u| constant(u))),
        );
        assert_relative_eq!(
            operator.value(u.as_slice()),
            program.minimum().unwrap(),
            epsilon = 1e-6
        );

        let mut program = Program::default();
        let w = program.variables(8);
        program.pay_penalty(0.6, &penalty, &factors, &w);
        for (w, &u) in w.iter().zip(&u) {
            let distance = program.half_square(&w.plus(-1.0, &constant(u)));
            program.pay(1.0, &distance);
        }
        let w = prox(&*operator, 1.0, &u);
        let reached = operator.value(w.as_slice()) + 0.5 * (&w - u).norm_squared();
        assert_relative_eq!(reached, program.minimum().unwrap(), epsilon = 1e-6);
    }
}

#[test]
fn hierarchies_keep_a_feature_only_with_its_parents() {
    let edges = [(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (5, 4)];
    let by_sum = GroupLasso::new(0.7, group_structures()[3].clone());
    let by_latent = LatentGroupLasso::new(0.9, Groups::ancestors(8, edges).unwrap());
    let (mut rng, mut partial) = (rng(3), 0);
    for _ in 0..200 {
        let u = DVector::from_fn(8, |_, _| normal(&mut rng));
        for w in [prox(&by_sum, 1.0, &u), prox(&by_latent, 1.0, &u)] {
            assert!(
                edges.iter().all(|&(parent, child)| w[parent] != 0.0 || w[child] == 0.0),
                "{w}"
            );
            partial += usize::from(w[0] != 0.0 && w[4] == 0.0);
        }
    }
    assert!(partial > 50);
}

#[test]
fn a_far_point_lands_inside_the_l1_ball() {
    let ball = Ball::l1(1e-3);
    let w = prox(&ball, 1.0, &DVector::from_vec(vec![1e9, -1e9 - 1e-4, 3.0]));
    assert_eq!(ball.value(w.as_slice()), 0.0);
    assert_abs_diff_eq!(w.as_slice(), [4.5e-4, -5.5e-4, 0.0].as_slice(), epsilon = 1e-6);
}

#[test]
fn bad_groups_are_refused_by_name() {
    let reason = |result: Result<Groups, Error>| match result {
        Err(Error::InvalidGroups { reason }) => reason,
        other => panic!("{other:?}"),
    };
    assert_eq!(reason(Groups::new(3, [0..2, 2..2])), "group 1 is empty");
    assert!(reason(Groups::new(3, [0..2, 2..usize::MAX])).starts_with("group 1 holds feature 3,"));
    assert_eq!(reason(Groups::new(3, [[1, 1]])), "group 0 holds feature 1 twice");
    assert_eq!(reason(Groups::tree(&[Some(1), Some(0)])), "feature 0 is its own ancestor");
    assert!(reason(Groups::ancestors(2, [(0, 1), (0, 5)])).starts_with("edge 1 joins feature 5"));
    let pair = || Groups::new(2, [[0, 1]]).unwrap();
    assert_matches!(pair().weights([1.0, 1.0]), Err(Error::LengthMismatch { .. }));
    assert_matches!(pair().weights([f64::NAN]), Err(Error::InvalidParameter { .. }));
    assert_matches!(Groups::new(usize::MAX, [[0]]), Err(Error::TooLarge { .. }));
}

#[test]
fn bad_operator_settings_are_refused() {
    let groups = || Groups::new(2, [[0, 1]]).unwrap();
    let bad: [&dyn Operator; 11] = [
        &ElasticNet::lasso(f64::NAN),
        &ElasticNet::new(1.0, 1.5),
        &ElasticNet::lasso(1.0).weights([1.0]),
        &ElasticNet::lasso(1.0).weights([1.0, -1.0]),
        &GroupLasso::new(1.0, groups()).l1_ratio(-0.1),
        &GroupLasso::new(1.0, Groups::new(3, [[0]]).unwrap()),
        &LatentGroupLasso::new(-1.0, groups()),
        &Conjugate(Ball::l2(-1.0)),
        &Bounds::new([0.0, 2.0], [1.0, 1.0]),
        &Bounds::new([0.0, f64::NAN], [1.0, 1.0]),
        &Bounds::new([0.0, f64::INFINITY], [1.0, f64::INFINITY]),
    ];
    assert_eq!(bad.map(|operator| operator.validate(2).is_err()), [true; 11]);
}
