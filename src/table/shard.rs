//! One thread's share of a table while it is being built.

use std::collections::{BTreeMap, BinaryHeap};

use super::blocks::{Entry, Link, OFFSET_BITS};
use crate::buffer::Buffer;
use crate::chunk::{ChunkOptions, Encoder, PADDING, Tally};
use crate::error::{Error, Result, ensure};
use crate::matrix::{BlockIndex, LEAST_STRIP_ROWS, Piece, Stage, Values};
use crate::simd::vectorized;

/// Below this many entries a column, a sparse block's links and headers would outweigh its values.
const LEAST_COLUMN_ENTRIES: usize = 16;
/// Arenas up to this size are joined, so that a small table's size does not depend on the threads.
const JOINED_BYTES: usize = 1 << 20;
/// So much at once foretells a large table, whose arena need not grow through the small sizes.
const LARGE_STAGE_BYTES: u64 = 200 << 10;

/// What came from one part file.
#[derive(Default)]
pub(super) struct PartShare {
    pub(super) tally: Tally,
    entries: Buffer,
}

pub(super) struct Shard {
    number: u64,
    encoder: Encoder,
    arena: Buffer,
    pub(super) parts: BTreeMap<usize, PartShare>,
    /// The column and arena offset of each chunk of the block being built.
    open: Vec<(usize, usize)>,
    rows: Vec<u64>,
    entry_bytes: usize,
}

impl Shard {
    pub(super) fn new(number: usize, options: ChunkOptions) -> Self {
        let (encoder, parts) = (Encoder::new(options), BTreeMap::new());
        Self {
            number: number as u64,
            encoder,
            arena: Buffer::default(),
            parts,
            open: Vec::new(),
            rows: Vec::new(),
            entry_bytes: 0,
        }
    }

    pub(super) fn held(&self) -> usize {
        self.arena.len() + self.entry_bytes
    }

    pub(super) fn add(&mut self, part: usize, stage: &Stage) -> Result<()> {
        let mut share = self.parts.remove(&part).unwrap_or_default();
        let before = share.entries.len();
        if stage.bytes() >= LARGE_STAGE_BYTES {
            self.arena.spare(JOINED_BYTES)?;
        }
        self.encoder.look_ahead(stage.next, stage.bytes() as usize / 8);
        // For the bit instructions that come with the newer vector sets.
        vectorized!(_ => {
            for piece in stage.pieces() {
                self.add_piece(&piece, &mut share)?;
            }
            Ok::<_, Error>(())
        })?;
        self.entry_bytes += share.entries.len() - before;
        self.parts.insert(part, share);
        Ok(())
    }

    #[inline(always)]
    fn add_piece(&mut self, piece: &Piece<'_>, share: &mut PartShare) -> Result<()> {
        let (rows, may_join) = (piece.rows, !self.encoder.h2o());
        match &piece.values {
            Values::Entries { places, values, occupied_cols }
                if may_join && places.len() < LEAST_COLUMN_ENTRIES * occupied_cols =>
            {
                let at = self.start_whole_block()?;
                share.tally.add(self.encoder.encode_entries(rows * piece.cols, places, values, &mut self.arena)?);
                self.enter(piece.index, at, 0, share)
            }
            Values::Entries { places, values, .. } => {
                let (mut places, mut values) = (*places, *values);
                while let Some(&first) = places.first() {
                    let top = first - first % rows as u64;
                    self.rows.clear();
                    self.rows.extend(places.iter().map(|place| place - top).take_while(|&row| row < rows as u64));
                    let (count, at) = (self.rows.len(), self.arena.len());
                    if let Some(written) =
                        self.encoder.encode_column(rows, &self.rows, &values[..count], &mut self.arena)?
                    {
                        share.tally.add(written);
                        self.open.push((top as usize / rows, at));
                    }
                    (places, values) = (&places[count..], &values[count..]);
                }
                self.close_block(piece.index, share)
            }
            Values::Columns { values, .. } if may_join && rows < LEAST_STRIP_ROWS => {
                let at = self.start_whole_block()?;
                let Some(written) = self.encoder.encode(values, &mut self.arena)? else {
                    self.arena.truncate(at);
                    return Ok(());
                };
                share.tally.add(written);
                self.enter(piece.index, at, 0, share)
            }
            Values::Columns { cols, values } => {
                for (col, column) in cols.clone().zip(values.chunks(rows)) {
                    let at = self.arena.len();
                    if let Some(written) = self.encoder.encode(column, &mut self.arena)? {
                        share.tally.add(written);
                        self.open.push((col, at));
                    }
                }
                if cols.end == piece.cols { self.close_block(piece.index, share) } else { Ok(()) }
            }
        }
    }

    #[inline(always)]
    fn start_whole_block(&mut self) -> Result<usize> {
        let at = self.arena.len();
        self.arena.push(0_u32).map(|()| at)
    }

    /// Writes the links to the open block's chunks, if it has any.
    fn close_block(&mut self, index: BlockIndex, share: &mut PartShare) -> Result<()> {
        let (Some(&(_, first)), at, count) = (self.open.first(), self.arena.len(), self.open.len()) else {
            return Ok(());
        };
        ensure!(at - first <= u32::MAX as usize, Unsupported, "the chunks of one block come to over 4 GiB");
        self.arena.push(count as u32)?;
        for (slot, (col, start)) in self.arena.append_room::<Link>(count)?.iter_mut().zip(self.open.drain(..)) {
            *slot = Link { col: col as u32, back: (at - start) as u32 };
        }
        self.enter(index, at, count, share)
    }

    #[inline(always)]
    fn enter(&self, index: BlockIndex, at: usize, links: usize, share: &mut PartShare) -> Result<()> {
        share.tally.index_bytes += (size_of::<Entry>() + 4 + links * size_of::<Link>()) as u64;
        share.entries.push(Entry { row: index.row, col: index.col, address: self.number << OFFSET_BITS | at as u64 })
    }

    /// Puts the entries in order, which each thread can do for itself.
    pub(super) fn sort(&mut self) {
        for share in self.parts.values_mut() {
            share.entries.items_mut::<Entry>().sort_unstable_by_key(Entry::index);
        }
    }
}

/// Makes the index and the arenas of a table from sorted shards, which are numbered in order.
pub(super) fn assemble(shards: Vec<Shard>) -> Result<(Buffer, Box<[Buffer]>)> {
    let (mut arenas, mut lists) = (Vec::new(), Vec::new());
    for shard in shards {
        arenas.push(shard.arena);
        lists.extend(shard.parts.into_values().map(|share| share.entries).filter(|list| !list.is_empty()));
    }
    let mut index = merge(lists)?;
    let total: usize = arenas.iter().map(|arena| arena.len()).sum();
    if total + PADDING < JOINED_BYTES {
        let (mut joined, mut starts) = (Buffer::default(), Vec::new());
        joined.spare(total + PADDING)?;
        for arena in &arenas {
            starts.push(joined.len());
            joined.extend(arena)?;
        }
        for entry in index.items_mut::<Entry>() {
            entry.address = (starts[entry.place().0] + entry.place().1) as u64;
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

/// Merges sorted lists from their ends into the one that starts first, most of which then stays where
/// it is. The others give their memory back on the way.
fn merge(mut lists: Vec<Buffer>) -> Result<Buffer> {
    const STEP: usize = 128 << 10;
    lists.sort_by_key(|list| std::cmp::Reverse(list.items::<Entry>().first().map(Entry::index)));
    let mut merged = lists.pop().unwrap_or_default();
    let mut unmoved = merged.items::<Entry>().len();
    merged.append_room::<Entry>(lists.iter().map(|list| list.items::<Entry>().len()).sum())?;
    let all: &mut [Entry] = merged.items_mut();
    let mut unfilled = all.len();
    let last_of = |list: &Buffer| list.items::<Entry>().last().map(Entry::index);
    let mut tails: BinaryHeap<_> = lists.iter().map(last_of).zip(0..).collect();
    while let Some((Some(last), number)) = tails.pop() {
        let later = all[..unmoved].iter().rev().take_while(|entry| entry.index() > last).count();
        (unmoved, unfilled) = (unmoved - later, unfilled - later);
        all.copy_within(unmoved..unmoved + later, unfilled);

        let rival = tails.peek().and_then(|tail| tail.0).max(all[..unmoved].last().map(Entry::index));
        let list: &mut Buffer = &mut lists[number];
        let entries: &[Entry] = list.items();
        let count = entries.iter().rev().take(STEP).take_while(|entry| Some(entry.index()) >= rival).count();
        let (kept, moved) = entries.split_at(entries.len() - count);
        unfilled -= count;
        all[unfilled..][..count].copy_from_slice(moved);
        list.truncate(size_of_val(kept));
        if list.capacity() - list.len() > 4 * STEP * size_of::<Entry>() {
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
        for stickiness in [1, 3, 50] {
            let (mut lists, mut current) = (Vec::from_iter((0..4).map(|_| Buffer::default())), 0);
            for row in 0..500 {
                current = if random.usize(..stickiness) == 0 { random.usize(..4) } else { current };
                lists[current].push(Entry { row, col: 1, address: 7 * row }).unwrap();
            }
            let merged = merge(lists).unwrap();
            assert!(merged.items::<Entry>().iter().map(|entry| entry.address).eq((0..500).map(|row| 7 * row)));
        }
    }
}
