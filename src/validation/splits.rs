//! Cutting rows into training and held-out parts.

use std::cmp::Reverse;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::{Scheme, Validation};
use crate::error::{check_length, check_parameter};
use crate::target::{Observations, gather};
use crate::{Error, Result, limits};

const DEFAULT_FOLDS: usize = 5;

/// The rows that one fit trains on, and the rows that score it. They count from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The rows to train on.
    pub train: Vec<usize>,
    /// The rows to score. None of them may be in `train`.
    pub test: Vec<usize>,
}

/// A checked split, as ascending positions among the [`Observations`]. Neither part is empty.
#[derive(Clone, Debug)]
pub(crate) struct Fold {
    pub(crate) train: Vec<u32>,
    pub(crate) test: Vec<u32>,
}

impl Fold {
    fn new(n_rows: usize, is_test: impl Fn(usize) -> bool) -> Self {
        let (test, train) = (0..n_rows as u32).partition(|&row| is_test(row as usize));
        Self { train, test }
    }
}

impl Validation {
    /// The folds. Each trains on every class. A single row has none under the default scheme.
    pub(crate) fn folds(&self, observations: &Observations) -> Result<Vec<Fold>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let n_rows = observations.len();
        let folds = match &self.scheme {
            Scheme::Default if n_rows == 1 => return Ok(Vec::new()),
            Scheme::Default => k_fold(observations, DEFAULT_FOLDS.min(n_rows), &mut rng)?,
            Scheme::KFold(folds) => k_fold(observations, *folds, &mut rng)?,
            Scheme::Groups { folds, group_of_row } => {
                check_length("the list of groups", observations.n_table_rows, group_of_row.len())?;
                by_group(&gather(group_of_row, observations.kept.as_deref()), *folds, &mut rng)?
            }
            Scheme::HoldOut { rows, repeats } => hold_out(observations, *rows, *repeats, &mut rng)?,
            Scheme::Splits(splits) => {
                check_fold_count("splits", "at least 1", splits.len(), !splits.is_empty())?;
                let fold = |(index, split): (_, &Split)| {
                    from_rows(observations, index, Some(&split.train), &split.test)
                };
                splits.iter().enumerate().map(fold).collect::<Result<_>>()?
            }
            Scheme::Set(rows) => vec![from_rows(observations, 0, None, rows)?],
        };
        for (index, fold) in folds.iter().enumerate() {
            check_classes(observations, index, fold)?;
        }
        Ok(folds)
    }
}

fn check_fold_count(
    name: &'static str,
    expected: &'static str,
    count: usize,
    allowed: bool,
) -> Result<()> {
    check_parameter(name, expected, count as f64, allowed)?;
    limits::check("the number of folds", count, limits::MAX_FOLDS)
}

/// The rows in random order, class by class: dealing them out in turn stratifies.
fn shuffled(observations: &Observations, rng: &mut Xoshiro256PlusPlus) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..observations.len() as u32).collect();
    rows.shuffle(rng);
    if !observations.classes.is_empty() {
        rows.sort_by_key(|&row| observations.y[row as usize] as u32);
    }
    rows
}

fn k_fold(
    observations: &Observations,
    folds: usize,
    rng: &mut Xoshiro256PlusPlus,
) -> Result<Vec<Fold>> {
    let n_rows = observations.len();
    let expected = "from 2 to the number of rows with a positive weight";
    check_fold_count("folds", expected, folds, (2..=n_rows).contains(&folds))?;
    let mut fold_of_row = vec![0; n_rows];
    for (turn, row) in shuffled(observations, rng).into_iter().enumerate() {
        fold_of_row[row as usize] = turn % folds;
    }
    Ok((0..folds).map(|fold| Fold::new(n_rows, |row| fold_of_row[row] == fold)).collect())
}

/// Gives each group, from the largest down, to the fold that is smallest so far.
fn by_group(group_of: &[usize], folds: usize, rng: &mut Xoshiro256PlusPlus) -> Result<Vec<Fold>> {
    let mut sizes = vec![0_usize; group_of.iter().max().map_or(0, |last| last + 1)];
    group_of.iter().for_each(|&group| sizes[group] += 1);
    let mut groups: Vec<usize> = (0..sizes.len()).filter(|&group| sizes[group] > 0).collect();
    let allowed = (2..=groups.len()).contains(&folds);
    check_fold_count("folds", "from 2 to the number of groups", folds, allowed)?;
    groups.shuffle(rng);
    groups.sort_by_key(|&group| Reverse(sizes[group]));
    let (mut fold_of, mut filled) = (vec![0; sizes.len()], vec![0; folds]);
    for group in groups {
        fold_of[group] = (0..folds).min_by_key(|&fold| filled[fold]).unwrap_or(0);
        filled[fold_of[group]] += sizes[group];
    }
    let fold = |fold| Fold::new(group_of.len(), |row| fold_of[group_of[row]] == fold);
    Ok((0..folds).map(fold).collect())
}

fn hold_out(
    observations: &Observations,
    rows: usize,
    repeats: usize,
    rng: &mut Xoshiro256PlusPlus,
) -> Result<Vec<Fold>> {
    let n_rows = observations.len();
    check_fold_count("repeats", "at least 1", repeats, repeats > 0)?;
    let expected = "at least 1 and under the number of rows with a positive weight";
    check_parameter("rows", expected, rows as f64, (1..n_rows).contains(&rows))?;
    let repeat = |_| {
        let (order, mut is_test) = (shuffled(observations, rng), vec![false; n_rows]);
        for draw in 0..rows as u64 {
            let evenly_spaced = (2 * draw + 1) * n_rows as u64 / (2 * rows as u64);
            is_test[order[evenly_spaced as usize] as usize] = true;
        }
        Fold::new(n_rows, |row| is_test[row])
    };
    Ok((0..repeats).map(repeat).collect())
}

/// A fold from rows of the table. Without `train`, it trains on all the other rows.
fn from_rows(
    observations: &Observations,
    fold: usize,
    train: Option<&[usize]>,
    test: &[usize],
) -> Result<Fold> {
    let refuse = |problem: String| Err(Error::InvalidFold { fold, problem });
    let mut is_test = vec![None; observations.n_table_rows];
    for (rows, role) in [(train.unwrap_or_default(), false), (test, true)] {
        for &row in rows {
            match is_test.get_mut(row) {
                None => return refuse(format!("names row {row}, which is past the last")),
                Some(Some(_)) => return refuse(format!("names row {row} twice")),
                Some(slot) => *slot = Some(role),
            }
        }
    }
    let is_test = gather(&is_test, observations.kept.as_deref());
    let mut result = Fold::new(is_test.len(), |row| is_test[row] == Some(true));
    result.train.retain(|&row| train.is_none() || is_test[row as usize].is_some());
    if result.train.is_empty() || result.test.is_empty() {
        return refuse("needs rows of positive weight both to train on and to score".into());
    }
    Ok(result)
}

fn check_classes(observations: &Observations, index: usize, fold: &Fold) -> Result<()> {
    if observations.classes.is_empty() {
        return Ok(());
    }
    let mut seen = vec![false; observations.classes.len()];
    fold.train.iter().for_each(|&row| seen[observations.y[row as usize] as usize] = true);
    let Some(absent) = seen.iter().position(|seen| !seen) else { return Ok(()) };
    let class = &observations.classes[absent];
    let problem = format!("has no training row of class `{class}`, which is too rare to tune on");
    Err(Error::InvalidFold { fold: index, problem })
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::loss::{Logistic, Loss, Squared};
    use crate::{Table, Target};

    fn folds(validation: &Validation, target: Target, loss: &dyn Loss) -> Result<Vec<Fold>> {
        validation.folds(&Observations::new(&Table::new(), &target, loss)?)
    }

    fn held_out(validation: &Validation, n_rows: usize) -> Result<Vec<Vec<u32>>> {
        let sorted: Vec<f64> = (0..n_rows).map(|row| row as f64).collect();
        Ok(folds(validation, Target::new(sorted), &Squared)?.into_iter().map(|f| f.test).collect())
    }

    #[test]
    fn folds_are_even_seeded_and_cover_each_row_once() {
        let tests = held_out(&Validation::k_fold(5), 13).unwrap();
        assert_eq!(tests.iter().map(Vec::len).collect::<Vec<_>>(), [3, 3, 3, 2, 2]);
        let mut rows = tests.concat();
        assert!(!rows.is_sorted());
        rows.sort_unstable();
        assert_eq!(rows, (0..13).collect::<Vec<_>>());
        assert_eq!(tests, held_out(&Validation::default(), 13).unwrap());
        assert_ne!(tests, held_out(&Validation::k_fold(5).seed(1), 13).unwrap());
        for count in [0, 1, 14] {
            let error = held_out(&Validation::k_fold(count), 13).unwrap_err();
            assert_matches!(error, Error::InvalidParameter { name: "folds", .. });
        }
    }

    #[test]
    fn rare_classes_are_spread_or_refused() {
        let rare = |count| Target::new((0..40).map(|i| f64::from(i < count)).collect::<Vec<_>>());
        for seed in 0..50 {
            let cut = folds(&Validation::k_fold(10).seed(seed), rare(2), &Logistic).unwrap();
            assert!(cut.iter().all(|fold| fold.test.iter().filter(|&&row| row < 2).count() <= 1));
        }
        let error = folds(&Validation::default(), rare(1), &Logistic).unwrap_err();
        assert!(error.to_string().contains("class `1`"), "{error}");
    }

    #[test]
    fn groups_stay_together_and_hold_outs_have_their_size() {
        let tests = held_out(&Validation::groups(3, (0..30).map(|row| row % 6)), 30).unwrap();
        for test in tests {
            assert_eq!(test.len(), 10);
            assert!(test.iter().all(|row| test.contains(&(row % 6))));
        }
        let tests = held_out(&Validation::hold_out(7, 4), 30).unwrap();
        assert!(tests.len() == 4 && tests.iter().all(|test| test.len() == 7));
        assert_ne!(tests[0], tests[1]);
    }

    #[test]
    fn own_splits_are_checked_and_skip_rows_without_weight() {
        let split = |train: &[usize], test: &[usize]| {
            let validation = Validation::splits([Split { train: train.into(), test: test.into() }]);
            let target = Target::new(&[0.0; 5]).weights(&[1.0, 0.0, 1.0, 1.0, 1.0]);
            folds(&validation, target, &Squared).map(|mut folds| folds.remove(0))
        };
        let fold = split(&[2, 1, 0], &[4]).unwrap();
        assert_eq!((fold.train, fold.test), (vec![0, 1], vec![3]));
        for test in [[0], [5], [1]] {
            assert_matches!(split(&[0], &test), Err(Error::InvalidFold { fold: 0, .. }));
        }
    }
}
