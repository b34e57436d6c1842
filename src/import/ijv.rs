//! SystemDS's text format: a line of row, column and value for each non-zero.

use super::entries::{self, Repeats, Sink};
use super::lines::{exactly, for_each_line};
use super::number::{count, double};
use super::{Import, Target};
use crate::dataset::{Mtd, existing_mtd};
use crate::error::{Result, ensure};
use crate::write::Written;

pub(super) fn write(import: &Import, target: Target<'_>) -> Result<Written> {
    let read = &import.options.read;
    let own = import.input.path().map_or(Ok(None), |path| existing_mtd(&read.files, path))?;
    let mtd = read.mtd.clone().or(own).map(|path| Mtd::read(&path, read)).transpose()?;
    let Mtd { size, nnz, .. } = mtd.unwrap_or_default();
    let mut furthest = [0, 0];
    if size.contains(&None) {
        list(import, None, &mut |row, col, _| {
            furthest = [furthest[0].max(row + 1), furthest[1].max(col + 1)];
            Ok(true)
        })?;
        ensure!(furthest[0] > 0, Inconsistent, "there are no cells, and no .mtd gives the shape");
        import.note(format!("no .mtd gives the shape; the furthest cells make it {} x {}", furthest[0], furthest[1]));
    }
    let shape = [0, 1].map(|axis| size[axis].unwrap_or(furthest[axis]));
    entries::write(target, shape, Repeats::AreErrors, |sink| list(import, nnz.filter(|_| !read.ignore_nnz), sink))
}

fn list(import: &Import, nnz: Option<u64>, sink: Sink<'_>) -> Result<()> {
    let (mut seen, mut goes_on) = (0, true);
    for_each_line(import, |line| {
        ensure!(!line.starts_with(b"%%"), WrongFormat, "this is Matrix Market; give --from mtx");
        if line.starts_with(b"#") || line.starts_with(b"%") {
            return Ok(true);
        }
        let [row, col, value] = exactly(3, line)?;
        let (row, col, value) = (count(row)?, count(col)?, double(value, import.options.allow_rounding)?);
        // SystemML marks a matrix of no cells with this line.
        if (row, col, value) != (0, 0, 0.0) {
            ensure!(row > 0 && col > 0, Corrupt, "rows and columns count from 1, not 0");
            seen += u64::from(value != 0.0);
            goes_on = sink(row - 1, col - 1, value)?;
        }
        Ok(goes_on)
    })?;
    let nnz = nnz.filter(|_| goes_on).unwrap_or(seen);
    ensure!(nnz == seen, Inconsistent, "there are {seen} non-zeros, but the .mtd says {nnz}; --ignore-nnz reads them");
    Ok(())
}
