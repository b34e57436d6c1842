//! Some whole rows of a matrix in memory, which come out in row order.

use std::ops::Range;

use super::BlockMap;
use super::route::Entry;
use crate::Result;
use crate::budget::Budget;
use crate::buffer::Buffer;
use crate::dataset::{Census, PartFramer, Place};
use crate::error::ensure;
use crate::matrix::{BlockIndex, Nonzeros};
use crate::sequence::{Batch, Record, Unpacker};

/// Records this close together are read in one sweep.
const NEAR_BYTES: u64 = 64;

/// Part of a dense block, row by row. Places count from the region's corner.
struct Patch {
    rows: Range<u64>,
    col: u64,
    width: usize,
    first_value: usize,
}

/// What comes next in a slab's rows.
pub(crate) enum Segment<'s> {
    Zeros(u64),
    Values(&'s [f64]),
    RowEnd,
}

#[derive(Default)]
struct Cells {
    patches: Vec<Patch>,
    values: Buffer,
    /// The row, column and value of the entries of sparse blocks.
    entries: Vec<(u64, u64, f64)>,
}

#[derive(Default)]
pub(crate) struct Slab<'a> {
    /// The rows held, counted from the region's first.
    pub(crate) rows: Range<u64>,
    width: u64,
    cells: Cells,
    open_part: Option<(u32, PartFramer<'a>)>,
    unpacker: Option<Unpacker>,
    batch: Batch<'a>,
    by_offset: Vec<Entry>,
    /// Its share of the budget.
    claimed: usize,
}

impl<'a> Slab<'a> {
    /// Reads the blocks of `entries`, which cover `rows` of the matrix.
    pub(super) fn load(
        &mut self,
        map: &BlockMap<'_, 'a>,
        entries: &[Entry],
        rows: Range<u64>,
        budget: &Budget,
    ) -> Result<Nonzeros> {
        (self.rows, self.width) = (rows.start - map.rows.start..rows.end - map.rows.start, map.width());
        self.cells.patches.clear();
        self.cells.values.clear();
        self.cells.entries.clear();
        self.by_offset.clear();
        self.by_offset.extend(entries);
        self.by_offset.sort_unstable_by_key(|entry| (entry.part, entry.offset));

        let unpacker = self.unpacker.get_or_insert_with(|| Unpacker::new(map.dataset.options.reader.limits));
        let (mut census, mut met) = (map.dataset.census()?, 0);
        for sweep in
            self.by_offset.chunk_by(|a, b| a.part == b.part && b.offset <= a.offset + u64::from(a.bytes) + NEAR_BYTES)
        {
            let part = sweep[0].part;
            let framer = match &mut self.open_part {
                Some((open, framer)) if *open == part => framer,
                slot => &mut slot.insert((part, map.dataset.open_part(part as usize)?)).1,
            };
            framer.seek(sweep[0].offset..sweep[sweep.len() - 1].offset + 1);
            while framer.next_batch(&mut self.batch)? {
                unpacker.restart();
                while unpacker.has_more(&self.batch) {
                    unpacker.advance(&self.batch)?;
                    for record in unpacker.run(&self.batch).records() {
                        let index = BlockIndex::parse(record.key()).map_err(|error| record.blame(error))?;
                        if entries.binary_search_by_key(&index, |entry| entry.index).is_ok() {
                            self.cells.add(map, &mut census, part as usize, &record)?;
                            let held = self.cells.held() + unpacker.held();
                            budget.claim(&mut self.claimed, held).map_err(|error| record.blame(error))?;
                            met += 1;
                        }
                    }
                }
            }
        }
        ensure!(met == entries.len(), Inconsistent, "{} changed while it was being read", map.dataset.name().display());
        self.cells.patches.sort_unstable_by_key(|patch| (patch.rows.start, patch.col));
        self.cells.entries.sort_unstable_by_key(|&(row, col, _)| (row, col));
        Ok(census.nonzeros)
    }

    /// Calls `take` with the row, first column and values of each stored stretch, in order.
    pub(crate) fn for_each_stretch(&self, mut take: impl FnMut(u64, u64, &[f64]) -> Result<()>) -> Result<()> {
        let values: &[f64] = self.cells.values.items();
        let mut entries = self.cells.entries.iter().peekable();
        for band in self.cells.patches.chunk_by(|a, b| a.rows == b.rows) {
            for (down, row) in band[0].rows.clone().enumerate() {
                for patch in band {
                    while let Some((row, col, value)) = entries.next_if(|entry| (entry.0, entry.1) < (row, patch.col)) {
                        take(*row, *col, std::slice::from_ref(value))?;
                    }
                    take(row, patch.col, &values[patch.first_value + down * patch.width..][..patch.width])?;
                }
            }
        }
        entries.try_for_each(|(row, col, value)| take(*row, *col, std::slice::from_ref(value)))
    }

    /// Calls `take` with the row, column and value of each cell that differs from zero, in order.
    pub(crate) fn for_each_nonzero(&self, mut take: impl FnMut(u64, u64, f64) -> Result<()>) -> Result<()> {
        self.for_each_stretch(|row, col, values| {
            (col..).zip(values).filter(|(_, value)| **value != 0.0).try_for_each(|(col, &value)| take(row, col, value))
        })
    }

    /// Calls `take` for every cell and the end of every row, in order.
    pub(crate) fn for_each_segment(&self, mut take: impl FnMut(Segment<'_>) -> Result<()>) -> Result<()> {
        let (mut at_row, mut at_col) = (self.rows.start, 0);
        let mut reach = |row: u64, col: u64, values: &[f64]| {
            while at_row < row {
                if at_col < self.width {
                    take(Segment::Zeros(self.width - at_col))?;
                }
                take(Segment::RowEnd)?;
                (at_row, at_col) = (at_row + 1, 0);
            }
            if at_col < col {
                take(Segment::Zeros(col - at_col))?;
            }
            at_col = col + values.len() as u64;
            if values.is_empty() { Ok(()) } else { take(Segment::Values(values)) }
        };
        self.for_each_stretch(&mut reach)?;
        reach(self.rows.end, 0, &[])
    }
}

impl Cells {
    fn held(&self) -> usize {
        size_of_val(&self.patches[..]) + self.values.len() + size_of_val(&self.entries[..])
    }

    /// Keeps the cells of a record's block that lie in the region.
    fn add(&mut self, map: &BlockMap<'_, '_>, census: &mut Census, part: usize, record: &Record<'_>) -> Result<()> {
        let (index, block) = census.storage.parse(record)?;
        let blame = |error: crate::Error| record.blame(error.about(index));
        census.grid.admit(index, &block, Place { part, offset: record.offset() }).map_err(blame)?;
        let (top, left) = map.shape.corner(index);
        let clip = |start: u64, len: u64, region: &Range<u64>| start.max(region.start)..(start + len).min(region.end);
        let (rows, cols) = (clip(top, block.rows(), &map.rows), clip(left, block.cols(), &map.cols));
        if !block.has_rows() {
            self.entries.try_reserve(block.entry_count())?;
            let keep = |row: u32, col: u32, value: f64| {
                let (row, col) = (top + u64::from(row), left + u64::from(col));
                if rows.contains(&row) && cols.contains(&col) {
                    census.nonzeros.add_listed(value);
                    self.entries.push((row - map.rows.start, col - map.cols.start, value));
                }
            };
            return block.try_entries(keep).map_err(blame);
        }
        if rows.is_empty() || cols.is_empty() {
            return Ok(());
        }
        let inside = |range: &Range<u64>, start: u64| (range.start - start) as usize..(range.end - start) as usize;
        let (own_rows, own_cols) = (inside(&rows, top), inside(&cols, left));
        let (width, first_value) = (own_cols.len(), self.values.len() / 8);
        let values = self.values.append_room(own_rows.len() * width)?;
        census.nonzeros.count += block.read_window(own_rows, own_cols, values);
        let rows = rows.start - map.rows.start..rows.end - map.rows.start;
        self.patches.push(Patch { rows, col: cols.start - map.cols.start, width, first_value });
        Ok(())
    }
}
