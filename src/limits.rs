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

pub(crate) fn check(what: &str, found: usize, limit: usize) -> Result<()> {
    if found <= limit {
        return Ok(());
    }
    Err(Error::TooLarge { what: what.to_owned(), found, limit })
}
