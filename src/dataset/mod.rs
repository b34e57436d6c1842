//! A path as users mean it: its parts, its `.mtd` and its shape.

mod census;
mod grid;
mod keys;
mod mtd;
mod options;
mod paths;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub(crate) use census::Census;
pub use grid::Shape;
pub(crate) use grid::{Grid, Place};
pub(crate) use keys::Keys;
pub(crate) use mtd::Mtd;
pub use options::ReadOptions;
pub(crate) use paths::{Found, beside, existing_mtd, find};

use crate::budget::Budget;
use crate::damage::{Original, Salvage};
use crate::error::{InFile, Result, ensure, error};
use crate::matrix::{Content, Package, Storage};
use crate::parallel::lock;
use crate::progress::Meter;
use crate::sequence::{Framer, Header, Origin, Reader, Record, Split};
use crate::source::{AnyStream, Source};
use crate::store::is_url;

/// The framer of any part.
pub(crate) type PartFramer<'a> = Framer<'a, AnyStream<'a>>;

/// What a dataset holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A matrix, in blocks or in cells.
    Matrix,
    /// A data frame, whose columns have names and types.
    Frame,
    /// Records of any other classes.
    Sequence,
}

impl Kind {
    /// The name that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Frame => "frame",
            Self::Sequence => "sequence",
        }
    }
}

/// One or more SequenceFiles of the same classes, with the `.mtd` that describes them.
///
/// ```
/// let table = seqblock::Dataset::open("testdata/digits")?.load()?;
/// assert_eq!((table.rows(), table.cols()), (1797, 65));
/// # Ok::<(), seqblock::Error>(())
/// ```
pub struct Dataset<'a> {
    name: PathBuf,
    parts: Vec<PathBuf>,
    first: Arc<Origin>,
    /// The only part, if it cannot be opened again by its name. A stream is taken by the first read.
    supplied: Option<Mutex<Option<PartFramer<'a>>>>,
    picked_from: Option<PathBuf>,
    pub(crate) original: Option<Box<Original>>,
    pub(crate) mtd: Option<Mtd>,
    pub(crate) options: ReadOptions,
}

impl Dataset<'static> {
    /// Opens a file, a folder of parts or a glob, with the default [`ReadOptions`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().open(path)
    }
}

impl<'a> Dataset<'a> {
    pub(crate) fn from_paths(paths: &[&Path], mut options: ReadOptions) -> Result<Self> {
        let found = paths::find(&options.files, paths)?;
        let name = paths[0].to_owned();
        if options.reader.split.is_some() && found.parts.len() > 1 {
            return Err(error!(InvalidArgument, "a split is of one file, but this has {} parts", found.parts.len())
                .in_file(&name));
        }
        options.mtd = options.mtd.or(found.mtd);
        let source = options.files.open(&found.parts[0])?.checksums(!options.ignore_crc);
        let is_file = source.size().is_some();
        let single = Self::from_source(source.boxed(), options)?;
        if !is_file && found.parts.len() > 1 {
            return Err(error!(InvalidArgument, "a pipe cannot be one of several parts").in_file(&found.parts[0]));
        }
        let supplied = single.supplied.filter(|_| !is_file);
        Ok(Self { name, parts: found.parts, supplied, picked_from: found.picked_from, ..single })
    }

    fn from_source(source: Source<'a, AnyStream<'a>>, options: ReadOptions) -> Result<Self> {
        let framer = Framer::new(source, options.reader.split, options.reader.limits)?;
        let first = framer.origin.clone();
        let described = options
            .mtd
            .as_deref()
            .filter(|_| matches!(Content::of(&first.header), Content::Matrix(..) | Content::Frame(_)));
        let mtd = described.map(|path| Mtd::read(path, &options)).transpose()?;
        let mtd = mtd.or(options.shape.filter(|_| Content::require_matrix(&first.header).is_ok()).map(Mtd::of));
        let (name, supplied) = (first.name.clone(), Some(Mutex::new(Some(framer))));
        Ok(Self { parts: vec![name.clone()], name, first, supplied, picked_from: None, original: None, mtd, options })
    }

    /// A dataset whose header is given, since its first part may have none.
    pub(crate) fn described(
        name: &Path,
        found: &Found,
        header: Header,
        mtd: Option<Mtd>,
        options: ReadOptions,
    ) -> Self {
        let (first, parts, picked_from) =
            (Arc::new(Origin::new(&found.parts[0], header)), found.parts.clone(), found.picked_from.clone());
        Self { name: name.to_owned(), parts, first, supplied: None, picked_from, original: None, mtd, options }
    }

    pub(crate) fn standing_in_for(self, name: &Path, original: Original) -> Self {
        Self { name: name.to_owned(), original: Some(Box::new(original)), ..self }
    }

    /// What was lost, if [damage was skipped](ReadOptions::skip_damaged). A user should be told.
    pub fn skipped(&self) -> Option<&Salvage> {
        self.original.as_ref().map(|original| &original.salvage)
    }

    /// The path that was opened, or the first of several.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The part files, in the order in which their records are read.
    pub fn parts(&self) -> &[PathBuf] {
        &self.parts
    }

    /// Cuts each part into Hadoop's splits of `split_bytes`. Together they hold every record once.
    pub fn splits(&self, split_bytes: u64) -> Result<Vec<(&Path, Split)>> {
        ensure!(split_bytes > 0, InvalidArgument, "a split cannot have 0 bytes");
        ensure!(self.supplied.is_none(), InvalidArgument, "only files that have names can be split");
        let mut splits = Vec::new();
        for part in &self.parts {
            // An empty part gets a split too, whose read then reports it.
            let count = self.options.files.size(part)?.unwrap_or(0).div_ceil(split_bytes).max(1);
            splits.try_reserve(count as usize)?;
            splits.extend((0..count).map(|number| (part.as_path(), Split::new(number * split_bytes, split_bytes))));
        }
        Ok(splits)
    }

    /// The first part's header. The others must have the same classes, but may differ in the rest.
    pub fn header(&self) -> &Header {
        &self.first.header
    }

    /// What the records hold.
    pub fn kind(&self) -> Kind {
        match Content::of(self.header()) {
            Content::Matrix(..) => Kind::Matrix,
            Content::Frame(_) => Kind::Frame,
            Content::Refused(_) | Content::Records => Kind::Sequence,
        }
    }

    /// The folder of a matrix or frame from which only some parts were named. The other parts' blocks
    /// read as zeros, or a frame's rows close up, which a user should be told.
    pub fn picked_from(&self) -> Option<&Path> {
        self.picked_from.as_deref().filter(|_| self.kind() != Kind::Sequence)
    }

    /// Calls `take` with each record in order, on the caller's thread, while it returns true.
    pub fn for_each_record(&self, mut take: impl FnMut(Record<'_>) -> Result<bool>) -> Result<()> {
        let meter = self.meter()?;
        for part in 0..self.parts.len() {
            let (mut reader, mut reported) = (self.part_reader(part)?, 0);
            while reader.next_run().map_err(crate::sequence::note_mangling)? {
                for record in reader.run().records() {
                    if !take(record)? {
                        return Ok(());
                    }
                }
                let read = reader.timings().bytes(crate::Phase::Io);
                meter.advance(read - std::mem::replace(&mut reported, read))?;
            }
        }
        Ok(())
    }

    pub(crate) fn part_reader(&self, part: usize) -> Result<Reader<'a, AnyStream<'a>>> {
        let options = &self.options.reader;
        Ok(Reader::resume(self.open_part(part)?, options.limits, options.stopwatch()))
    }

    /// The progress of one pass over all the parts.
    pub(crate) fn meter(&self) -> Result<Meter<'_>> {
        let callback = self.options.progress.as_ref();
        let size = if callback.is_some() { self.file_bytes()? } else { None };
        let share = |size: u64| {
            self.options.reader.split.map_or(size, |split| size.saturating_sub(split.start()).min(split.length()))
        };
        Ok(Meter::new(callback, size.map(share)))
    }

    pub(crate) fn part_name(&self, part: usize) -> &Path {
        &self.parts[part]
    }

    /// The bytes of all the parts, unless the dataset is a stream.
    pub(crate) fn file_bytes(&self) -> Result<Option<u64>> {
        match &self.supplied {
            Some(framer) => Ok(lock(framer).as_ref().and_then(|framer| framer.source().size())),
            None => self.parts.iter().map(|part| self.options.files.size(part)).sum(),
        }
    }

    /// The parts that are opened by their names.
    pub(crate) fn named_parts(&self) -> &[PathBuf] {
        if self.supplied.is_some() { &[] } else { &self.parts }
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.named_parts().iter().any(|part| is_url(part))
    }

    /// The parts, if all are files on this machine.
    pub(crate) fn local_files(&self) -> &[PathBuf] {
        if self.is_remote() { &[] } else { self.named_parts() }
    }

    /// The memory for one read, less what may be on its way from a remote store.
    pub(crate) fn budget(&self) -> Budget {
        Budget::new(self.options.reader.limits.memory, if self.is_remote() { self.options.read_ahead() } else { 0 })
    }

    /// Whether a read meets every block of the matrix.
    pub(crate) fn is_whole(&self) -> bool {
        self.options.reader.split.is_none() && self.picked_from.is_none()
    }

    pub(crate) fn require_matrix(&self) -> Result<(Package, Storage)> {
        Content::require_matrix(self.header()).in_file(&self.first.name)
    }

    /// Fails for the formats of SystemDS that would otherwise pass for plain records.
    pub(crate) fn require_supported(&self) -> Result<()> {
        match Content::of(self.header()) {
            Content::Refused(reason) => Err(error!(Unsupported, "{reason}").in_file(&self.first.name)),
            _ => Ok(()),
        }
    }

    pub(crate) fn open_part(&self, part: usize) -> Result<PartFramer<'a>> {
        let name = self.part_name(part);
        let source = match &self.supplied {
            Some(supplied) => {
                let mut supplied = lock(supplied);
                match supplied.as_ref().map(|framer| framer.source().duplicate()).transpose()?.flatten() {
                    Some(source) => source,
                    None => {
                        return supplied
                            .take()
                            .ok_or_else(|| error!(InvalidArgument, "a stream can be read only once").in_file(name));
                    }
                }
            }
            None => self.options.open_file(name)?,
        };
        let framer = Framer::new(source, self.options.reader.split, self.options.reader.limits)?;
        framer.origin.header.require_classes_of(self.header(), &self.first.name.display()).in_file(name)?;
        Ok(framer)
    }

    /// Copies a stream to a temporary file, so that it can be read more than once and in any order.
    pub(crate) fn make_seekable(&self) -> Result<()> {
        let (Some(supplied), None) = (&self.supplied, self.file_bytes()?) else { return Ok(()) };
        let source = self.open_part(0)?.spooled()?.boxed();
        *lock(supplied) = Some(Framer::new(source, None, self.options.reader.limits)?);
        Ok(())
    }
}

impl std::fmt::Debug for Dataset<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Dataset").field("parts", &self.parts).field("header", self.header()).finish_non_exhaustive()
    }
}
