//! What the command-line examples share: from a user's CSV file to tables and test scores.

#![allow(dead_code, unreachable_pub, unused_imports, reason = "each example uses its own part")]

mod columns;
mod dataset;
mod loss;
mod number;
mod scores;
mod sheet;
mod table;

use std::io::ErrorKind;
use std::process::ExitCode;

pub use columns::{Split, Values};
pub use dataset::{Columns, Dataset};
pub use loss::{LossName, LossOptions};
pub use number::Decimal;
pub use scores::Scores;
pub use sheet::{Format, Sheet};
pub use table::{Features, pick, warn_of_unseen};

/// Prints an error with its causes on one line. A reader such as `head` may leave early.
pub fn exit_code(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    let io_error = error.downcast_ref::<std::io::Error>();
    if io_error.is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
