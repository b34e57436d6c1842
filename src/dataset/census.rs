//! The checks that only a view of all of a matrix's blocks allows.

use super::{Dataset, Grid, Keys, Place, Shape};
use crate::error::{Error, Result, error};
use crate::matrix::{Block, BlockIndex, Nonzeros, Storage};
use crate::sequence::Record;

/// One thread's record of the blocks that it has met.
pub(crate) struct Census {
    pub(crate) storage: Storage,
    pub(crate) grid: Grid,
    pub(crate) keys: Keys,
    pub(crate) nonzeros: Nonzeros,
}

impl Census {
    /// Parses a record, and checks the block against the grid.
    #[inline(always)]
    pub(crate) fn admit<'r>(&mut self, part: usize, record: &Record<'r>) -> Result<(BlockIndex, Block<'r>)> {
        let (index, block) = self.storage.parse(record)?;
        let place = Place { part, offset: record.offset() };
        self.grid.admit(index, &block, place).map_err(|error| record.blame(error.about(index)))?;
        self.keys.add(index, place)?;
        Ok((index, block))
    }
}

impl Dataset<'_> {
    /// An empty census, if the dataset is a matrix.
    pub(crate) fn census(&self) -> Result<Census> {
        let (package, storage) = self.require_matrix()?;
        let grid = Grid::new(self.mtd.as_ref(), package, storage);
        Ok(Census { storage, grid, keys: Keys::default(), nonzeros: Nonzeros::default() })
    }

    pub(crate) fn blame(&self, error: Error, place: Option<Place>) -> Error {
        match place {
            Some(Place { part, offset }) => error.in_file(self.part_name(part)).at(offset),
            None => error.in_file(self.name()),
        }
    }

    /// Joins the threads' records, refuses a repeated block, and settles the shape.
    pub(crate) fn settle(&self, censuses: impl IntoIterator<Item = Census>) -> Result<(Shape, Nonzeros)> {
        self.settle_from(self.census()?.grid, censuses)
    }

    /// As [`settle`](Self::settle), for censuses that started with `grid`.
    pub(crate) fn settle_from(
        &self,
        grid: Grid,
        censuses: impl IntoIterator<Item = Census>,
    ) -> Result<(Shape, Nonzeros)> {
        let mut all = Census { grid, ..self.census()? };
        for census in censuses {
            all.grid.merge(&census.grid).map_err(|(error, place)| self.blame(error, place))?;
            all.keys.merge(census.keys)?;
            all.nonzeros.add(census.nonzeros);
        }
        if let Some((index, place)) = all.keys.duplicates().next() {
            return Err(self.blame(error!(Inconsistent, "{index} is stored more than once"), Some(place)));
        }
        let shape = all.grid.settle().map_err(|(error, place)| self.blame(error, place))?;
        Ok((shape, all.nonzeros))
    }

    /// Compares a count over all the blocks with the `.mtd`'s, which reveals a lost part or record.
    pub(crate) fn check_count(&self, found: Nonzeros) -> Result<()> {
        let Some(mtd) = self.mtd.as_ref().filter(|_| self.is_whole() && !self.options.ignore_nnz) else {
            return Ok(());
        };
        mtd.check_count(found).map_err(|error| self.blame(error, None))
    }
}
