//! Finds where a frame's blocks lie, and fetches them in any order.

use std::collections::HashMap;

use super::Census;
use super::block::{Block, about_block, first_row};
use super::census::{Outline, Span};
use crate::clock::Stopwatch;
use crate::dataset::{Dataset, PartFramer, Place};
use crate::error::{Result, error};
use crate::scan::{Sink, scan};
use crate::sequence::{Batch, Mode, Run, Unpacker};

/// Notes where each block starts, and leaves its value alone.
struct Starts(Vec<Span>);

impl Sink for Starts {
    fn held(&self) -> usize {
        size_of_val(&self.0[..])
    }

    fn skips_long_values(&self) -> bool {
        true
    }

    fn unpacks(&self, mode: Mode) -> bool {
        mode == Mode::Block
    }

    fn take(&mut self, part: usize, run: Run<'_>, _: &mut Stopwatch) -> Result<()> {
        self.0.try_reserve(run.len())?;
        for record in run.records() {
            let first = first_row(record.key()).map_err(|error| record.blame(error))?;
            self.0.push(Span { first, rows: 0, place: Place { part, offset: record.offset() } });
        }
        Ok(())
    }
}

/// Looks at each block's outline, and decodes no cell.
struct Outlines(Census);

impl Sink for Outlines {
    fn held(&self) -> usize {
        self.0.held()
    }

    fn take(&mut self, part: usize, run: Run<'_>, _: &mut Stopwatch) -> Result<()> {
        run.records().try_for_each(|record| self.0.admit(part, &record).map(drop))
    }
}

impl Dataset<'_> {
    /// The frame's outline, and its records if they were all met. With a `.mtd` that gives the rows,
    /// it reads only as far as the block of row 1, which has the names.
    pub(crate) fn describe_frame(&self, count_records: bool) -> Result<(Outline, Option<u64>)> {
        let mut census = self.frame_census()?;
        let Some(rows) = self.stated_rows().filter(|_| !count_records) else {
            return self.outline_frame(&census).map(|(outline, records)| (outline, Some(records)));
        };
        let mut height = 1;
        self.for_each_record(|record| {
            let block = census.admit(0, &record)?;
            height = height.max(block.rows as u64);
            Ok(block.first > 0)
        })?;
        let mut outline = Outline::new(census.schema(), Vec::new());
        (outline.shape.rows, outline.shape.block_rows) = (rows, height);
        Ok((outline, None))
    }

    /// The frame's outline from one pass over all its blocks, and the number of records.
    fn outline_frame(&self, census: &Census) -> Result<(Outline, u64)> {
        let (sinks, accounts) = scan(self, false, |_| Ok(Outlines(census.clone())))?;
        Ok((self.settle_frame(sinks.into_iter().map(|sink| sink.0))?, accounts.records()))
    }

    /// The rows that the keys and the `.mtd` leave to each block, unless they leave a doubt.
    fn spans_from_keys(&self) -> Result<Option<Vec<Span>>> {
        let Some(mut end) = self.stated_rows() else { return Ok(None) };
        let (sinks, _) = scan(self, false, |_| Ok(Starts(Vec::new())))?;
        let mut spans = Vec::from_iter(sinks.into_iter().flat_map(|sink| sink.0));
        spans.sort_unstable();
        for span in spans.iter_mut().rev() {
            span.rows = std::mem::replace(&mut end, span.first).saturating_sub(span.first);
        }
        Ok(Some(spans).filter(|spans| end == 0 && !spans.is_empty() && spans.iter().all(|span| span.rows > 0)))
    }
}

pub(super) struct Fetcher<'d, 'a> {
    dataset: &'d Dataset<'a>,
    pub(super) census: Census,
    open_part: Option<(usize, PartFramer<'a>)>,
    batch: Batch<'a>,
    unpacker: Unpacker,
    /// The values at the last place, by first row. A BLOCK batch has many, and is unpacked only once.
    held: (Option<Place>, HashMap<u64, Vec<u8>>),
}

impl<'d, 'a> Fetcher<'d, 'a> {
    /// Indexes the frame. Where the keys are enough for that, a block is checked only when fetched.
    pub(super) fn new(dataset: &'d Dataset<'a>) -> Result<(Self, Outline)> {
        let (census, unpacker) = (dataset.frame_census()?, Unpacker::new(dataset.options.reader.limits));
        dataset.make_seekable()?;
        let mut fetcher =
            Self { dataset, census, open_part: None, batch: Batch::default(), unpacker, held: Default::default() };
        let outline = match dataset.spans_from_keys()? {
            Some(spans) => {
                fetcher.with_block(spans[0], |_, _| Ok(()))?;
                Outline::new(fetcher.census.schema(), spans)
            }
            None => dataset.outline_frame(&fetcher.census)?.0,
        };
        Ok((fetcher, outline))
    }

    fn hold(&mut self, place: Place) -> Result<()> {
        self.held = Default::default();
        let framer = match &mut self.open_part {
            Some((open, framer)) if *open == place.part => framer,
            slot => &mut slot.insert((place.part, self.dataset.open_part(place.part)?)).1,
        };
        framer.seek(place.offset..place.offset + 1);
        while framer.next_batch(&mut self.batch)? {
            self.unpacker.restart();
            while self.unpacker.has_more(&self.batch) {
                self.unpacker.advance(&self.batch)?;
                for record in self.unpacker.run(&self.batch).records() {
                    let held = self.held.1.entry(first_row(record.key())?).or_default();
                    // A block of no rows may share its key with the one that is wanted.
                    if held.is_empty() || held.starts_with(&[0; 4]) {
                        held.clear();
                        held.try_reserve_exact(record.value().len())?;
                        held.extend(record.value());
                    }
                }
            }
        }
        self.held.0 = Some(place);
        Ok(())
    }

    /// Lends `take` the block of `span`, and places its errors.
    pub(super) fn with_block<T>(
        &mut self,
        span: Span,
        take: impl FnOnce(&Block<'_>, &Census) -> Result<T>,
    ) -> Result<T> {
        let dataset = self.dataset;
        let blame = |error| dataset.blame(error, Some(span.place));
        if self.held.0 != Some(span.place) {
            self.hold(span.place).map_err(blame)?;
        }
        let value = self
            .held
            .1
            .get(&span.first)
            .ok_or_else(|| blame(error!(Inconsistent, "the file changed while it was being read")))?;
        let block = self.census.parse(span.first, value, span.place).map_err(blame)?;
        let (end, due) = (span.first + block.rows as u64, span.first + span.rows);
        let misfit = match end.cmp(&due) {
            std::cmp::Ordering::Equal => return take(&block, &self.census).map_err(blame),
            std::cmp::Ordering::Less => error!(Inconsistent, "rows {} to {due} after it are missing", end + 1),
            _ if dataset.stated_rows() == Some(due) => {
                error!(Inconsistent, "it ends with row {end}, but the .mtd says {due} rows")
            }
            _ => error!(Inconsistent, "it overlaps another, which starts at row {}", due + 1),
        };
        Err(blame(about_block(misfit, span.first)))
    }
}
