//! An index of where each block lies, through which rows are read in order however the blocks lie.

use std::borrow::Cow;
use std::ops::{Deref, Range};

use super::route::{Band, Entry};
use super::{Route, Sink, Slab, scan};
use crate::clock::Stopwatch;
use crate::dataset::{Census, Dataset, Place};
use crate::error::{Result, ensure};
use crate::matrix::{BlockIndex, BlockKind, Nonzeros};
use crate::parallel::{self, Turn};
use crate::progress::Meter;
use crate::sequence::{Mode, Run};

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

    fn skips_long_values(&self) -> bool {
        self.stated
    }

    fn take(&mut self, part: usize, run: Run<'_>, _: &mut Stopwatch) -> Result<()> {
        let is_packed = run.origin.header.mode() == Mode::Record && self.stated;
        let keys_only = is_packed || run.skipped > 0;
        self.compressed |= is_packed;
        self.entries.try_reserve(run.len())?;
        for record in run.records() {
            let (offset, mut bytes) = (record.offset(), record.len() + run.skipped);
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

/// A route through the blocks of a dataset.
pub(crate) struct BlockMap<'d, 'a> {
    pub(super) dataset: &'d Dataset<'a>,
    route: Cow<'d, Route>,
}

impl Deref for BlockMap<'_, '_> {
    type Target = Route;

    fn deref(&self) -> &Route {
        &self.route
    }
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

        Ok(Self { dataset, route: Cow::Owned(Route::new(shape, (rows, cols), lists, compressed)?) })
    }

    pub(crate) fn along(dataset: &'d Dataset<'a>, route: &'d Route) -> Self {
        Self { dataset, route: Cow::Borrowed(route) }
    }

    pub(crate) fn into_route(self) -> Route {
        self.route.into_owned()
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
        let budget = self.dataset.budget();
        budget.claim(&mut 0, size_of_val(&self.entries[..]))?;
        parallel::in_order(threads, self.slabs.len(), target, |(slab, scratch): &mut (Slab<'a>, S), task, turn| {
            let Band { entries, rows } = self.slabs[task].clone();
            let entries = &self.entries[entries];
            let nonzeros = slab.load(self, entries, rows, &budget)?;
            parallel::lock(&total).add(nonzeros);
            work(scratch, slab, turn)?;
            meter.advance(bytes(entries))
        })?;
        let total = *parallel::lock(&total);
        if (self.height(), self.width()) == (self.shape.rows, self.shape.cols) {
            self.dataset.check_count(total)?;
        }
        Ok(total.count)
    }
}
