//! Reads Hadoop SequenceFiles, and the SystemML and SystemDS matrices stored in them, with no JVM.
//!
//! ```
//! use seqblock::{Dataset, Phase};
//!
//! let (table, profile) = Dataset::open("testdata/digits")?.load_profiled()?;
//! assert_eq!((table.rows(), table.cols()), (1797, 65));
//! assert_eq!(table.row(0)?[..4], [0.0, 0.0, 5.0, 13.0]);
//!
//! println!("io took {:?}", profile.timings.time(Phase::Io));
//! println!("{}", table.summary());
//! # Ok::<(), seqblock::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | load a whole matrix on all cores, and compute on it | [`Dataset`], [`ReadOptions`], [`Table`] |
//! | read a matrix as plain values, whole or in bands of rows | [`Dataset::read_dense`], [`rows`] |
//! | load a data frame | [`Dataset::load_frame`], [`frame`] |
//! | learn why a read is slow | [`profile`], [`tune`] |
//! | go to and from other formats | [`convert`] |
//! | write matrices for SystemDS | [`write`](mod@write) |
//! | find faults, and save what is intact | [`damage`] |
//! | stream the blocks of one file or split | [`matrix::BlockReader`] |
//! | read or write the records of any SequenceFile | [`sequence`], [`writable`] |
//! | compress values of your own | [`chunk`] |
//!
//! Bad input gives an [`Error`] with the file, the offset and the cause. The library never prints,
//! exits, installs a signal handler or keeps a thread beyond the value that needs it.
//!
//! # Cargo features
//!
//! | feature | gives |
//! |---|---|
//! | `arrow` | Arrow and Parquet |
//! | `cli` | the `seqblock` command |
//! | `remote` | `hdfs://`, `s3://` and `s3a://` wherever a path is read |
//! | `threads` | parallel reads and computations |
//! | `tracing` | a span for each read and each phase of each batch, for the `tracing` crate |
//! | `zlib` (with gzip), `bzip2`, `snappy`, `lz4`, `zstd`, `lzo` | that codec |
//!
//! All but `remote` and `tracing` are on by default. What is off is still recognised, and the error names its feature.

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("seqblock needs a 64-bit little-endian target");

mod budget;
mod buffer;
pub mod chunk;
mod clock;
mod codec;
mod columns;
pub mod convert;
pub mod damage;
mod dataset;
mod error;
pub mod frame;
pub mod import;
mod info;
mod json;
mod limits;
mod lookahead;
pub mod matrix;
mod os;
mod parallel;
pub mod profile;
mod progress;
pub mod rows;
mod scan;
pub mod sequence;
mod simd;
mod source;
mod store;
mod table;
mod terminal;
pub mod tune;
mod units;
pub mod writable;
pub mod write;

pub use clock::{Clock, Phase, Timings};
pub use codec::Codec;
pub use dataset::{Dataset, Kind, ReadOptions, Shape};
pub use error::{Error, ErrorKind, Result};
pub use info::Info;
pub use limits::Limits;
pub use progress::Progress;
pub use source::Source;
pub use table::{ColumnStats, Table, TableChunk};
