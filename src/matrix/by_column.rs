//! Puts a sparse block's entries, which come by row, in order by column.

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::buffer::Buffer;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    pub(super) row: u32,
    pub(super) col: u32,
    pub(super) value: f64,
}

impl Entry {
    #[inline(always)]
    fn order(&self) -> u64 {
        u64::from(self.col) << 32 | u64::from(self.row)
    }
}

/// Moves all other entries to the front, and returns their number.
#[cold]
pub(super) fn drop_positive_zeros(entries: &mut [Entry]) -> usize {
    let mut kept = 0;
    for at in 0..entries.len() {
        entries[kept] = entries[at];
        kept += usize::from(entries[at].value.to_bits() != 0);
    }
    kept
}

/// The places and values of the first `count` of `four` entries in order, then filler. It has no branch.
#[inline(always)]
pub(super) fn sort_four(four: &[Entry; 4], count: usize, rows: usize) -> ([u64; 4], [f64; 4]) {
    // A place has at most 62 bits, which leaves two for the entry's number.
    let key = |at: usize| {
        let place = u64::from(four[at].col) * rows as u64 + u64::from(four[at].row);
        std::hint::select_unpredictable(at < count, place << 2 | at as u64, u64::MAX)
    };
    let mut keys = [key(0), key(1), key(2), key(3)];
    for (low, high) in [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)] {
        (keys[low], keys[high]) = (keys[low].min(keys[high]), keys[low].max(keys[high]));
    }
    let [a, b, c, d] = keys;
    let value = |key: u64| four[key as usize % 4].value;
    ([a >> 2, b >> 2, c >> 2, d >> 2], [value(a), value(b), value(c), value(d)])
}

/// Room for the entries in order. A place is column × rows + row.
pub(super) struct Sorted<'s> {
    rows: u64,
    places: &'s mut [u64],
    values: &'s mut [f64],
}

impl<'s> Sorted<'s> {
    /// Appends room for `count` entries of a block of `rows` rows.
    #[inline(always)]
    pub(super) fn at_end(places: &'s mut Buffer, values: &'s mut Buffer, rows: usize, count: usize) -> Result<Self> {
        Ok(Self { rows: rows as u64, places: places.append_room(count)?, values: values.append_room(count)? })
    }

    #[inline(always)]
    fn put(&mut self, at: usize, entry: &Entry) {
        self.places[at] = u64::from(entry.col) * self.rows + u64::from(entry.row);
        self.values[at] = entry.value;
    }

    /// For a handful of entries, since it has no branch that depends on their order.
    #[inline(always)]
    pub(super) fn fill_by_rank(&mut self, entries: &[Entry]) {
        for entry in entries {
            self.put(entries.iter().filter(|other| other.order() < entry.order()).count(), entry);
        }
    }

    /// For far more columns than entries. Returns how many columns have any.
    pub(super) fn fill_by_sorting(&mut self, entries: &mut [Entry]) -> usize {
        entries.sort_unstable_by_key(Entry::order);
        entries.iter().enumerate().for_each(|(at, entry)| self.put(at, entry));
        entries.chunk_by(|a, b| a.col == b.col).count()
    }

    /// `starts` is scratch, with a slot for each column. Returns how many columns have entries.
    #[inline(never)]
    pub(super) fn fill_by_counting(mut self, entries: &[Entry], starts: &mut [u32]) -> usize {
        starts.fill(0);
        entries.iter().for_each(|entry| starts[entry.col as usize] += 1);
        let (mut total, mut occupied) = (0, 0);
        for start in starts.iter_mut() {
            occupied += usize::from(*start > 0);
            (*start, total) = (total, total + *start);
        }
        for entry in entries {
            let start = &mut starts[entry.col as usize];
            *start += 1;
            self.put(*start as usize - 1, entry);
        }
        occupied
    }
}
