//! Gives compressed blocks what lies outside them: the `.dict` folder, and the sums of the blocks above.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::base::budget;
use crate::base::error::{Error, InFile, Result, error};
use crate::base::limits::Limits;
use crate::hadoop::sequence::Record;
use crate::read::dataset::Dataset;
use crate::read::options::ReadOptions;
use crate::read::parts::Parts;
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
    /// Gives `take` the records of each part of `path`, up to that part's first fault.
    fn read(path: &Path, options: &ReadOptions, mut take: impl FnMut(&mut T, &Record<'_>) -> Result<()>) -> Self {
        let mut own = Self::default();
        let mut read = |own: &mut Self| {
            let dataset = Dataset::of(Parts::find(&[path], options)?)?;
            for part in 0..dataset.parts.files.len() {
                let outcome = Scan::new(&dataset)?.on_this_thread(part..part + 1, |record| {
                    take(&mut own.found, &record).map(|()| true).map_err(|error| record.blame(error))
                });
                own.fault = own.fault.take().or(outcome.err());
            }
            // What was taken from a mapped file that has been cut may hold zeros for its bytes.
            dataset.parts.conclude(Ok(())).inspect_err(|_| own.found = T::default())
        };
        own.fault = read(&mut own).err().or(own.fault.take());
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
        Self::new(dataset.dictionary_paths(), dataset.options().for_side_file())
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
            let add = |shared: &mut SharedDictionaries, record: &Record<'_>| {
                SharedDictionaries::require_classes(&record.origin().header).and_then(|()| shared.add(record))
            };
            (path.clone(), Partial::read(path, &self.options, add))
        })
    }

    /// Adds up every block column from the top, in the whole matrix beside the `.dict`. It holds the stored blocks
    /// meanwhile, since they may lie in any order.
    fn find_carries(&self) -> Partial<HashMap<BlockIndex, Carries>> {
        let (data, mut held) = (self.dictionaries().0.with_extension(""), 0);
        let keep = |blocks: &mut BTreeMap<BlockIndex, Option<Vec<u8>>>, record: &Record<'_>| {
            held += record.value().len() + 64;
            budget::require(held, self.limits().memory).in_file(&data)?;
            let copy = blocks.entry(BlockIndex::parse(record.key())?).or_insert_with(|| Some(record.value().to_vec()));
            copy.take_if(|copy| copy != record.value());
            Ok(())
        };
        let (Partial { found: blocks, fault }, mut found) = (Partial::read(&data, &self.options, keep), HashMap::new());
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

    /// Adds a block of the kind `Compressed` to `columns`.
    pub(super) fn add_to(
        &self,
        index: BlockIndex,
        block: &Block<'_>,
        columns: &mut ColumnBuffer,
        drain: Drain<'_>,
    ) -> Result<()> {
        let shared = || self.dictionaries().1.found.column(index.col);
        match SparseColumns::parse(block, shared, self.limits()) {
            Some(sparse) if sparse.add_to(index, columns)? => drain(columns),
            _ => self.cells(index, block)?.add_to(index, columns, drain),
        }
    }

    /// Checks every cell, and counts the non-zeros.
    pub(crate) fn count(&self, index: BlockIndex, block: &Block<'_>) -> Result<Nonzeros> {
        match block.kind() {
            BlockKind::Compressed => {
                let mut columns = ColumnBuffer::default();
                self.add_to(index, block, &mut columns, &mut |columns| {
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
