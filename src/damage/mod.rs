//! Finds every fault in damaged files, and saves what is intact. `docs/damaged-files.md` says what
//! can be detected and what cannot.
//!
//! ```
//! let inspection = seqblock::ReadOptions::new().inspect(&["testdata/digits"])?;
//! for fault in inspection.faults() {
//!     eprintln!("{fault}");
//! }
//! assert!(inspection.is_ok());
//! # Ok::<(), seqblock::Error>(())
//! ```

mod contents;
mod findings;
mod frames;
mod gaps;
mod input;
mod inspect;
mod numbering;
mod part;
mod report;
mod salvage;
mod stretches;
mod walk;

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use crate::Error;
use crate::dataset::Shape;
use crate::matrix::BlockIndex;
use input::Input;
pub(crate) use salvage::Original;

/// Past this many, faults and losses are only counted, which bounds the memory.
const MOST_LISTED: usize = 100_000;

/// What a full read found. It displays, and serializes, as `seqblock verify` prints it.
pub struct Inspection<'a> {
    input: Input<'a>,
    records: u64,
    faults: Vec<Error>,
    unlisted_faults: u64,
    checks: Checks,
    /// What the records must look like, if any header says.
    contents: Option<contents::Contents>,
    shape: Option<Shape>,
    /// Blocks that are stored twice with different contents, so that neither can be trusted.
    disputed: HashSet<BlockIndex>,
    /// The intact blocks of a damaged frame.
    frame_rows: Option<frames::KeptRows>,
}

impl Inspection<'_> {
    /// Whether there is no fault.
    pub fn is_ok(&self) -> bool {
        self.faults.is_empty()
    }

    /// The records that are intact.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// The faults, up to 100,000 of them, each with its file and offset.
    pub fn faults(&self) -> &[Error] {
        &self.faults
    }

    /// Which checks the files allowed.
    pub fn checks(&self) -> Checks {
        self.checks
    }
}

/// Which checks the files allowed, beyond those of lengths and counts that every file does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Checks {
    /// The number of part files.
    pub parts: usize,
    /// Those with sync markers.
    pub with_syncs: usize,
    /// Those whose `.crc` was checked.
    pub with_crc: usize,
    /// Those whose codec always has a checksum: zlib, gzip and bzip2.
    pub with_codec_checksum: usize,
    /// Those with neither, in which a flipped bit in a value cannot be seen.
    pub unprotected: usize,
    /// Whether the classes are known, so that keys and values were decoded.
    pub contents: bool,
    /// Whether a `.mtd` gave a count to compare.
    pub mtd_count: bool,
}

/// What a salvage kept and lost. It displays, and serializes, as `seqblock salvage` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Salvage {
    /// The records kept.
    pub records: u64,
    /// The number of faults in the input.
    pub faults: u64,
    /// The bytes from which nothing was kept, by file; up to 100,000 stretches.
    pub lost_bytes: Vec<(PathBuf, Range<u64>)>,
    /// The rows and columns, from 0, that no kept block covers. In a matrix they were lost, or
    /// else were empty and never stored, which cannot be told apart. In a frame the other rows close up.
    /// Up to 100,000, and none if there is no fault.
    pub lost_cells: Vec<(Range<u64>, Range<u64>)>,
}
