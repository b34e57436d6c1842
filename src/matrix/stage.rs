//! Deserializes blocks into native values, column by column, a cacheful at a time.

use std::ops::Range;

use super::by_column::{Entry, Sorted, drop_positive_zeros, sort_four};
use super::transpose::transpose_strip;
use super::{Block, BlockIndex, Nonzeros};
use crate::Result;
use crate::buffer::Buffer;
use crate::lookahead::Lookahead;

/// The values staged before they are handed on, which should stay in the second-level cache.
const STAGE_VALUES: usize = 32 << 10;
/// A dense block of fewer rows is staged in one piece, since it will be one chunk.
pub(crate) const LEAST_STRIP_ROWS: usize = 4;
const STAGE_PIECES: usize = 1024;
/// Up to this many entries are put in order by counting those before each.
const FEW_ENTRIES: usize = 8;

/// Native values of one block: all of a sparse one, or a strip of a dense one.
pub(crate) struct Piece<'s> {
    pub(crate) index: BlockIndex,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) values: Values<'s>,
}

pub(crate) enum Values<'s> {
    /// Whole columns, one after another.
    Columns { cols: Range<usize>, values: &'s [f64] },
    /// The cells that are not +0.0, by ascending place, which is column × rows + row.
    Entries { places: &'s [u64], values: &'s [f64], occupied_cols: usize },
}

struct Staged {
    index: BlockIndex,
    rows: u32,
    cols: u32,
    /// The columns of a strip, or `None` for entries.
    strip: Option<Range<u32>>,
    occupied_cols: u32,
    count: usize,
}

#[derive(Default)]
pub(crate) struct Stage {
    pieces: Vec<Staged>,
    values: Buffer,
    places: Buffer,
    entries: Buffer,
    column_starts: Buffer,
    pub(crate) nonzeros: Nonzeros,
    /// The bytes that will probably be staged next.
    pub(crate) next: Lookahead,
}

impl Stage {
    /// Deserializes `block`, and calls `drain` whenever the stage is full.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        index: BlockIndex,
        block: &Block<'_>,
        mut drain: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (rows, cols) = (block.rows() as usize, block.cols() as usize);
        if let Some(four) = block.four_entries() {
            let count = block.entry_count();
            let (places, values) = sort_four(&four, count, rows);
            self.places.push_first(places, count)?;
            self.values.push_first(values, count)?;
            self.nonzeros.count += count as u64;
            self.note_entries(index, (rows, cols), count, count);
        } else if block.entry_count() > 0 {
            self.stage_block_entries(index, block)?;
        } else if !block.has_rows() || rows == 0 {
            return block.validate();
        } else {
            let strip_cols = if rows < LEAST_STRIP_ROWS { cols.max(1) } else { (STAGE_VALUES / rows / 8 * 8).max(4) };
            for first in (0..cols).step_by(strip_cols) {
                if first > 0 {
                    drain(self)?;
                }
                self.stage_strip(index, block, first..cols.min(first + strip_cols))?;
            }
        }
        if self.is_full() { drain(self) } else { Ok(()) }
    }

    /// Stages a block of `rows` × `cols` from the row, column and value of cells that are not +0.0.
    pub(crate) fn add_cells(
        &mut self,
        index: BlockIndex,
        (rows, cols): (usize, usize),
        cells: impl ExactSizeIterator<Item = (u32, u32, f64)>,
    ) -> Result<()> {
        self.entries.clear();
        for (slot, (row, col, value)) in self.entries.append_room(cells.len())?.iter_mut().zip(cells) {
            *slot = Entry { row, col, value };
        }
        self.stage_entries(index, rows, cols)
    }

    #[inline(always)]
    fn note_entries(&mut self, index: BlockIndex, (rows, cols): (usize, usize), count: usize, occupied_cols: usize) {
        let (rows, cols, occupied_cols) = (rows as u32, cols as u32, occupied_cols as u32);
        self.pieces.push(Staged { index, rows, cols, strip: None, occupied_cols, count });
    }

    #[inline(never)]
    fn stage_block_entries(&mut self, index: BlockIndex, block: &Block<'_>) -> Result<()> {
        let (rows, cols, count) = (block.rows() as usize, block.cols() as usize, block.entry_count());
        self.entries.clear();
        let entries: &mut [Entry] = self.entries.append_room(count)?;
        let (mut slots, mut zeros) = (entries.iter_mut(), 0);
        block.try_entries(
            #[inline(always)]
            |row, col, value| {
                if let Some(slot) = slots.next() {
                    *slot = Entry { row, col, value };
                }
                zeros += u64::from(value.to_bits() << 1 == 0);
            },
        )?;
        if zeros > 0 {
            let kept = drop_positive_zeros(entries);
            self.entries.truncate(kept * size_of::<Entry>());
        }
        self.nonzeros.add(Nonzeros { count: count as u64 - zeros, listed_zeros: zeros });
        self.stage_entries(index, rows, cols)
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.values.len() >= 8 * STAGE_VALUES || self.pieces.len() >= STAGE_PIECES
    }

    fn stage_strip(&mut self, index: BlockIndex, block: &Block<'_>, strip: Range<usize>) -> Result<()> {
        let (rows, cols) = (block.rows() as u32, block.cols() as u32);
        let count = rows as usize * strip.len();
        let values = self.values.append_room(count)?;
        self.nonzeros.count += transpose_strip(block, strip.clone(), values);
        self.next = after_strip(block, &strip, self.values.len());
        self.pieces.push(Staged {
            index,
            rows,
            cols,
            strip: Some(strip.start as u32..strip.end as u32),
            occupied_cols: 0,
            count,
        });
        Ok(())
    }

    /// Turns the entries, which are in order within each column, into a piece ordered by column.
    #[inline(always)]
    fn stage_entries(&mut self, index: BlockIndex, rows: usize, cols: usize) -> Result<()> {
        let entries: &mut [Entry] = self.entries.items_mut();
        let count = entries.len();
        if count == 0 {
            return Ok(());
        }
        let mut out = Sorted::at_end(&mut self.places, &mut self.values, rows, count)?;
        let occupied_cols = if count <= FEW_ENTRIES {
            out.fill_by_rank(entries);
            // So few make one chunk however they spread.
            count
        } else if cols > 16 * count {
            out.fill_by_sorting(entries)
        } else {
            self.column_starts.clear();
            out.fill_by_counting(entries, self.column_starts.append_room(cols)?)
        };
        self.note_entries(index, (rows, cols), count, occupied_cols);
        Ok(())
    }

    pub(crate) fn held(&self) -> usize {
        [&self.values, &self.places, &self.entries, &self.column_starts].map(Buffer::capacity).iter().sum()
    }

    /// The bytes of the native values.
    pub(crate) fn bytes(&self) -> u64 {
        self.values.len() as u64
    }

    /// What was staged since the last [`clear`](Self::clear), in order.
    #[inline]
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let (mut all_values, mut all_places): (&[f64], &[u64]) = (self.values.items(), self.places.items());
        self.pieces.iter().map(
            #[inline(always)]
            move |staged| {
                let values = all_values.split_off(..staged.count).expect("each piece's values were staged");
                let values = match &staged.strip {
                    Some(strip) => Values::Columns { cols: strip.start as usize..strip.end as usize, values },
                    None => {
                        let places = all_places.split_off(..staged.count).expect("each entry's place was staged");
                        Values::Entries { places, values, occupied_cols: staged.occupied_cols as usize }
                    }
                };
                Piece { index: staged.index, rows: staged.rows as usize, cols: staged.cols as usize, values }
            },
        )
    }

    pub(crate) fn clear(&mut self) {
        self.pieces.clear();
        self.values.clear();
        self.places.clear();
        self.next = Lookahead::default();
    }
}

/// Where the next strip lies. The next block is taken to follow this one, and to have its shape.
fn after_strip(block: &Block<'_>, strip: &Range<usize>, staged_bytes: usize) -> Lookahead {
    let Some(values) = block.dense_values() else { return Lookahead::default() };
    let (rows, cols, end) = (block.rows() as usize, block.cols() as usize, values.as_ptr_range().end.cast());
    if strip.len() == cols {
        Lookahead::contiguous(end, staged_bytes)
    } else if strip.end == cols {
        Lookahead::strided(end, 8 * strip.len(), 8 * cols, rows)
    } else {
        Lookahead::strided(values[strip.end..].as_ptr().cast(), 8 * strip.len().min(cols - strip.end), 8 * cols, rows)
    }
}
