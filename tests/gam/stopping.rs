//! The progress callback and the time limit.

use std::ops::ControlFlow;
use std::time::Duration;

use saturating_splines::gam::Gam;
use saturating_splines::loss::Squared;
use saturating_splines::{Progress, Stage, Status};

use crate::common::{Mixed, assert_close};

fn stopped_when(when: impl Fn(&Progress) -> bool + Send + Sync + 'static) -> Gam {
    Gam::new(Squared).progress(move |now| {
        if when(now) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

#[test]
fn watching_changes_nothing() {
    let data = Mixed::new(200, 1);
    let watched = stopped_when(|_| false).time_limit(Duration::MAX).fit(&data.table(), &data.y);
    assert_eq!(watched.unwrap(), Gam::new(Squared).fit(&data.table(), &data.y).unwrap());
}

#[test]
fn a_cancelled_fit_keeps_what_tuning_has_learnt() {
    let data = Mixed::new(400, 2);
    for stage in [Stage::Refitting, Stage::Fitting] {
        let model =
            stopped_when(move |now| now.stage == stage).fit(&data.table(), &data.y).unwrap();
        assert_eq!(model.certificate().status, Status::Cancelled);
        assert_close(&model.predict(&data.table()).unwrap(), &data.signal, 0.12);
    }
    let early = stopped_when(|now| now.step == 6).fit(&data.table(), &data.y).unwrap();
    assert_eq!(early.certificate().status, Status::Cancelled);
    assert!(early.certificate().loss < early.null_loss());
}

#[test]
fn a_cancelled_path_ends_where_it_was() {
    let data = Mixed::new(200, 3);
    let gam = stopped_when(|now| now.step == 2).grid([1.0, 2.0, 8.0, 9.0, 10.0]);
    let path = gam.path(&data.table(), &data.y).unwrap();
    let statuses: Vec<Status> = path.certificates().iter().map(|point| point.status).collect();
    assert_eq!(statuses, [Status::Converged, Status::Converged, Status::Cancelled]);
}

#[test]
fn no_time_at_all_still_gives_a_model() {
    let (data, gam) = (Mixed::new(200, 4), Gam::new(Squared).time_limit(Duration::ZERO));
    for gam in [gam.clone(), gam.clone().tau(10.0), gam.grid([5.0, 10.0])] {
        let model = gam.fit(&data.table(), &data.y).unwrap();
        assert_eq!(model.certificate().status, Status::TimeLimit);
        assert!(model.certificate().loss <= model.null_loss());
    }
}
