//! Writes a matrix from cells that may come in any order.

use super::Target;
use crate::budget;
use crate::error::{Result, ensure};
use crate::write::{MatrixWriter, Written};

/// What a cell that is listed twice means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    /// As in SciPy.
    AddUp,
    AreErrors,
}

/// Takes a row and a column, counted from 0, and a value. It says whether to go on.
pub(super) type Sink<'a> = &'a mut dyn FnMut(u64, u64, f64) -> Result<bool>;

/// Streams the cells that `list` gives while they are in row order. At the first that is not, it
/// has them listed again, and sorts them in memory.
pub(super) fn write(
    target: Target<'_>,
    [rows, cols]: [u64; 2],
    repeats: Repeats,
    list: impl Fn(Sink<'_>) -> Result<()>,
) -> Result<Written> {
    ensure!(rows.max(cols) <= i64::MAX as u64, Corrupt, "a matrix cannot be {rows} x {cols}");
    let start = || {
        let mut writer = MatrixWriter::create(target.path, cols, target.options)?;
        writer.expect_rows(rows);
        Ok::<_, crate::Error>(writer)
    };
    let check = |row: u64, col: u64| {
        let (line, place) = (u128::from(row) + 1, u128::from(col) + 1);
        ensure!(row < rows && col < cols, Corrupt, "row {line}, column {place} is outside {rows} x {cols}");
        Ok(())
    };
    let (mut writer, mut last, mut in_order) = (start()?, None, true);
    list(&mut |row, col, value| {
        check(row, col)?;
        in_order &= last.replace((row, col)) < Some((row, col));
        if in_order { writer.put(row, col, &[value]).map(|()| true) } else { Ok(false) }
    })?;
    if in_order {
        return writer.finish(rows);
    }
    drop(writer);
    let (mut writer, mut entries) = (start()?, Vec::new());
    list(&mut |row, col, value| {
        check(row, col)?;
        // Sorting takes half as much again.
        budget::require(size_of_val(&entries[..]) * 3 / 2, target.options.memory)?;
        entries.try_reserve(1)?;
        entries.push(((row, col), value));
        Ok(true)
    })?;
    // A stable sort adds repeats up in the order of the file.
    entries.sort_by_key(|entry| entry.0);
    for same in entries.chunk_by(|one, other| one.0 == other.0) {
        let ((row, col), first) = same[0];
        let is_allowed = same.len() == 1 || repeats == Repeats::AddUp;
        ensure!(is_allowed, Corrupt, "row {}, column {} is listed {} times", row + 1, col + 1, same.len());
        writer.put(row, col, &[same[1..].iter().fold(first, |sum, entry| sum + entry.1)])?;
    }
    writer.finish(rows)
}
