//! What a walk finds in a part, or in a stretch of one.

use std::ops::Range;

use super::MOST_LISTED;
use super::contents::Contents;
use super::frames::rows_of;
use super::walk::Observer;
use crate::dataset::{Grid, Place};
use crate::error::{Error, Result};
use crate::frame;
use crate::matrix::{BlockIndex, Nonzeros, Storage};
use crate::sequence::Record;

#[derive(Default)]
pub(super) struct Findings {
    part: usize,
    pub(super) records: u64,
    pub(super) faults: Vec<Error>,
    pub(super) unlisted_faults: u64,
    /// Whether some block contradicts an earlier one, so that the faults depend on where the walk began.
    has_clash: bool,
    pub(super) matrix: Option<(Storage, Grid)>,
    /// The index, offset, part and a checksum of each block.
    pub(super) blocks: Vec<(BlockIndex, u64, u32, u32)>,
    pub(super) nonzeros: Nonzeros,
    pub(super) frame: Option<frame::Census>,
    pub(super) frame_rows: Vec<Range<u64>>,
}

impl Findings {
    pub(super) fn new(part: usize, contents: Option<&Contents>) -> Self {
        let none = Self { part, ..Self::default() };
        match contents {
            Some(Contents::Matrix(storage, grid)) => Self { matrix: Some((*storage, **grid)), ..none },
            Some(Contents::Frame(census)) => Self { frame: Some(frame::Census::clone(census)), ..none },
            _ => none,
        }
    }

    pub(super) fn held(&self) -> usize {
        size_of_val(&self.blocks[..]) + size_of_val(&self.frame_rows[..])
    }

    /// Adds the findings of the next stretch, if walking on would have given the same. Says whether so.
    pub(super) fn append(&mut self, later: Self) -> Result<bool> {
        let mut matrix = self.matrix;
        let grids = matrix.as_mut().zip(later.matrix.as_ref());
        if later.has_clash || grids.is_some_and(|((_, grid), (_, theirs))| grid.merge(theirs).is_err()) {
            return Ok(false);
        }
        if self.frame.as_mut().zip(later.frame).is_some_and(|(census, theirs)| census.merge(theirs).is_err()) {
            return Ok(false);
        }
        self.matrix = matrix;
        self.records += later.records;
        self.unlisted_faults += later.unlisted_faults;
        later.faults.into_iter().for_each(|fault| self.fault(fault));
        self.blocks.try_reserve(later.blocks.len())?;
        self.blocks.extend(later.blocks);
        self.nonzeros.add(later.nonzeros);
        self.frame_rows.extend(later.frame_rows);
        Ok(true)
    }

    fn clash(&mut self, error: Error) {
        self.has_clash = true;
        self.fault(error);
    }
}

impl Observer for Findings {
    fn record(&mut self, record: Record<'_>) -> Result<()> {
        self.records += 1;
        match self.frame.as_mut().map(|census| census.check(self.part, &record)) {
            Some(Ok(())) => self.frame_rows.push(rows_of(&record)?),
            Some(Err(error)) => self.clash(error),
            None => {}
        }
        let Some((storage, grid)) = &mut self.matrix else { return Ok(()) };
        let (index, block) = storage.parse(&record)?;
        if let Err(error) = grid.admit(index, &block, Place { part: self.part, offset: record.offset() }) {
            self.clash(record.blame(error.about(index)));
        }
        self.nonzeros.add(block.try_nonzeros()?);
        self.blocks.try_reserve(1)?;
        self.blocks.push((index, record.offset(), self.part as u32, crc32fast::hash(record.value())));
        Ok(())
    }

    fn fault(&mut self, error: Error) {
        if self.faults.len() < MOST_LISTED {
            self.faults.push(error);
        } else {
            self.unlisted_faults += 1;
        }
    }

    fn loss(&mut self, _: Range<u64>) {}
}
