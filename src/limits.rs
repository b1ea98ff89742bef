//! Limits on sizes. Input past one is refused at once with [`Error::TooLarge`].

use crate::{Error, Result};

/// The most rows in a table.
pub const MAX_ROWS: usize = 2_000_000_000;
/// The most columns in a table.
pub const MAX_COLUMNS: usize = 10_000_000;
/// The most levels in a categorical column that a model is fitted to.
pub const MAX_LEVELS: usize = 100_000;
/// The most classes in a target. Each knot of a fit takes memory that grows with their square.
pub const MAX_CLASSES: usize = 200;
/// The most folds, or repeats of a hold-out. All of them are in memory at once.
pub const MAX_FOLDS: usize = 1_000;
/// The most points on a path.
pub const MAX_PATH_POINTS: usize = 100_000;
/// The most bytes in a saved model.
pub const MAX_MODEL_BYTES: usize = 256 << 20;
/// The most coefficients of a linear model that have no penalty. Their Hessian is stored.
pub const MAX_UNPENALIZED: usize = 4096;
/// The most rows × categorical levels × (1 + folds) for a linear model, at 8 bytes each.
pub const MAX_INDICATOR_CELLS: usize = 500_000_000;
/// The most features in a set of groups, and memberships in all. A chain of k features has k²/2.
pub const MAX_GROUP_MEMBERS: usize = 50_000_000;

pub(crate) fn check(what: &str, found: usize, limit: usize) -> Result<()> {
    if found <= limit {
        return Ok(());
    }
    Err(Error::TooLarge { what: what.to_owned(), found, limit })
}
