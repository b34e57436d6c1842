//! Builds a table: each thread encodes its blocks into its own arena, and their indexes are merged at the end.

use std::collections::{BTreeMap, BinaryHeap};

use super::blocks::{ChunkLink, IndexEntry, OFFSET_BITS};
use crate::base::buffer::Buffer;
use crate::base::error::{Result, ensure};
use crate::base::simd::vectorized;
use crate::memory::chunk::{ChunkCounts, ChunkEncoder, ChunkOptions, EqualChunks, PADDING};
use crate::systemds::matrix::{
    BlockIndex, BlockSlice, ColumnBuffer, ColumnCells, EqualEntries, MIN_STRIP_ROWS, SliceValues,
};

/// A sparse block with fewer than 16 entries for each occupied column becomes one chunk, because a link and
/// a header for each column would outweigh the values.
const MIN_COLUMN_ENTRIES: usize = 16;
/// Arenas that total less than 1 MiB are joined, so that a small table's size does not depend on the threads.
const MAX_JOINED_BYTES: usize = 1 << 20;
/// Receiving 200 KiB of values suggests a large table, so the arena reserves 1 MiB instead of
/// growing through the small sizes.
const LARGE_INPUT_BYTES: u64 = 200 << 10;

/// The chunk counts and index entries that one thread made from one part.
#[derive(Default)]
pub(super) struct PartOutput {
    pub(super) counts: ChunkCounts,
    entries: Buffer,
    /// Whether the entries need sorting. It is found out while they are still in the cache.
    is_unsorted: bool,
}

/// The chunks and index entries that one thread has made.
pub(crate) struct TableBuilder {
    number: u64,
    encoder: ChunkEncoder,
    arena: Buffer,
    pub(super) parts: BTreeMap<usize, PartOutput>,
    /// The column and arena offset of each chunk of the block being built.
    open_chunks: Vec<(usize, usize)>,
    rows: Vec<u64>,
    entry_bytes: usize,
    input_bytes: u64,
}

impl TableBuilder {
    pub(crate) fn new(number: usize, options: ChunkOptions) -> Self {
        let (encoder, parts) = (ChunkEncoder::new(options), BTreeMap::new());
        Self {
            number: number as u64,
            encoder,
            arena: Buffer::default(),
            parts,
            open_chunks: Vec::new(),
            rows: Vec::new(),
            entry_bytes: 0,
            input_bytes: 0,
        }
    }

    pub(crate) fn held(&self) -> usize {
        self.arena.len() + self.entry_bytes
    }

    pub(crate) fn add(&mut self, part: usize, columns: &ColumnBuffer) -> Result<()> {
        let mut output = self.parts.remove(&part).unwrap_or_default();
        let before = output.entries.len();
        self.input_bytes += columns.bytes();
        if self.input_bytes >= LARGE_INPUT_BYTES && self.arena.capacity() < MAX_JOINED_BYTES {
            self.arena.spare(MAX_JOINED_BYTES)?;
        }
        self.encoder.look_ahead(columns.lookahead, columns.bytes() as usize / 8);
        // This loop has no vectors, but gains from the bit instructions that CPUs with the newer vector sets have.
        vectorized!(_ => {
            let (equal_blocks, mut added) = (columns.equal_blocks(), 0);
            for slice in columns.slices() {
                self.add_equal_blocks(&equal_blocks[added..slice.equal_before], &mut output)?;
                added = slice.equal_before;
                self.add_slice(&slice, &mut output)?;
            }
            self.add_equal_blocks(&equal_blocks[added..], &mut output)
        })?;
        let from_previous = (before / size_of::<IndexEntry>()).saturating_sub(1);
        output.is_unsorted |=
            !output.entries.items::<IndexEntry>()[from_previous..].is_sorted_by_key(IndexEntry::index);
        self.entry_bytes += output.entries.len() - before;
        self.parts.insert(part, output);
        Ok(())
    }

    #[inline(always)]
    fn add_slice(&mut self, slice: &BlockSlice<'_>, output: &mut PartOutput) -> Result<()> {
        let (rows, allow_whole_block) = (slice.rows, !self.encoder.h2o());
        match &slice.values {
            SliceValues::Entries { positions, values, occupied_cols }
                if allow_whole_block && positions.len() < MIN_COLUMN_ENTRIES * occupied_cols =>
            {
                let at = self.start_whole_block()?;
                output.counts.add(self.encoder.encode_entries(
                    rows * slice.cols,
                    positions,
                    values,
                    &mut self.arena,
                )?);
                self.add_index_entry(slice.index, at, 0, output)
            }
            SliceValues::Entries { positions, values, .. } => {
                self.add_columns(slice.index, rows, positions, values, output)
            }
            SliceValues::Columns { values, .. } if allow_whole_block && rows < MIN_STRIP_ROWS => {
                let at = self.start_whole_block()?;
                let Some(written) = self.encoder.encode(values, &mut self.arena)? else {
                    self.arena.truncate(at);
                    return Ok(());
                };
                output.counts.add(written);
                self.add_index_entry(slice.index, at, 0, output)
            }
            SliceValues::Columns { cols, values } => {
                for (col, column) in cols.clone().zip(values.chunks(rows)) {
                    let at = self.arena.len();
                    if let Some(written) = self.encoder.encode(column, &mut self.arena)? {
                        output.counts.add(written);
                        self.open_chunks.push((col, at));
                    }
                }
                if cols.end == slice.cols { self.close_block(slice.index, output) } else { Ok(()) }
            }
            SliceValues::Column { col, cells } => {
                let (at, Self { encoder, arena, .. }) = (self.arena.len(), &mut *self);
                let written = match *cells {
                    ColumnCells::Doubles(values) => encoder.encode(values, arena),
                    ColumnCells::Units(offsets, scale) => encoder.encode_units(offsets, scale, arena),
                    ColumnCells::Listed(listed, values) => encoder.encode_column(rows, listed, values, arena),
                };
                if let Some(written) = written? {
                    output.counts.add(written);
                    self.open_chunks.push((*col, at));
                }
                Ok(())
            }
            SliceValues::End => {
                self.open_chunks.sort_unstable();
                self.close_block(slice.index, output)
            }
        }
    }

    #[inline(always)]
    fn add_equal_blocks(&mut self, blocks: &[EqualEntries], output: &mut PartOutput) -> Result<()> {
        if self.encoder.h2o() {
            return blocks.iter().try_for_each(|block| {
                let (count, positions) = (usize::from(block.count), block.positions.map(u64::from));
                let values = &[block.value; 4][..count];
                self.add_columns(block.index, block.rows as usize, &positions[..count], values, output)
            });
        }
        if blocks.is_empty() {
            return Ok(());
        }
        let (address, mut at) = (self.number << OFFSET_BITS | self.arena.len() as u64, 0);
        let room = self.arena.spare(blocks.len() * (4 + EqualChunks::ROOM))?;
        let mut entries = output.entries.append_room::<IndexEntry>(blocks.len())?.iter_mut();
        let shared = |block: &EqualEntries| (block.rows * block.cols, block.value.to_bits());
        for run in blocks.chunk_by(|a, b| shared(a) == shared(b)) {
            let (chunks, start) = (EqualChunks::new(shared(&run[0]).0, run[0].value), at);
            for (block, entry) in run.iter().zip(&mut entries) {
                *entry = IndexEntry { row: block.index.row, col: block.index.col, address: address + at as u64 };
                let (links, chunk) = room[at..][..4 + EqualChunks::ROOM].split_at_mut(4);
                links.fill(0);
                at += 4 + chunks.write(block.positions, block.count, chunk);
            }
            output.counts.add_narrow(chunks.encoding, run.len(), at - start - 4 * run.len());
        }
        output.counts.index_bytes += (blocks.len() * (size_of::<IndexEntry>() + 4)) as u64;
        self.arena.advance(at);
        Ok(())
    }

    /// Makes a chunk of each occupied column of a sparse block.
    fn add_columns(
        &mut self,
        index: BlockIndex,
        rows: usize,
        mut positions: &[u64],
        mut values: &[f64],
        output: &mut PartOutput,
    ) -> Result<()> {
        while let Some(&first) = positions.first() {
            let top = first - first % rows as u64;
            self.rows.clear();
            self.rows.extend(positions.iter().map(|position| position - top).take_while(|&row| row < rows as u64));
            let (count, at) = (self.rows.len(), self.arena.len());
            if let Some(written) = self.encoder.encode_column(rows, &self.rows, &values[..count], &mut self.arena)? {
                output.counts.add(written);
                self.open_chunks.push((top as usize / rows, at));
            }
            (positions, values) = (&positions[count..], &values[count..]);
        }
        self.close_block(index, output)
    }

    #[inline(always)]
    fn start_whole_block(&mut self) -> Result<usize> {
        let at = self.arena.len();
        self.arena.push(0_u32).map(|()| at)
    }

    /// Writes the links to the open block's chunks, if it has any.
    fn close_block(&mut self, index: BlockIndex, output: &mut PartOutput) -> Result<()> {
        let Some(first) = self.open_chunks.iter().map(|&(_, start)| start).min() else { return Ok(()) };
        let (at, count) = (self.arena.len(), self.open_chunks.len());
        ensure!(at - first <= u32::MAX as usize, Unsupported, "the chunks of one block come to over 4 GiB");
        self.arena.push(count as u32)?;
        for (slot, (col, start)) in
            self.arena.append_room::<ChunkLink>(count)?.iter_mut().zip(self.open_chunks.drain(..))
        {
            *slot = ChunkLink { col: col as u32, distance: (at - start) as u32 };
        }
        self.add_index_entry(index, at, count, output)
    }

    #[inline(always)]
    fn add_index_entry(&self, index: BlockIndex, at: usize, links: usize, output: &mut PartOutput) -> Result<()> {
        output.counts.index_bytes += (size_of::<IndexEntry>() + 4 + links * size_of::<ChunkLink>()) as u64;
        output.entries.push(IndexEntry {
            row: index.row,
            col: index.col,
            address: self.number << OFFSET_BITS | at as u64,
        })
    }

    /// Sorts the index entries. Each thread does so for its own builder, before [`assemble`].
    pub(crate) fn sort(&mut self) {
        for output in self.parts.values_mut().filter(|output| output.is_unsorted) {
            output.entries.items_mut::<IndexEntry>().sort_unstable_by_key(IndexEntry::index);
        }
    }
}

/// Makes the index and the arenas of a table from sorted builders, which must be in the order of their numbers.
pub(super) fn assemble(builders: Vec<TableBuilder>) -> Result<(Buffer, Box<[Buffer]>)> {
    let (mut arenas, mut lists) = (Vec::new(), Vec::new());
    for builder in builders {
        arenas.push(builder.arena);
        lists.extend(builder.parts.into_values().map(|output| output.entries).filter(|list| !list.is_empty()));
    }
    let mut index = merge(lists)?;
    let total: usize = arenas.iter().map(|arena| arena.len()).sum();
    if total + PADDING < MAX_JOINED_BYTES {
        let (mut joined, mut starts) = (Buffer::default(), Vec::new());
        joined.spare(total + PADDING)?;
        for arena in &arenas {
            starts.push(joined.len());
            joined.extend(arena)?;
        }
        for entry in index.items_mut::<IndexEntry>() {
            let (arena, offset) = entry.arena_and_offset();
            entry.address = (starts[arena] + offset) as u64;
        }
        arenas = vec![joined];
    }
    for arena in &mut arenas {
        if !arena.is_empty() {
            arena.extend(&[0; PADDING])?;
        }
        arena.trim();
    }
    index.trim();
    Ok((index, arenas.into()))
}

/// Merges sorted lists of index entries, back to front, into the list with the least first entry, so that
/// most of that list does not move. The other lists release their memory as they shrink.
fn merge(mut lists: Vec<Buffer>) -> Result<Buffer> {
    const STEP: usize = 128 << 10;
    lists.sort_by_key(|list| std::cmp::Reverse(list.items::<IndexEntry>().first().map(IndexEntry::index)));
    let mut merged = lists.pop().unwrap_or_default();
    let mut unmoved = merged.items::<IndexEntry>().len();
    merged.append_room::<IndexEntry>(lists.iter().map(|list| list.items::<IndexEntry>().len()).sum())?;
    let all: &mut [IndexEntry] = merged.items_mut();
    let mut unfilled = all.len();
    let last_of = |list: &Buffer| list.items::<IndexEntry>().last().map(IndexEntry::index);
    let mut tails: BinaryHeap<_> = lists.iter().map(last_of).zip(0..).collect();
    while let Some((Some(last), number)) = tails.pop() {
        let later = all[..unmoved].iter().rev().take_while(|entry| entry.index() > last).count();
        (unmoved, unfilled) = (unmoved - later, unfilled - later);
        all.copy_within(unmoved..unmoved + later, unfilled);

        let next_largest = tails.peek().and_then(|tail| tail.0).max(all[..unmoved].last().map(IndexEntry::index));
        let list: &mut Buffer = &mut lists[number];
        let entries: &[IndexEntry] = list.items();
        let count = entries.iter().rev().take(STEP).take_while(|entry| Some(entry.index()) >= next_largest).count();
        let (kept, moved) = entries.split_at(entries.len() - count);
        unfilled -= count;
        all[unfilled..][..count].copy_from_slice(moved);
        list.truncate(size_of_val(kept));
        if list.capacity() - list.len() > 4 * STEP * size_of::<IndexEntry>() {
            list.trim();
        }
        tails.push((last_of(list), number));
    }
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_merge_however_their_entries_interleave() {
        let mut random = fastrand::Rng::with_seed(1);
        for run_length in [1, 3, 50] {
            let (mut lists, mut current) = (Vec::from_iter((0..4).map(|_| Buffer::default())), 0);
            for row in 0..500 {
                current = if random.usize(..run_length) == 0 { random.usize(..4) } else { current };
                lists[current].push(IndexEntry { row, col: 1, address: 7 * row }).unwrap();
            }
            let merged = merge(lists).unwrap();
            assert!(merged.items::<IndexEntry>().iter().map(|entry| entry.address).eq((0..500).map(|row| 7 * row)));
        }
    }
}
