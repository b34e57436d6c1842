//! Reads a whole matrix into the caller's array in one pass, whatever the order of its blocks.

use std::sync::Mutex;

use crate::clock::Stopwatch;
use crate::dataset::{Census, Dataset, Grid, Mtd, Shape};
use crate::error::{Result, ensure};
use crate::matrix::Block;
use crate::parallel::lock;
use crate::scan::{Sink, scan};
use crate::sequence::Run;

/// Threads lock the array in stripes of whole rows, of about this many cells.
const STRIPE_CELLS: usize = 64 << 10;

struct Array<'o> {
    shape: Shape,
    stripe_rows: usize,
    stripes: Vec<Mutex<&'o mut [f64]>>,
}

struct Filler<'f, 'o> {
    census: Census,
    array: &'f Array<'o>,
}

impl Filler<'_, '_> {
    fn put(&mut self, block: &Block<'_>, (top, left): (usize, usize)) -> Result<()> {
        let Array { shape, stripe_rows, stripes } = self.array;
        let (width, rows, cols) = (shape.cols as usize, block.rows() as usize, block.cols() as usize);
        let nonzeros = &mut self.census.nonzeros;
        if !block.has_rows() {
            let (mut held, mut held_rows) = (None, 0..0);
            return block.try_entries(|row, col, value| {
                let row = top + row as usize;
                if !held_rows.contains(&row) {
                    // One lock at a time, so that no two threads wait for each other.
                    drop(held.take());
                    held = Some(lock(&stripes[row / stripe_rows]));
                    held_rows = row - row % stripe_rows..(row + 1).next_multiple_of(*stripe_rows);
                }
                held.iter_mut().for_each(|cells| cells[(row - held_rows.start) * width + left + col as usize] = value);
                nonzeros.add_listed(value);
            });
        }
        let mut done = 0;
        while done < rows && cols > 0 {
            let (stripe, first) = ((top + done) / stripe_rows, (top + done) % stripe_rows);
            let (count, mut cells) = ((stripe_rows - first).min(rows - done), lock(&stripes[stripe]));
            let step = if cols == width { count } else { 1 };
            for row in (0..count).step_by(step) {
                let out = &mut cells[(first + row) * width + left..][..step * cols];
                nonzeros.count += block.read_window(done + row..done + row + step, 0..cols, out);
            }
            done += count;
        }
        Ok(())
    }
}

impl Sink for Filler<'_, '_> {
    fn held(&self) -> usize {
        self.census.keys.held()
    }

    fn take(&mut self, part: usize, run: Run<'_>, _: &mut Stopwatch) -> Result<()> {
        for record in run.records() {
            let (index, block) = self.census.admit(part, &record)?;
            let (top, left) = self.array.shape.corner(index);
            self.put(&block, (top as usize, left as usize)).map_err(|error| record.blame(error.about(index)))?;
        }
        Ok(())
    }
}

impl Dataset<'_> {
    /// Reads the whole matrix, row by row, into an array that `zeros` makes for its shape. Only the
    /// stored cells are written, so the pages of a sparse matrix's zeros are never touched.
    ///
    /// ```
    /// let dataset = seqblock::Dataset::open("testdata/digits")?;
    /// let cells = dataset.read_dense(|shape| Ok(vec![0.0; (shape.rows * shape.cols) as usize]))?;
    /// assert_eq!(cells[..4], [0.0, 0.0, 5.0, 13.0]);
    /// # Ok::<(), seqblock::Error>(())
    /// ```
    pub fn read_dense<A: AsMut<[f64]>>(&self, zeros: impl FnOnce(Shape) -> Result<A>) -> Result<A> {
        let (package, storage) = self.require_matrix()?;
        if self.census()?.grid.stated().is_none() {
            self.make_seekable()?;
        }
        let shape = self.shape()?;
        let mut out = zeros(shape)?;
        let (cells, width) = (out.as_mut(), shape.cols.max(1) as usize);
        let fits = shape.rows.checked_mul(shape.cols) == Some(cells.len() as u64);
        ensure!(fits, InvalidArgument, "a matrix of {shape} does not fill {} values", cells.len());
        let stripe_rows = STRIPE_CELLS.div_ceil(width);
        let array =
            Array { shape, stripe_rows, stripes: cells.chunks_mut(stripe_rows * width).map(Mutex::new).collect() };
        // With the shape stated, no block is admitted that would lie outside the array.
        let grid = Grid::new(Some(&Mtd::of(shape)), package, storage);
        let (fillers, _) =
            scan(self, false, |_| Ok(Filler { census: Census { grid, ..self.census()? }, array: &array }))?;
        let (_, nonzeros) = self.settle_from(grid, fillers.into_iter().map(|filler| filler.census))?;
        self.check_count(nonzeros)?;
        drop(array);
        Ok(out)
    }
}
