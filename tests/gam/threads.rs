//! Results do not depend on the number of threads.

use saturating_splines::gam::Gam;
use saturating_splines::loss::{Logistic, Squared};

use crate::common::{Mixed, map};

#[test]
fn one_two_and_seven_threads_give_the_same_bits() {
    let data = Mixed::new(5000, 1);
    let table = data.table().numeric("copy", &data.dose).numeric("another", &data.dose);
    let classes = map(&data.y, |y| f64::from(y > 4.0));
    let fit_with = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let model = Gam::new(Squared).find_interactions(2).fit(&table, &data.y).unwrap();
            (
                model.predict(&table).unwrap(),
                model,
                Gam::new(Logistic).fit(&table, &classes).unwrap(),
            )
        })
    };
    let alone = fit_with(1);
    assert!(fit_with(2) == alone && fit_with(7) == alone);
}
