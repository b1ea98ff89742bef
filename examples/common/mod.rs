//! What the command-line examples share: reading a user's CSV file, and choosing a loss.

#![allow(dead_code, unreachable_pub, unused_imports, reason = "each example uses its own part")]

mod columns;
mod loss;
mod number;
mod sheet;
mod table;

use std::io::ErrorKind;
use std::process::ExitCode;

pub use columns::{Split, Values};
pub use loss::{LossName, LossOptions};
pub use number::Decimal;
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
