//! The examples and the reports that they print, as their users meet them.

mod command_line;
#[path = "../../examples/common/mod.rs"]
mod common;
mod demos;
mod lasso;
mod reader;
mod reports;
mod run;
mod sql;
