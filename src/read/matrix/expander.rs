//! Gives compressed blocks what lies outside them: the `.dict` folder, and the sums of the blocks above.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::base::budget;
use crate::base::error::{Error, InFile, Result, error};
use crate::base::limits::Limits;
use crate::base::lookahead::Lookahead;
use crate::base::parallel;
use crate::hadoop::sequence::Record;
use crate::memory::chunk::to_units;
use crate::read::dataset::Dataset;
use crate::read::options::ReadOptions;
use crate::read::parts::{Parts, Place};
use crate::read::scan::Scan;
use crate::systemds::matrix::compressed::{Carries, GroupedCells, Groups, SharedDictionaries, SparseColumns};
use crate::systemds::matrix::{Block, BlockIndex, BlockKind, ColumnBuffer, Drain, Nonzeros, Storage};

/// What could be read of something, and the first fault, which matters only to the blocks that lack their share.
#[derive(Default)]
struct Partial<T> {
    found: T,
    fault: Option<Error>,
}

impl<T: Default> Partial<T> {
    /// Gives `take` in order what `parse` makes of the records of each part of `path`, up to that part's first fault.
    /// The parts are parsed in parallel.
    fn read<U: Send>(
        path: &Path,
        options: &ReadOptions,
        parse: impl Fn(&Record<'_>) -> Result<U> + Sync,
        mut take: impl FnMut(&mut T, U) -> Result<()>,
    ) -> Self {
        let mut own = Self::default();
        let mut read = || {
            let dataset = Dataset::of(Parts::find(&[path], options)?)?;
            let mut parts = Vec::from_iter(dataset.parts.files.iter().map(|_| (Vec::new(), Ok(()))));
            parallel::for_each(options.thread_count(), parts.iter_mut().enumerate(), |(), (part, (items, outcome))| {
                *outcome = Scan::of_bytes(&dataset, None).on_this_thread(part..part + 1, |record| {
                    items.push((record.offset(), parse(&record).map_err(|error| record.blame(error))?));
                    Ok(true)
                });
            });
            // What was parsed from a mapped file that has been cut may hold zeros for its bytes.
            dataset.parts.conclude(Ok(()))?;
            for (part, (items, outcome)) in parts.into_iter().enumerate() {
                let taken = items.into_iter().try_for_each(|(offset, item)| {
                    take(&mut own.found, item).map_err(|error| dataset.parts.blame(error, Some(Place { part, offset })))
                });
                own.fault = own.fault.take().or(taken.and(outcome).err());
            }
            Ok(())
        };
        own.fault = read().err().or(own.fault.take());
        own
    }

    fn explain(&self, lack: Error) -> Error {
        self.fault.iter().fold(lack, |lack, fault| lack.noting(&fault.to_string()))
    }
}

pub(crate) struct Expander {
    /// Where the `.dict` may be.
    candidates: Vec<PathBuf>,
    options: ReadOptions,
    /// The `.dict` is opened only for a placeholder, since an old one may lie beside a matrix that needs none.
    dictionaries: OnceLock<(PathBuf, Partial<SharedDictionaries>)>,
    carries: OnceLock<Partial<HashMap<BlockIndex, Carries>>>,
}

impl Expander {
    pub(crate) fn of(dataset: &Dataset<'_>) -> Self {
        Self::new(
            dataset.dictionary_paths(),
            dataset.options().for_side_file().threads(dataset.options().thread_count()),
        )
    }

    pub(crate) fn new(candidates: Vec<PathBuf>, options: ReadOptions) -> Self {
        Self { candidates, options, dictionaries: OnceLock::new(), carries: OnceLock::new() }
    }

    pub(super) fn limits(&self) -> Limits {
        self.options.reader.limits
    }

    fn dictionaries(&self) -> &(PathBuf, Partial<SharedDictionaries>) {
        self.dictionaries.get_or_init(|| {
            let exists = |path: &&PathBuf| self.options.files.exists(path).unwrap_or(true);
            let Some(path) = self.candidates.iter().find(exists).or(self.candidates.first()) else {
                return Default::default();
            };
            (path.clone(), Partial::read(path, &self.options, SharedDictionaries::parse, SharedDictionaries::add))
        })
    }

    /// Adds up every block column from the top, in the whole matrix beside the `.dict`. It holds the stored blocks
    /// meanwhile, since they may lie in any order.
    fn find_carries(&self) -> Partial<HashMap<BlockIndex, Carries>> {
        let (data, held) = (self.dictionaries().0.with_extension(""), AtomicUsize::new(0));
        let parse = |record: &Record<'_>| {
            let bytes = record.value().len() + 64;
            budget::require(held.fetch_add(bytes, Relaxed) + bytes, self.limits().memory).in_file(&data)?;
            Ok((BlockIndex::parse(record.key())?, record.value().to_vec()))
        };
        let keep = |blocks: &mut BTreeMap<BlockIndex, Option<Vec<u8>>>, (index, value): (BlockIndex, Vec<u8>)| {
            match blocks.get_mut(&index) {
                Some(copy) => _ = copy.take_if(|copy| *copy != value),
                None => _ = blocks.insert(index, Some(value)),
            }
            Ok(())
        };
        let (Partial { found: blocks, fault }, mut found) =
            (Partial::read(&data, &self.options, parse, keep), HashMap::new());
        for (index, value) in blocks {
            let above = || found.get(&BlockIndex::new(index.row - 1, index.col)).ok_or_else(lost_sums);
            let block = value.as_deref().and_then(|value| Storage::Compressed.parse_value(value).ok());
            let cells = block
                .filter(|block| block.kind() == BlockKind::Compressed)
                .map(|block| self.resolve(index, &block, above));
            let carries = cells.and_then(Result::ok).map(|cells| cells.carries());
            found.extend(carries.map(|carries| (index, carries)));
        }
        Partial { found, fault }
    }

    fn resolve<'r, 'c>(
        &'r self,
        index: BlockIndex,
        block: &Block<'r>,
        above: impl Fn() -> Result<&'c Carries>,
    ) -> Result<GroupedCells<'r>> {
        let groups = Groups::parse(block, self.limits())?;
        let shared = groups.has_placeholders().then(|| {
            let all = &self.dictionaries().1;
            let lack = || all.explain(error!(Inconsistent, "its dictionaries are not in a .dict beside the data"));
            all.found.column(index.col).ok_or_else(lack)
        });
        GroupedCells::new(groups, index, shared.transpose()?, above, self.limits())
    }

    /// The cells of a block of the kind `Compressed`.
    fn cells<'r>(&'r self, index: BlockIndex, block: &Block<'r>) -> Result<GroupedCells<'r>> {
        self.resolve(index, block, || {
            let all = self.carries.get_or_init(|| self.find_carries());
            all.found.get(&BlockIndex::new(index.row - 1, index.col)).ok_or_else(|| all.explain(lost_sums()))
        })
    }

    /// Adds a block of the kind `Compressed` to `columns`. `lists` is scratch space.
    pub(super) fn add_to(
        &self,
        (index, block): (BlockIndex, &Block<'_>),
        lists: &mut SparseColumns,
        columns: &mut ColumnBuffer,
        drain: Drain<'_>,
    ) -> Result<()> {
        let shared = || self.dictionaries().1.found.column(index.col);
        if !lists.add((index, block), &shared, self.limits(), columns)? {
            self.cells(index, block)?.add_to(index, to_units, columns, drain)?;
            // The next block most likely follows this one, and is about as long.
            let stored = block.body();
            columns.lookahead =
                Lookahead::contiguous(stored.as_ptr_range().end, stored.len().min(columns.bytes() as usize));
        }
        drain(columns)
    }

    /// Checks every cell, and counts the non-zeros.
    pub(crate) fn count(&self, index: BlockIndex, block: &Block<'_>) -> Result<Nonzeros> {
        match block.kind() {
            BlockKind::Compressed => {
                let mut columns = ColumnBuffer::default();
                self.add_to((index, block), &mut SparseColumns::default(), &mut columns, &mut |columns| {
                    columns.clear();
                    Ok(())
                })?;
                Ok(columns.nonzeros)
            }
            _ => block.try_nonzeros(),
        }
    }

    /// Whether a block cannot be read without the `.dict`.
    pub(crate) fn is_dependent(&self, block: &Block<'_>) -> Result<bool> {
        Ok(block.kind() == BlockKind::Compressed && Groups::parse(block, self.limits())?.has_placeholders())
    }

    /// `block` itself, or if it is compressed its cells as a plain block, which `room` then holds.
    #[inline(always)]
    pub(crate) fn plain<'b>(&self, index: BlockIndex, block: Block<'b>, room: &'b mut Vec<u8>) -> Result<Block<'b>> {
        if block.kind() == BlockKind::Compressed { self.expand(index, &block, room) } else { Ok(block) }
    }

    #[inline(never)]
    fn expand<'b>(&self, index: BlockIndex, block: &Block<'_>, room: &'b mut Vec<u8>) -> Result<Block<'b>> {
        room.clear();
        self.cells(index, block)?.expand(room, self.limits().memory)?;
        Storage::Blocks.parse_value(room)
    }
}

fn lost_sums() -> Error {
    error!(Inconsistent, "its values are steps from the block above, which is lost or damaged")
}
