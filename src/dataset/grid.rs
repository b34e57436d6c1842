//! Checks that blocks form one grid, and settles its shape.

use super::Mtd;
use crate::error::{Error, Result, ensure, error};
use crate::matrix::{Block, BlockIndex, Package, Storage};

/// The size of a matrix, and of its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Shape {
    /// The number of rows.
    pub rows: u64,
    /// The number of columns.
    pub cols: u64,
    /// The height of all blocks but those in the last row.
    pub block_rows: u64,
    /// The width of all blocks but those in the last column.
    pub block_cols: u64,
    /// Whether the size comes from the blocks, for want of a `.mtd`. Trailing blocks that were left
    /// out because they are empty cannot be seen, so the true matrix may be larger.
    pub inferred: bool,
}

impl Shape {
    /// The first row and column of a block, from 0.
    #[inline]
    pub(crate) fn corner(&self, index: BlockIndex) -> (u64, u64) {
        ((index.row - 1) * self.block_rows, (index.col - 1) * self.block_cols)
    }

    /// The height and width of a block.
    #[inline]
    pub(crate) fn extent(&self, index: BlockIndex) -> (u64, u64) {
        let (row, col) = self.corner(index);
        (self.block_rows.min(self.rows - row), self.block_cols.min(self.cols - col))
    }

    /// The block that holds a cell.
    #[inline]
    pub(crate) fn block_of(&self, row: u64, col: u64) -> BlockIndex {
        BlockIndex::new(row / self.block_rows + 1, col / self.block_cols + 1)
    }
}

/// A record's part and offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) part: usize,
    pub(crate) offset: u64,
}

/// One block's index and size along one axis.
#[derive(Clone, Copy)]
struct Sighting {
    index: u64,
    size: u64,
    place: Place,
}

/// What is stated and what was seen along one axis.
#[derive(Clone, Copy)]
struct Axis {
    noun: &'static str,
    stated_len: Option<u64>,
    stated_block: Option<u64>,
    /// The last block's index and size, if both figures are stated.
    stated_end: Option<(u64, u64)>,
    furthest: Option<Sighting>,
    /// Any block before the furthest, which must be of full size.
    inner: Option<Sighting>,
}

impl Axis {
    fn new(noun: &'static str, len: Option<u64>, block: Option<u64>) -> Self {
        // For an axis of length 0, Java writes one empty block of size 1.
        let end = len.zip(block).map(|(len, block)| (len.max(1).div_ceil(block), (len.max(1) - 1) % block + 1));
        Self { noun, stated_len: len, stated_block: block, stated_end: end, furthest: None, inner: None }
    }

    #[inline(always)]
    fn admit(&mut self, seen: Sighting, is_empty: bool) -> Result<()> {
        let (Some((last, last_size)), Some(block)) = (self.stated_end, self.stated_block) else {
            return self.observe(seen);
        };
        let expected = if seen.index == last { last_size } else { block };
        if (seen.index > last) | (seen.size != expected) | (self.stated_len == Some(0)) {
            return self.explain_misfit(seen, expected, is_empty);
        }
        Ok(())
    }

    #[cold]
    fn explain_misfit(&self, seen: Sighting, expected: u64, is_empty: bool) -> Result<()> {
        let (noun, len, block) = (self.noun, self.stated_len.unwrap_or(0), self.stated_block.unwrap_or(1));
        if len == 0 && is_empty && seen.index == 1 {
            return Ok(());
        }
        if seen.index > len.div_ceil(block) {
            return Err(self.beyond_the_end());
        }
        Err(error!(
            Inconsistent,
            "it has {} {noun}, but the .mtd's {len} {noun} in blocks of {block} give it {expected}", seen.size
        ))
    }

    fn beyond_the_end(&self) -> Error {
        error!(Inconsistent, "it lies beyond the {} {} that the .mtd gives", self.stated_len.unwrap_or(0), self.noun)
    }

    fn observe(&mut self, seen: Sighting) -> Result<()> {
        let noun = self.noun;
        let furthest = *self.furthest.get_or_insert(seen);
        let (nearer, peer) = match seen.index.cmp(&furthest.index) {
            std::cmp::Ordering::Equal => (seen, furthest),
            std::cmp::Ordering::Less => (seen, *self.inner.get_or_insert(seen)),
            std::cmp::Ordering::Greater => {
                self.furthest = Some(seen);
                (furthest, *self.inner.get_or_insert(furthest))
            }
        };
        let (one, other) = (nearer.size, peer.size);
        ensure!(
            one == other,
            Inconsistent,
            "blocks of {one} and of {other} {noun} cannot both stand where they do in one grid"
        );
        Ok(())
    }

    /// The block size, if something fixes it.
    fn block(&self) -> Option<u64> {
        self.stated_block.or(self.inner.map(|inner| inner.size))
    }

    /// The length and block size. `square` is the other axis's block size, where they must agree.
    fn settle(&self, square: Option<u64>) -> Result<(u64, u64), (Error, Option<Place>)> {
        let noun = self.noun;
        let Some(Sighting { index, size, place }) = self.furthest else {
            let len = self.stated_len.unwrap_or(0);
            return Ok((len, self.block().unwrap_or(len.max(1))));
        };
        let fault = |error: Error| Err((error, Some(place)));
        let block = match self.block() {
            Some(block) => block,
            None if index == 1 => size.max(square.unwrap_or(1)),
            None => match square {
                Some(block) => block,
                None => {
                    return fault(error!(
                        Inconsistent,
                        "the blocks do not show how many {noun} a full block has; give the .mtd with --mtd FILE"
                    ));
                }
            },
        };
        if block == 0 || size > block || self.inner.is_some_and(|inner| inner.size != block) {
            return fault(error!(Inconsistent, "a block of {size} {noun} does not fit a grid of blocks of {block}"));
        }
        let Some(reach) = (index - 1)
            .checked_mul(block)
            .and_then(|before| before.checked_add(size))
            .filter(|&reach| reach <= i64::MAX as u64)
        else {
            return fault(error!(Corrupt, "the block index {index} gives more {noun} than a matrix can have"));
        };
        match self.stated_len {
            None => Ok((reach, block)),
            Some(len) if len == reach || (len > reach && size == block && self.block().or(square).is_some()) => {
                Ok((len, block))
            }
            Some(len) => fault(error!(
                Inconsistent,
                "the blocks reach to {reach} {noun}, but the .mtd gives {len}; its block size can be given with --mtd FILE"
            )),
        }
    }
}

/// What is known of the grid so far. Each thread keeps its own, and they merge.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    axes: [Axis; 2],
    must_be_square: bool,
}

impl Grid {
    pub(crate) fn new(mtd: Option<&Mtd>, package: Package, storage: Storage) -> Self {
        let size = mtd.map_or([None; 2], |mtd| mtd.size);
        let block = if storage == Storage::Cells { [Some(1); 2] } else { mtd.map_or([None; 2], |mtd| mtd.block) };
        let axes = [Axis::new("rows", size[0], block[0]), Axis::new("columns", size[1], block[1])];
        Self { axes, must_be_square: !package.allows_oblong_blocks() }
    }

    /// The shape, if the `.mtd` leaves nothing open.
    pub(crate) fn stated(&self) -> Option<Shape> {
        self.axes.iter().all(|axis| axis.stated_end.is_some()).then(|| self.settle().ok()).flatten()
    }

    #[inline(always)]
    pub(crate) fn admit(&mut self, index: BlockIndex, block: &Block<'_>, place: Place) -> Result<()> {
        let is_empty = block.kind() == crate::matrix::BlockKind::Empty;
        self.axes[0].admit(Sighting { index: index.row, size: block.rows(), place }, is_empty)?;
        self.axes[1].admit(Sighting { index: index.col, size: block.cols(), place }, is_empty)
    }

    /// Checks a block of unknown size against a stated shape.
    pub(crate) fn admit_index(&self, index: BlockIndex) -> Result<()> {
        for (axis, index) in self.axes.iter().zip([index.row, index.col]) {
            if axis.stated_end.is_some_and(|(last, _)| index > last) {
                return Err(axis.beyond_the_end());
            }
        }
        Ok(())
    }

    pub(crate) fn merge(&mut self, other: &Grid) -> Result<(), (Error, Option<Place>)> {
        for (own, theirs) in self.axes.iter_mut().zip(&other.axes) {
            for seen in [theirs.furthest, theirs.inner].into_iter().flatten() {
                own.observe(seen).map_err(|error| (error, Some(seen.place)))?;
            }
        }
        Ok(())
    }

    pub(crate) fn settle(&self) -> Result<Shape, (Error, Option<Place>)> {
        let [down, across] = &self.axes;
        let square = |other: &Axis| other.block().filter(|_| self.must_be_square);
        let ((rows, block_rows), (cols, block_cols)) = (down.settle(square(across))?, across.settle(square(down))?);
        Ok(Shape {
            rows,
            cols,
            block_rows,
            block_cols,
            inferred: down.stated_len.is_none() || across.stated_len.is_none(),
        })
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let note = if self.inferred { " (inferred: trailing empty blocks cannot be seen)" } else { "" };
        write!(out, "{} x {}{note}", crate::units::Count(self.rows), crate::units::Count(self.cols))
    }
}
