//! The bytes of an import, which any number of readers can go through at their own pace.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::Import;
use crate::error::{InFile, Result};
use crate::parallel::lock;
use crate::progress::Meter;
use crate::store::{Files, is_url};

pub(super) struct Input {
    name: PathBuf,
    pub(super) file: Mutex<File>,
    pub(super) len: u64,
    is_spilled: bool,
}

impl Input {
    pub(super) fn open(files: &Files, path: &Path) -> Result<Self> {
        if is_url(path) {
            // Most formats are read twice or out of order.
            let file = files.open(path)?.copy_to_temporary(&[])?;
            let len = file.metadata().in_file(path)?.len();
            return Ok(Self { name: path.to_owned(), file: Mutex::new(file), len, is_spilled: false });
        }
        let file = File::open(path).in_file(path)?;
        let metadata = file.metadata().in_file(path)?;
        if !metadata.is_file() {
            return Self::spill(path, file);
        }
        Ok(Self { name: path.to_owned(), file: Mutex::new(file), len: metadata.len(), is_spilled: false })
    }

    pub(super) fn spill(name: &Path, mut stream: impl Read) -> Result<Self> {
        let mut file = tempfile::tempfile().in_file(&std::env::temp_dir())?;
        let len = io::copy(&mut stream, &mut file).in_file(name)?;
        Ok(Self { name: name.to_owned(), file: Mutex::new(file), len, is_spilled: true })
    }

    pub(super) fn name(&self) -> &Path {
        &self.name
    }

    pub(super) fn path(&self) -> Option<&Path> {
        (!self.is_spilled).then_some(&self.name)
    }

    pub(super) fn reader(&self, at: u64) -> Reader<'_> {
        Reader { input: self, at }
    }
}

impl Import {
    /// A meter for one pass over the input.
    pub(super) fn meter(&self) -> Meter<'_> {
        Meter::new(self.options.read.progress.as_ref(), Some(self.input.len))
    }
}

pub(super) struct Reader<'a> {
    input: &'a Input,
    pub(super) at: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut file = lock(&self.input.file);
        file.seek(SeekFrom::Start(self.at))?;
        file.read(out).inspect(|&len| self.at += len as u64)
    }
}

impl Seek for Reader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => self.input.len.checked_add_signed(by),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
