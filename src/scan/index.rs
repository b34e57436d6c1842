//! An index of where each block lies, through which rows are read in order however the blocks lie.

use std::ops::Range;

use super::{Sink, Slab, scan};
use crate::budget::Budget;
use crate::clock::Stopwatch;
use crate::dataset::{Census, Dataset, Place, Shape};
use crate::error::{Result, ensure};
use crate::matrix::{BlockIndex, BlockKind, Nonzeros};
use crate::parallel::{self, Turn};
use crate::progress::Meter;
use crate::sequence::{Mode, Run};

/// Rows of blocks are gathered into slabs of about this many bytes.
const SLAB_BYTES: u64 = 2 << 20;
/// What a compressed block is taken to expand to at most, for the size of a slab.
const MOST_EXPANSION: u64 = 1000;

/// A window of rows and columns, counted from 0. An open end is the matrix's own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    pub(crate) rows: (u64, Option<u64>),
    pub(crate) cols: (u64, Option<u64>),
    /// Cuts the rows short, without an error if there are fewer.
    pub(crate) most_rows: Option<u64>,
}

fn resolve((start, end): (u64, Option<u64>), len: u64, noun: &str) -> Result<Range<u64>> {
    let end = end.unwrap_or(len.max(start));
    ensure!(start <= end && end <= len, InvalidArgument, "{noun} {start}:{end} are not among the matrix's {len}");
    Ok(start..end)
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) index: BlockIndex,
    pub(super) offset: u64,
    pub(super) part: u32,
    /// About the bytes that the block takes: stored if it is still compressed, else in memory.
    pub(super) bytes: u32,
}

struct Indexer {
    census: Census,
    /// Whether the `.mtd` settles the shape, so that values need no look.
    stated: bool,
    entries: Vec<Entry>,
    compressed: bool,
}

impl Sink for Indexer {
    fn held(&self) -> usize {
        self.census.keys.held() + size_of_val(&self.entries[..])
    }

    fn unpacks(&self, mode: Mode) -> bool {
        mode == Mode::Block || !self.stated
    }

    fn take(&mut self, part: usize, run: Run<'_>, _: &mut Stopwatch) -> Result<()> {
        let keys_only = run.origin.header.mode() == Mode::Record && self.stated;
        self.compressed |= keys_only;
        self.entries.try_reserve(run.len())?;
        for record in run.records() {
            let (offset, mut bytes) = (record.offset(), record.len());
            let index = if keys_only {
                let index = BlockIndex::parse(record.key()).map_err(|error| record.blame(error))?;
                self.census.grid.admit_index(index).map_err(|error| record.blame(error.about(index)))?;
                self.census.keys.add(index, Place { part, offset })?;
                index
            } else {
                let (index, block) = self.census.admit(part, &record)?;
                match block.kind() {
                    BlockKind::Empty => continue,
                    BlockKind::Deduplicated => bytes = 8 * block.rows() * block.cols(),
                    _ => {}
                }
                index
            };
            self.entries.push(Entry { index, offset, part: part as u32, bytes: bytes as u32 });
        }
        Ok(())
    }
}

/// The blocks that touch a region, cut into slabs of whole rows of blocks.
pub(crate) struct BlockMap<'d, 'a> {
    pub(super) dataset: &'d Dataset<'a>,
    pub(crate) shape: Shape,
    pub(crate) rows: Range<u64>,
    pub(crate) cols: Range<u64>,
    entries: Vec<Entry>,
    /// The first entry and the first row of each slab, and then the ends of both.
    cuts: Vec<(usize, u64)>,
}

impl<'d, 'a> BlockMap<'d, 'a> {
    pub(crate) fn new(dataset: &'d Dataset<'a>, region: &Region) -> Result<Self> {
        let stated = dataset.census()?.grid.stated().is_some();
        dataset.make_seekable()?;
        let (indexers, _) = scan(dataset, false, |_| {
            Ok(Indexer { census: dataset.census()?, stated, entries: Vec::new(), compressed: false })
        })?;
        let compressed = indexers.iter().any(|indexer| indexer.compressed);
        let (censuses, lists): (Vec<_>, Vec<_>) =
            indexers.into_iter().map(|indexer| (indexer.census, indexer.entries)).unzip();
        let (shape, _) = dataset.settle(censuses)?;
        let window = resolve(region.rows, shape.rows, "rows")
            .and_then(|rows| Ok((rows, resolve(region.cols, shape.cols, "columns")?)));
        let (mut rows, cols) = window.map_err(|error| dataset.blame(error, None))?;
        rows.end = rows.end.min(rows.start.saturating_add(region.most_rows.unwrap_or(u64::MAX)));

        let mut map = Self { dataset, shape, cuts: vec![(0, rows.start)], rows, cols, entries: Vec::new() };
        for mut list in lists {
            list.retain(|entry| map.touches(entry.index, &map.rows));
            if list.len() > map.entries.len() {
                std::mem::swap(&mut list, &mut map.entries);
            }
            map.entries.try_reserve_exact(list.len())?;
            map.entries.extend(list);
        }
        map.entries.sort_unstable_by_key(|entry| entry.index);
        map.cut_slabs(if compressed { MOST_EXPANSION } else { 1 });
        Ok(map)
    }

    fn cut_slabs(&mut self, expansion: u64) {
        let dense_bytes = self.shape.block_rows.saturating_mul(self.shape.block_cols).saturating_mul(8);
        let weight = |entry: &Entry| (u64::from(entry.bytes) * expansion).min(dense_bytes).max(entry.bytes.into()) + 32;
        let (mut first, mut bytes) = (0, 0);
        for band in self.entries.chunk_by(|a, b| a.index.row == b.index.row) {
            if bytes >= SLAB_BYTES {
                self.cuts.push((first, self.shape.corner(band[0].index).0));
                bytes = 0;
            }
            first += band.len();
            bytes += band.iter().map(weight).sum::<u64>();
        }
        self.cuts.push((first, self.rows.end));
    }

    /// Whether a block has cells in `rows` and in the region's columns.
    pub(super) fn touches(&self, index: BlockIndex, rows: &Range<u64>) -> bool {
        let overlap = |index: u64, side: u64, range: &Range<u64>| {
            !range.is_empty() && (range.start / side + 1..=(range.end - 1) / side + 1).contains(&index)
        };
        overlap(index.row, self.shape.block_rows, rows) && overlap(index.col, self.shape.block_cols, &self.cols)
    }

    pub(crate) fn height(&self) -> u64 {
        self.rows.end - self.rows.start
    }

    pub(crate) fn width(&self) -> u64 {
        self.cols.end - self.cols.start
    }

    /// Reads every block for it, since a `.mtd` may be wrong and says nothing of a window.
    pub(crate) fn count_nonzeros(&self) -> Result<u64> {
        self.for_each_slab(&mut (), |(): &mut (), _, _| Ok(()))
    }

    /// Loads the slabs in parallel, and gives each its turn at `target`, in order. If they cover
    /// the whole matrix, their non-zeros are checked against the `.mtd`. Returns that count.
    pub(crate) fn for_each_slab<T: Send, S: Default>(
        &self,
        target: &mut T,
        work: impl Fn(&mut S, &Slab<'a>, &Turn<'_, '_, T>) -> Result<()> + Sync,
    ) -> Result<u64> {
        let threads = parallel::thread_count(self.dataset.options.threads);
        let total = std::sync::Mutex::new(Nonzeros::default());
        let bytes = |entries: &[Entry]| entries.iter().map(|entry| u64::from(entry.bytes)).sum();
        let meter = Meter::new(self.dataset.options.progress.as_ref(), Some(bytes(&self.entries)));
        let budget = Budget::new(self.dataset.options.reader.limits.memory);
        budget.claim(&mut 0, size_of_val(&self.entries[..]))?;
        parallel::in_order(threads, self.cuts.len() - 1, target, |(slab, scratch): &mut (Slab<'a>, S), task, turn| {
            let ((first, top), (end, bottom)) = (self.cuts[task], self.cuts[task + 1]);
            let nonzeros = slab.load(self, &self.entries[first..end], top..bottom, &budget)?;
            parallel::lock(&total).add(nonzeros);
            work(scratch, slab, turn)?;
            meter.advance(bytes(&self.entries[first..end]))
        })?;
        let total = *parallel::lock(&total);
        if (self.height(), self.width()) == (self.shape.rows, self.shape.cols) {
            self.dataset.check_count(total)?;
        }
        Ok(total.count)
    }
}
