//! The blocks that touch a region, cut into slabs of whole rows of blocks.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::dataset::{Place, Shape};
use crate::matrix::BlockIndex;

/// Rows of blocks are gathered into slabs of about this many bytes.
const SLAB_BYTES: u64 = 2 << 20;
/// What a compressed block is taken to expand to at most, for the size of a slab.
const MOST_EXPANSION: u64 = 1000;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "EntryFigures", into = "EntryFigures")]
pub(super) struct Entry {
    pub(super) index: BlockIndex,
    pub(super) offset: u64,
    pub(super) part: u32,
    /// About the bytes that the block takes: stored if it is still compressed, else in memory.
    pub(super) bytes: u32,
}

/// There may be millions of entries, so they travel without their fields' names.
type EntryFigures = (u64, u64, u64, u32, u32);

impl From<EntryFigures> for Entry {
    fn from((row, col, offset, part, bytes): EntryFigures) -> Self {
        Self { index: BlockIndex::new(row, col), offset, part, bytes }
    }
}

impl From<Entry> for EntryFigures {
    fn from(Entry { index, offset, part, bytes }: Entry) -> Self {
        (index.row, index.col, offset, part, bytes)
    }
}

/// Some rows of the matrix, and which of the entries lie in them.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Band {
    pub(super) entries: Range<usize>,
    pub(super) rows: Range<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(crate) shape: Shape,
    pub(crate) rows: Range<u64>,
    pub(crate) cols: Range<u64>,
    /// By index.
    pub(super) entries: Vec<Entry>,
    pub(super) slabs: Vec<Band>,
    is_compressed: bool,
    last_slab_bytes: u64,
}

impl Route {
    /// Keeps those of the entries that touch `rows` and `cols`.
    pub(super) fn new(
        shape: Shape,
        (rows, cols): (Range<u64>, Range<u64>),
        lists: Vec<Vec<Entry>>,
        is_compressed: bool,
    ) -> crate::Result<Self> {
        let overlap = |index: u64, side: u64, range: &Range<u64>| {
            !range.is_empty() && (range.start / side + 1..=(range.end - 1) / side + 1).contains(&index)
        };
        let mut entries = Vec::new();
        for mut list in lists {
            list.retain(|Entry { index, .. }| {
                overlap(index.row, shape.block_rows, &rows) && overlap(index.col, shape.block_cols, &cols)
            });
            if list.len() > entries.len() {
                std::mem::swap(&mut list, &mut entries);
            }
            entries.try_reserve_exact(list.len())?;
            entries.extend(list);
        }
        entries.sort_unstable_by_key(|entry| entry.index);
        let whole = Band { entries: 0..entries.len(), rows: rows.clone() };
        let mut route =
            Self { shape, rows, cols, entries: Vec::new(), slabs: Vec::new(), is_compressed, last_slab_bytes: 0 };
        for band in bands_of(whole, &entries, shape) {
            route.note_band(&entries[band.entries], band.rows);
        }
        Ok(Self { entries, ..route })
    }

    /// Puts the next `entries` in the last slab, or in a new one.
    fn note_band(&mut self, entries: &[Entry], rows: Range<u64>) {
        let first = self.slabs.last().map_or(0, |last| last.entries.end);
        match self.slabs.last_mut().filter(|last| last.rows.end == rows.start && self.last_slab_bytes < SLAB_BYTES) {
            Some(last) => (last.entries.end, last.rows.end) = (first + entries.len(), rows.end),
            None => {
                self.slabs.push(Band { entries: first..first + entries.len(), rows });
                self.last_slab_bytes = 0;
            }
        }
        let dense_bytes = self.shape.block_rows.saturating_mul(self.shape.block_cols).saturating_mul(8);
        let expansion = if self.is_compressed { MOST_EXPANSION } else { 1 };
        let weight = |entry: &Entry| (u64::from(entry.bytes) * expansion).min(dense_bytes).max(entry.bytes.into()) + 32;
        self.last_slab_bytes += entries.iter().map(weight).sum::<u64>();
    }

    pub(crate) fn height(&self) -> u64 {
        self.row_ranges().map(|rows| rows.end - rows.start).sum()
    }

    pub(crate) fn width(&self) -> u64 {
        self.cols.end - self.cols.start
    }

    pub(crate) fn row_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        let unbroken = self.slabs.chunk_by(|upper, lower| upper.rows.end == lower.rows.start);
        unbroken.map(|slabs| slabs[0].rows.start..slabs[slabs.len() - 1].rows.end)
    }

    /// Each row of blocks, with the place of its first block.
    pub(crate) fn bands(&self) -> impl Iterator<Item = (Option<Place>, Band)> {
        let place = |entry: &Entry| Place { part: entry.part as usize, offset: entry.offset };
        let bands = self.slabs.iter().flat_map(|slab| bands_of(slab.clone(), &self.entries, self.shape));
        bands.map(move |band| (self.entries[band.entries.clone()].first().map(place), band))
    }

    pub(crate) fn without_rows(&self) -> Self {
        Self { rows: self.rows.clone(), cols: self.cols.clone(), entries: Vec::new(), slabs: Vec::new(), ..*self }
    }

    /// Adds a band of `other` below the rows so far.
    pub(crate) fn add_band(&mut self, other: &Route, band: Band) {
        self.note_band(&other.entries[band.entries.clone()], band.rows);
        self.entries.extend(&other.entries[band.entries]);
    }

    /// Whether a route that came from elsewhere points only at what there is.
    pub(crate) fn is_sound(&self, parts: usize) -> bool {
        let has_place =
            |slab: &Band| self.entries.get(slab.entries.clone()).is_some() && slab.rows.start >= self.rows.start;
        self.slabs.iter().all(has_place) && self.entries.iter().all(|entry| (entry.part as usize) < parts)
    }
}

/// Cuts `whole` at the top of each row of blocks. Rows that have no block go with those above them.
fn bands_of(whole: Band, entries: &[Entry], shape: Shape) -> impl Iterator<Item = Band> {
    let mut rest = Some(whole);
    std::iter::from_fn(move || {
        let Band { entries: left, rows } = rest.take()?;
        let own = &entries[left.clone()];
        let count = own.iter().take_while(|entry| entry.index.row == own[0].index.row).count();
        let bottom = own.get(count).map_or(rows.end, |next| shape.corner(next.index).0);
        rest = (count < own.len()).then(|| Band { entries: left.start + count..left.end, rows: bottom..rows.end });
        Some(Band { entries: left.start..left.start + count, rows: rows.start..bottom })
    })
}
