//! Reads other formats, and writes them as matrices, frames or plain records.
//!
//! ```
//! use seqblock::convert::{Format, Window};
//! use seqblock::import::ImportOptions;
//! use seqblock::write::WriteOptions;
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("X");
//!
//! let csv = ImportOptions::new(Format::Csv).open_reader("prices", &b"net;gross\n1,5;2\n3;4,25\n"[..])?;
//! csv.write(&path, &Window::all(), &WriteOptions::new())?;
//! assert_eq!(seqblock::Dataset::open(&path)?.load()?.to_vec()?, [1.5, 2.0, 3.0, 4.25]);
//! # Ok::<(), seqblock::Error>(())
//! ```

#[cfg(feature = "arrow")]
mod arrow;
mod cell;
mod csv;
mod dtype;
mod entries;
mod ijv;
mod input;
#[cfg(feature = "arrow")]
mod ipc;
mod jsonl;
mod libsvm;
mod lines;
mod mtx;
mod npy;
#[cfg(feature = "zlib")]
mod npz;
mod number;
mod options;
mod records;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::convert::{ExportOptions, Exported, Format, Window};
use crate::dataset::{Dataset, Kind, ReadOptions, beside};
use crate::error::{InFile, Result, ensure, error};
use crate::parallel::lock;
use crate::write::{Output, Unfinished, WriteOptions, Written, refuse_input};
use input::Input;
pub use options::ImportOptions;

impl ReadOptions {
    /// The format in which to import `path`: `stated`, or else what its extension implies. It is `None`
    /// for what should be opened as a [`Dataset`], as a folder or a SequenceFile is whatever its name.
    pub fn import_format(&self, path: impl AsRef<Path>, stated: Option<Format>) -> Result<Option<Format>> {
        let (path, files) = (path.as_ref(), self.for_one_input().files);
        let format = stated.or_else(|| Format::from_path(path).filter(|&format| format != Format::Text));
        let mut is_dataset = format.is_none() || files.is_folder(path)?;
        // Looking into a pipe would use up its bytes.
        if !is_dataset && files.is_file(path)? {
            files.open(path)?.for_each_window(0..4, 4, |_, start| {
                // The version byte tells a SequenceFile from a table whose first column is SEQ_NO.
                is_dataset = matches!(start, [b'S', b'E', b'Q', ..b'\t']);
                Ok(())
            })?;
        }
        Ok(format.filter(|_| !is_dataset))
    }
}

/// An open file in another format. [`ImportOptions`] makes one.
pub struct Import {
    input: Input,
    options: ImportOptions,
    notes: Mutex<Vec<String>>,
}

/// Where an import goes.
#[derive(Clone, Copy)]
struct Target<'a> {
    path: &'a Path,
    options: &'a WriteOptions,
}

impl Import {
    /// Writes `window` of the input in binary, with its side files.
    pub fn write(&self, path: impl AsRef<Path>, window: &Window, options: &WriteOptions) -> Result<Written> {
        let (path, options) = (path.as_ref(), options.sparing(self.input_paths()));
        if (window.0.rows, window.0.cols) == ((0, None), (0, None)) {
            return self.write_whole(Target { path, options: &options });
        }
        self.through_binary(path, |dataset| dataset.rewrite(path, window, &options))
    }

    /// Writes a file in another format, by way of a temporary binary beside it.
    pub fn export(&self, path: impl AsRef<Path>, options: &ExportOptions) -> Result<Exported> {
        let path = path.as_ref();
        refuse_input(path, &self.input_paths())?;
        if path.exists() && !path.is_file() {
            // A device's folder is no place for temporary files.
            let mut device = Output::create(path, false)?;
            return self.export_to(device.file(), options).in_file(path);
        }
        self.through_binary(path, |dataset| dataset.export(path, options))
    }

    /// Writes another format to a stream, by way of a binary in the system's temporary folder.
    pub fn export_to(&self, out: impl Write + Send, options: &ExportOptions) -> Result<Exported> {
        self.through_binary(&std::env::temp_dir().join("seqblock"), |dataset| dataset.export_to(out, options))
    }

    /// What the last conversion left out that a person may want to hear of, such as a title line.
    pub fn notes(&self) -> Vec<String> {
        lock(&self.notes).clone()
    }

    fn note(&self, note: String) {
        lock(&self.notes).push(note);
    }

    fn input_paths(&self) -> Vec<PathBuf> {
        let own = self.input.path().into_iter().flat_map(|path| [path.to_owned(), beside(path, ".mtd")]);
        own.chain(self.options.read.mtd.clone()).collect()
    }

    fn through_binary<T>(&self, near: &Path, use_it: impl FnOnce(&Dataset<'_>) -> Result<T>) -> Result<T> {
        let folder = Unfinished::beside(near)?;
        let path = folder.path().join("imported");
        let options = WriteOptions::new().checksums(false).threads(self.options.read.threads);
        self.write_whole(Target { path: &path, options: &options })?;
        let mut options = self.options.read.clone();
        options.mtd = None;
        use_it(&options.open(path)?)
    }

    fn write_whole(&self, target: Target<'_>) -> Result<Written> {
        lock(&self.notes).clear();
        let (format, options) = (self.options.format, target.options.clone().within(self.options.read.reader.limits));
        let target = Target { options: &options, ..target };
        let written = match format {
            Format::Npy => npy::write(self, target),
            #[cfg(feature = "zlib")]
            Format::Npz => npz::write(self, target),
            Format::Mtx => mtx::write(self, target),
            Format::Csv | Format::Tsv | Format::Text => csv::write(self, target),
            Format::Ijv => ijv::write(self, target),
            Format::Libsvm => libsvm::write(self, target),
            Format::Jsonl => jsonl::write(self, target),
            #[cfg(feature = "arrow")]
            Format::Parquet | Format::Arrow => arrow::write(self, target),
            #[allow(unreachable_patterns, reason = "it is reached only without some feature")]
            _ => {
                let feature = if format == Format::Npz { "zlib" } else { "arrow" };
                Err(error!(Unsupported, "reading {} needs the Cargo feature `{feature}`", format.name()))
            }
        };
        written.in_file(self.input.name())
    }

    /// Refuses to write records where a table was asked for, or the other way round.
    fn require_kind(&self, found: Kind) -> Result<()> {
        let wanted = self.options.kind.unwrap_or(found);
        ensure!(wanted == found, WrongFormat, "this holds a {}, not a {}", found.name(), wanted.name());
        Ok(())
    }
}
