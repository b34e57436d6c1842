//! The module `seqblock._native`. It is private: `python/seqblock` checks arguments and shapes results.

mod arrays;
#[path = "../../src/bin/seqblock/main.rs"]
#[expect(dead_code, reason = "its `main` is not called here")]
mod command;
mod dataset;
mod failure;
mod feed;
mod options;
mod records;
mod rows;
mod table;
mod writer;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        dataset::Dataset,
        rows::Plan,
        table::{Table, merge_summaries},
        writer::{MatrixWriter, write_frame},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let status = py.detach(|| super::command::run(arguments));
        // Python's exit does not flush Rust's buffer.
        let _ = std::io::stdout().flush();
        status
    }
}
