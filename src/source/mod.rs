//! Where bytes come from: a mapping, a buffered file, a remote object, a slice or a stream.

mod crc;
mod mapping;
mod window;

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Result;
use crate::buffer::Buffer;
use crate::error::{InFile, ensure};
use crate::store::{Files, RangedReader};
pub(crate) use crc::{CRC_MAGIC, Checksums, crc_path};
use mapping::Mapping;
use window::Backing;
pub(crate) use window::Window;

/// How much of a mapping is faulted in at a time.
const MAPPED_WINDOW: usize = 4 << 20;
/// How much is read at a time into a buffer, which should stay in the cache until it is parsed.
const BUFFERED_WINDOW: usize = 256 << 10;

/// A stream of any type, as a [`Dataset`](crate::Dataset) keeps it.
pub(crate) type AnyStream<'a> = Box<dyn Read + Send + 'a>;

/// The bytes of one file, with a name for error messages. `R` is the type of a caller's stream.
pub struct Source<'a, R = io::Empty> {
    name: PathBuf,
    supply: Supply<'a, R>,
    len: Option<u64>,
    /// Every window handed out so far. One that nobody else holds any more is used again.
    windows: Vec<Arc<Window<'a>>>,
    /// How far a file or stream has been read, or a mapping released.
    cursor: u64,
    /// Whether to look for a `.crc` beside the file when reading starts.
    wants_checksums: bool,
    pub(crate) sums: Option<Arc<Checksums>>,
}

enum Supply<'a, R> {
    Slice(&'a [u8]),
    Mapped(Arc<Mapping>),
    File(File),
    Remote(RangedReader),
    Stream(R),
}

impl Source<'static> {
    /// Opens a file, a named pipe or a URL for buffered reading. A `.crc` beside a local file is checked
    /// as it is read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Files::default().open(path.as_ref())
    }

    /// Opens a file as a memory mapping, from which uncompressed records are never copied. What
    /// cannot be mapped, such as a pipe, is read as by [`open`](Self::open).
    ///
    /// # Safety
    ///
    /// No process may change or truncate the file while the source, or a reader on it, exists. A
    /// truncation raises `SIGBUS`.
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: passed on to the caller.
        Self::open(path).map(|source| unsafe { source.mapped() })
    }

    /// # Safety
    ///
    /// As for [`map`](Self::map).
    pub(crate) unsafe fn mapped(mut self) -> Self {
        if let (Supply::File(file), Some(len @ 1..)) = (&self.supply, self.len) {
            // SAFETY: the caller promises that the file stays as it is.
            if let Ok(mapping) = unsafe { Mapping::new(file, len as usize) } {
                self.supply = Supply::Mapped(Arc::new(mapping));
            }
        }
        self
    }

    pub(crate) fn from_remote(name: &Path, reader: RangedReader) -> Self {
        let len = reader.size();
        Self::new(name, Supply::Remote(reader), Some(len))
    }

    pub(crate) fn from_file(name: &Path, file: File) -> Result<Self> {
        let metadata = file.metadata().in_file(name)?;
        Ok(Self::new(name, Supply::File(file), metadata.is_file().then_some(metadata.len())))
    }
}

impl<'a> Source<'a> {
    /// Reads bytes that are already in memory, without copying them.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: &'a [u8]) -> Self {
        Self::new(name.as_ref(), Supply::Slice(bytes), Some(bytes.len() as u64))
    }
}

impl<'a, R: Read> Source<'a, R> {
    /// Reads any stream, once, from start to end. It needs no buffering of its own.
    pub fn from_reader(name: impl AsRef<Path>, reader: R) -> Self {
        Self::new(name.as_ref(), Supply::Stream(reader), None)
    }

    fn new(name: &Path, supply: Supply<'a, R>, len: Option<u64>) -> Self {
        Self { name: name.to_owned(), supply, len, windows: Vec::new(), cursor: 0, wants_checksums: false, sums: None }
    }

    /// Sets whether Hadoop's `.crc` beside a file is checked, as it is by default.
    #[must_use]
    pub fn checksums(self, check: bool) -> Self {
        Self { wants_checksums: check && matches!(self.supply, Supply::File(_) | Supply::Mapped(_)), ..self }
    }

    /// From here on windows cover whole spans of the `.crc`, if there is one to check.
    pub(crate) fn open_checksums(&mut self) -> Result<()> {
        if let (true, Some(len)) = (self.wants_checksums, self.len) {
            self.sums = Checksums::beside(&self.name, len)?.map(Arc::new);
        }
        self.sums.as_ref().map_or(Ok(()), |sums| sums.check_length().in_file(&self.name))
    }

    /// The name that errors give.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The size in bytes, which a stream does not have.
    pub fn size(&self) -> Option<u64> {
        self.len
    }

    pub(crate) fn boxed(self) -> Source<'a, AnyStream<'a>>
    where
        R: Send + 'a,
    {
        let supply = match self.supply {
            Supply::Slice(bytes) => Supply::Slice(bytes),
            Supply::Mapped(mapping) => Supply::Mapped(mapping),
            Supply::File(file) => Supply::File(file),
            Supply::Remote(reader) => Supply::Remote(reader),
            Supply::Stream(reader) => Supply::Stream(Box::new(reader) as AnyStream<'a>),
        };
        let Self { name, len, windows, cursor, wants_checksums, sums, .. } = self;
        Source { name, supply, len, windows, cursor, wants_checksums, sums }
    }

    /// An independent source over the same bytes, where they can be read twice.
    pub(crate) fn duplicate(&self) -> Result<Option<Self>> {
        let supply = match &self.supply {
            Supply::Slice(bytes) => Supply::Slice(bytes),
            Supply::Mapped(mapping) => Supply::Mapped(mapping.clone()),
            Supply::File(file) if self.len.is_some() => Supply::File(file.try_clone().in_file(&self.name)?),
            Supply::Remote(reader) => Supply::Remote(reader.duplicate()),
            Supply::File(_) | Supply::Stream(_) => return Ok(None),
        };
        Ok(Some(Self::new(&self.name, supply, self.len).checksums(self.wants_checksums)))
    }

    /// Calls `take` with the offset and bytes of each stretch of `range`, up to the source's end. All
    /// but the last are multiples of `unit` bytes.
    pub(crate) fn for_each_window(
        &mut self,
        range: Range<u64>,
        unit: u64,
        mut take: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut window, mut at, unit) = (Arc::default(), range.start, unit as usize);
        while at < range.end {
            window = self.window(at, unit, range.end - at, &window)?;
            let bytes = window.bytes_from(at);
            let len = if bytes.len() < unit { bytes.len() } else { bytes.len() - bytes.len() % unit };
            let whole = &bytes[..len.min((range.end - at) as usize)];
            if whole.is_empty() {
                break;
            }
            take(at, whole)?;
            at += whole.len() as u64;
        }
        Ok(())
    }

    /// Copies a stream to a temporary file, which can be read more than once and in any order.
    /// `taken` is all that was read from it so far.
    pub(crate) fn spooled(mut self, taken: &[u8]) -> Result<Source<'static>> {
        let file = self.copy_to_temporary(taken)?;
        Source::from_file(&self.name, file)
    }

    pub(crate) fn copy_to_temporary(&mut self, taken: &[u8]) -> Result<File> {
        let folder = std::env::temp_dir();
        let mut file = tempfile::tempfile_in(&folder).in_file(&folder)?;
        let mut write = |_, bytes: &[u8]| file.write_all(bytes).in_file(&folder);
        write(0, taken)?;
        self.for_each_window(taken.len() as u64..u64::MAX, 1, write).map(|()| file)
    }

    /// The bytes from `start` on: at least `need` of them unless the source ends first, and more
    /// for reading ahead, but no more than `want`. A stream can go back only into `previous`.
    pub(crate) fn window(
        &mut self,
        start: u64,
        need: usize,
        want: u64,
        previous: &Window<'a>,
    ) -> Result<Arc<Window<'a>>> {
        let free = self.windows.iter_mut().position(|window| Arc::get_mut(window).is_some());
        let mut shared = free.map_or_else(Arc::default, |index| self.windows.swap_remove(index));
        let window = Arc::get_mut(&mut shared).expect("a free window has no other owner");
        self.fill(window, start, need, want, previous).map_err(|error| error.in_file(&self.name).at(start))?;
        self.windows.push(shared.clone());
        Ok(shared)
    }

    fn fill(
        &mut self,
        window: &mut Window<'a>,
        start: u64,
        need: usize,
        want: u64,
        previous: &Window<'a>,
    ) -> Result<()> {
        let size = self.len.unwrap_or(u64::MAX);
        let usual = match self.supply {
            Supply::Slice(_) => usize::MAX,
            Supply::Mapped(_) => MAPPED_WINDOW,
            Supply::File(_) | Supply::Remote(_) | Supply::Stream(_) => BUFFERED_WINDOW,
        };
        let wanted = start.min(size)..start.saturating_add((need as u64).max(want.min(usual as u64))).min(size);
        let wanted = self.sums.as_ref().map_or(wanted.clone(), |sums| sums.widen(wanted));
        let (first, len) = (wanted.start, (wanted.end - wanted.start) as usize);
        window.start = first;
        match &mut self.supply {
            Supply::Slice(bytes) => window.backing = Backing::Slice(&bytes[first as usize..][..len]),
            Supply::Mapped(mapping) => {
                let range = first as usize..first as usize + len;
                let in_use = self.windows.iter().filter(|window| Arc::strong_count(window) > 1);
                let oldest = in_use.map(|window| window.start).fold(first, u64::min);
                self.cursor = mapping.release(self.cursor as usize..oldest as usize) as u64;
                mapping.fault_in(range.clone())?;
                window.backing = Backing::Mapped(mapping.clone(), range);
            }
            Supply::File(file) if self.len.is_some() => {
                let buffer = window.buffer_with(previous.bytes_from(first))?;
                let kept = buffer.len();
                read_at_least(&mut FileAt(file, first + kept as u64), buffer, len, len)?;
                ensure!(buffer.len() >= len, Truncated, "the file shrank while it was being read");
            }
            Supply::Remote(reader) => {
                let buffer = window.buffer_with(previous.bytes_from(first))?;
                reader.read(first + buffer.len() as u64..wanted.end, start.saturating_add(want), buffer)?;
            }
            Supply::File(pipe) => read_stream(pipe, &mut self.cursor, window, need, len, previous)?,
            Supply::Stream(reader) => read_stream(reader, &mut self.cursor, window, need, len, previous)?,
        }
        Ok(())
    }
}

impl<R> std::fmt::Debug for Source<'_, R> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Source").field("name", &self.name).field("size", &self.len).finish_non_exhaustive()
    }
}

fn read_stream(
    stream: &mut dyn Read,
    cursor: &mut u64,
    window: &mut Window<'_>,
    need: usize,
    want: usize,
    previous: &Window<'_>,
) -> Result<()> {
    let start = window.start;
    let buffer = window.buffer_with(previous.bytes_from(start))?;
    *cursor += io::copy(&mut stream.take(start.saturating_sub(*cursor)), &mut io::sink())?;
    let kept = buffer.len();
    read_at_least(stream, buffer, need, want)?;
    *cursor += (buffer.len() - kept) as u64;
    Ok(())
}

/// Fills `buffer` to between `need` and `want` bytes, or to the end of the stream. It grows only as
/// bytes arrive, since `need` may be a damaged length.
fn read_at_least(stream: &mut dyn Read, buffer: &mut Buffer, need: usize, want: usize) -> Result<()> {
    while buffer.len() < need {
        let missing = want.max(need) - buffer.len();
        let room = buffer.spare(missing.min(BUFFERED_WINDOW))?;
        let len = room.len().min(missing);
        match stream.read(&mut room[..len]) {
            Ok(0) => break,
            Ok(count) => buffer.advance(count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Reads from a position of its own, since duplicates of a file share the system's.
struct FileAt<'f>(&'f File, u64);

impl Read for FileAt<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(self.0, into, self.1)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(self.0, into, self.1)?;
        self.1 += count as u64;
        Ok(count)
    }
}
