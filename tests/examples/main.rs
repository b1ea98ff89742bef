//! The examples, as their users meet them.

#[path = "../../examples/common/mod.rs"]
mod common;
mod reader;
