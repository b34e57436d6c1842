//! Reads a matrix as plain values in row order, without building chunks.
//!
//! ```
//! use seqblock::convert::Window;
//!
//! let dataset = seqblock::Dataset::open("testdata/digits")?;
//! let (plan, mut sum) = (dataset.plan_rows(&Window::all().rows(..1).cols(..4))?, 0.0);
//! dataset.read_rows(&plan, |_row, _col, values| Ok(sum += values.iter().sum::<f64>()))?;
//! assert_eq!(sum, 5.0 + 13.0);
//! # Ok::<(), seqblock::Error>(())
//! ```

mod dense;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::convert::Window;
use crate::dataset::{Dataset, Shape};
use crate::error::{Result, error};
use crate::scan::{BlockMap, Route};

/// Where the blocks of some rows lie. It serializes with serde, so that another process of the same
/// release can read them; the form is not meant to be stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct RowPlan {
    route: Route,
    /// Of the dataset's parts, by which a plan for other files is noticed.
    sizes_checksum: u32,
}

impl RowPlan {
    /// The shape of the whole matrix.
    pub fn shape(&self) -> Shape {
        self.route.shape
    }

    /// The columns that are read.
    pub fn cols(&self) -> Range<u64> {
        self.route.cols.clone()
    }

    /// The rows that are read, in order. Only a [split](Self::split) plan has gaps.
    pub fn rows(&self) -> impl Iterator<Item = Range<u64>> {
        self.route.row_ranges()
    }

    /// Shares the rows out among Hadoop's splits of `split_bytes`. A row goes to the split in which its
    /// first block starts, and there is a plan for each split that gets any.
    pub fn split(&self, split_bytes: u64) -> Vec<RowPlan> {
        let mut shares: BTreeMap<_, Route> = BTreeMap::new();
        for (place, band) in self.route.bands() {
            let split = place.map(|place| (place.part, place.offset / split_bytes.max(1)));
            shares.entry(split).or_insert_with(|| self.route.without_rows()).add_band(&self.route, band);
        }
        shares.into_values().map(|route| Self { route, ..*self }).collect()
    }
}

impl std::fmt::Debug for RowPlan {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("RowPlan").field("shape", &self.shape()).field("cols", &self.cols()).finish_non_exhaustive()
    }
}

impl Dataset<'_> {
    /// Finds the blocks of `window`. Where a `.mtd` gives the shape, it reads only the keys of large records.
    pub fn plan_rows(&self, window: &Window) -> Result<RowPlan> {
        let route = BlockMap::new(self, &window.0)?.into_route();
        Ok(RowPlan { route, sizes_checksum: self.sizes_checksum()? })
    }

    /// Calls `take` in order with the row, the first column and the values of each stored stretch of
    /// cells; all others are zero. Both count from the matrix's corner. Blocks are decoded on all
    /// threads, each of which holds about one row of them.
    pub fn read_rows(&self, plan: &RowPlan, mut take: impl FnMut(u64, u64, &[f64]) -> Result<()> + Send) -> Result<()> {
        let fits = plan.sizes_checksum == self.sizes_checksum()? && plan.route.is_sound(self.parts().len());
        if !fits {
            return Err(error!(Inconsistent, "the files have changed since the rows were planned").in_file(self.name()));
        }
        let map = BlockMap::along(self, &plan.route);
        let (top, left) = (map.rows.start, map.cols.start);
        let read = map.for_each_slab(&mut take, |(): &mut (), slab, turn| {
            turn.with(|take| slab.for_each_stretch(|row, col, values| take(top + row, left + col, values)))
        });
        read.map(drop)
    }

    fn sizes_checksum(&self) -> Result<u32> {
        let mut hasher = crc32fast::Hasher::new();
        for part in self.named_parts() {
            hasher.update(&self.options.files.size(part)?.unwrap_or(0).to_le_bytes());
        }
        Ok(hasher.finalize())
    }
}
