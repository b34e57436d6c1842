//! Checks a frame's blocks, one by one and then as a whole.

use std::sync::Arc;

use super::block::{Block, about_block, first_row};
use super::dictionaries::{self, Dictionaries};
use super::schema::default_name;
use super::{ColumnType, Layout, Schema};
use crate::clock::{Phase, Stopwatch, span};
use crate::dataset::{Dataset, Place, Shape};
use crate::error::{Error, InFile, Result, ensure, error};
use crate::limits::Limits;
use crate::matrix::Content;
use crate::scan::Sink;
use crate::sequence::{Record, Run};

/// The rows of one block, from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub(super) first: u64,
    pub(super) rows: u64,
    pub(super) place: Place,
}

/// What is known before any block is read.
struct Given {
    layout: Layout,
    limits: Limits,
    dictionaries: Dictionaries,
    /// The `.mtd`'s columns, and the types that it names.
    cols: Option<u64>,
    types: Option<Vec<Option<ColumnType>>>,
}

/// One thread's record of the blocks that it has met. Clone an empty one for each thread.
#[derive(Clone)]
pub(crate) struct Census {
    given: Arc<Given>,
    /// The columns of the topmost block so far.
    top: Option<(Span, Schema)>,
    spans: Vec<Span>,
}

/// A frame whose blocks were found to fit together.
pub(crate) struct Outline {
    pub(crate) shape: Shape,
    pub(crate) schema: Schema,
    /// The blocks that have rows, from the top.
    pub(super) spans: Vec<Span>,
}

/// Compares a block's types with those that `source` gives, where it gives any.
fn compare(
    own: impl ExactSizeIterator<Item = ColumnType>,
    others: impl ExactSizeIterator<Item = Option<ColumnType>>,
    source: std::fmt::Arguments<'_>,
) -> Result<()> {
    ensure!(own.len() == others.len(), Inconsistent, "it has {} columns, but {source} has {}", own.len(), others.len());
    for (col, (own, other)) in (1..).zip(own.zip(others)) {
        let (own, other) = (own.name(), other.unwrap_or(own).name());
        ensure!(own == other, Inconsistent, "column {col} is {own}, but in {source} it is {other}");
    }
    Ok(())
}

impl Census {
    /// Checks a record to its last cell, and notes its rows.
    pub(crate) fn check(&mut self, part: usize, record: &Record<'_>) -> Result<()> {
        let block = self.admit(part, record)?;
        (0..block.types().len())
            .try_for_each(|col| block.decode(col, self.dictionaries()).map(|vector| drop(std::hint::black_box(vector))))
            .map_err(|error| record.blame(error))
    }

    /// Checks a record's outline, and notes its rows.
    pub(super) fn admit<'r>(&mut self, part: usize, record: &Record<'r>) -> Result<Block<'r>> {
        let place = Place { part, offset: record.offset() };
        let block = first_row(record.key()).and_then(|first| self.parse(first, record.value(), place));
        let block = block.map_err(|error| record.blame(error))?;
        self.spans.try_reserve(1)?;
        self.spans.push(Span { first: block.first, rows: block.rows as u64, place });
        Ok(block)
    }

    /// Parses a block, and compares its columns with the `.mtd` and with the other blocks.
    pub(super) fn parse<'r>(&mut self, first: u64, value: &'r [u8], place: Place) -> Result<Block<'r>> {
        let block = Block::parse(self.given.layout, first, value, self.given.limits)?;
        self.compare_with_mtd(&block)
            .and_then(|()| self.compare_with_top(block.types()))
            .map_err(|error| about_block(error, first))?;
        let span = Span { first, rows: block.rows as u64, place };
        if self.top.as_ref().is_none_or(|(top, _)| span < *top) {
            self.top = Some((span, block.schema()));
        }
        Ok(block)
    }

    fn compare_with_mtd(&self, block: &Block<'_>) -> Result<()> {
        let cols = block.types().len() as u64;
        let stated = self.given.cols.unwrap_or(cols);
        ensure!(cols == stated, Inconsistent, "it has {cols} columns, but the .mtd says {stated}");
        let Some(types) = &self.given.types else { return Ok(()) };
        compare(block.types(), types.iter().copied(), format_args!("the .mtd's schema"))
    }

    fn compare_with_top(&self, types: impl ExactSizeIterator<Item = ColumnType>) -> Result<()> {
        let Some((top, schema)) = &self.top else { return Ok(()) };
        compare(types, schema.types.iter().copied().map(Some), format_args!("the block at row {}", top.first + 1))
    }

    /// Adds the blocks of `other`. If its columns differ, it adds nothing and gives the block to blame.
    pub(crate) fn merge(&mut self, other: Census) -> Result<(), (Error, Option<Place>)> {
        if let Some((span, schema)) = &other.top {
            let blame = |error| (about_block(error, span.first), Some(span.place));
            self.compare_with_top(schema.types.iter().copied()).map_err(blame)?;
        }
        self.spans.try_reserve(other.spans.len()).map_err(|cause| (cause.into(), None))?;
        self.spans.extend(other.spans);
        self.top = self.top.take().into_iter().chain(other.top).min_by_key(|(span, _)| *span);
        Ok(())
    }

    pub(super) fn dictionaries(&self) -> &Dictionaries {
        &self.given.dictionaries
    }

    /// The columns of the topmost block, or with no block those of the `.mtd`.
    pub(super) fn schema(&self) -> Schema {
        if let Some((_, schema)) = &self.top {
            return schema.clone();
        }
        let types = Vec::from_iter(self.given.types.iter().flatten().map(|ty| ty.unwrap_or(ColumnType::Unknown)));
        Schema { names: (0..types.len()).map(default_name).collect(), types }
    }
}

/// Deserializes every cell, and keeps none.
impl Sink for Census {
    fn held(&self) -> usize {
        size_of_val(&self.spans[..])
    }

    fn take(&mut self, part: usize, run: Run<'_>, watch: &mut Stopwatch) -> Result<()> {
        span!("deserialize", records = run.len());
        run.records().try_for_each(|record| self.check(part, &record))?;
        watch.lap(Phase::Deserialize, run.records().map(|record| record.len()).sum());
        Ok(())
    }
}

impl Outline {
    pub(super) fn new(schema: Schema, spans: Vec<Span>) -> Self {
        let (cols, heights) = (schema.types.len() as u64, spans.iter().map(|span| span.rows));
        let (rows, block_rows) = (heights.clone().sum(), heights.max().unwrap_or(1));
        Self { shape: Shape { rows, cols, block_rows, block_cols: cols.max(1), inferred: false }, schema, spans }
    }
}

impl Dataset<'_> {
    /// An empty census, if the dataset is a frame. It reads the `.dict` file.
    pub(crate) fn frame_census(&self) -> Result<Census> {
        let given = Given {
            layout: Content::require_frame(self.header()).in_file(self.part_name(0))?,
            limits: self.options.reader.limits,
            dictionaries: dictionaries::read(self)?,
            cols: self.mtd.as_ref().and_then(|mtd| mtd.size[1]),
            types: self.stated_types()?,
        };
        Ok(Census { given: Arc::new(given), top: None, spans: Vec::new() })
    }

    /// The `.mtd`'s schema, in which Java writes `*` for a type that it does not know.
    fn stated_types(&self) -> Result<Option<Vec<Option<ColumnType>>>> {
        let Some(mtd) = &self.mtd else { return Ok(None) };
        let schema = mtd.fields.get("schema").and_then(|schema| schema.as_str()).unwrap_or_default();
        let names = schema.split(',').map(str::trim).filter(|name| !name.is_empty());
        let types = names.map(|name| match Layout::type_named(name) {
            None if name != "*" => Err(error!(Corrupt, "the schema names the unknown type {name:?}")),
            ty => Ok(ty.filter(|&ty| ty != ColumnType::Unknown)),
        });
        let types = types.collect::<Result<Vec<_>>>().in_file(&mtd.path)?;
        Ok(Some(types).filter(|types| types.iter().any(Option::is_some)))
    }

    /// The rows that the blocks must add up to.
    pub(super) fn stated_rows(&self) -> Option<u64> {
        self.mtd.as_ref().filter(|_| self.is_whole())?.size[0]
    }

    /// Joins the threads' records, and refuses gaps, overlaps and differing columns. A split or a
    /// choice of parts may have gaps: its rows are those of the blocks that it holds.
    pub(crate) fn settle_frame(&self, censuses: impl IntoIterator<Item = Census>) -> Result<Outline> {
        let blame = |error, span: &Span| self.blame(about_block(error, span.first), Some(span.place));
        let mut censuses = Vec::from_iter(censuses);
        censuses.sort_by_key(|census| (census.top.is_none(), census.top.as_ref().map(|(span, _)| *span)));
        let mut censuses = censuses.into_iter();
        let mut all = censuses.next().map_or_else(|| self.frame_census(), Ok)?;
        for census in censuses {
            all.merge(census).map_err(|(error, place)| self.blame(error, place))?;
        }
        all.spans.retain(|span| span.rows > 0);
        all.spans.sort_unstable();
        let (mut end, stated) = (0, self.stated_rows());
        for span in &all.spans {
            if span.first < end {
                return Err(blame(error!(Inconsistent, "it overlaps another, which ends with row {end}"), span));
            }
            if span.first > end && self.is_whole() {
                let gap = error!(Inconsistent, "rows {} to {} before it are missing", end + 1, span.first);
                return Err(blame(gap, span));
            }
            end = span.first + span.rows;
            if let Some(rows) = self.mtd.as_ref().and_then(|mtd| mtd.size[0]).filter(|&rows| rows < end) {
                return Err(blame(error!(Inconsistent, "it ends with row {end}, but the .mtd says {rows} rows"), span));
            }
        }
        if let Some(rows) = stated.filter(|&rows| rows > end) {
            let lost = error!(
                Inconsistent,
                "the blocks end with row {end}, but the .mtd says {rows} rows: a part or a record may be lost"
            );
            return Err(self.blame(lost, all.spans.last().map(|span| span.place)));
        }
        Ok(Outline::new(all.schema(), all.spans))
    }
}
