//! One part file, made ready for walking: its checksums are checked, and its header is settled.

use std::ops::Range;
use std::path::Path;

use super::contents::Contents;
use super::input::{Input, require_codec};
use super::walk::Walk;
use crate::error::{Error, Result};
use crate::matrix::Content;
use crate::parallel;
use crate::sequence::{Framer, Header, Probe};
use crate::source::Checksums;

/// About the bytes that one thread checks against a `.crc` at a time.
const CRC_STRETCH: u64 = 8 << 20;

#[derive(Default)]
pub(super) struct Part {
    pub(super) number: usize,
    pub(super) len: u64,
    /// Its own header, or the reference in place of one that is lost. Without any, nothing can be read.
    pub(super) header: Option<Header>,
    /// Where its own header ends, if that is sound.
    pub(super) header_end: Option<u64>,
    pub(super) has_crc: bool,
    /// The stretches that fail the `.crc`, in order, and how far that reaches.
    pub(super) bad_spans: Vec<Range<u64>>,
    pub(super) checksummed: u64,
    /// Those of its header and its `.crc`.
    pub(super) faults: Vec<Error>,
}

fn has_known_classes(header: &Header) -> bool {
    !matches!(Content::of(header), Content::Records) || Contents::of(header, None).proves_records()
}

impl Part {
    pub(super) fn open(input: &Input<'_>, number: usize) -> Result<Self> {
        let mut part = Self { number, len: input.source(number)?.size().unwrap_or(0), ..Self::default() };
        part.check_crc(input)?;
        let own = input.framer(number).map(|framer| (framer.origin.header.clone(), framer.bytes_read));
        let reference = input.reference.as_ref();
        // Damage does not turn one known class into another: such a part holds other data.
        let is_foreign = own.as_ref().is_ok_and(|(own, _)| {
            has_known_classes(own) && reference.is_none_or(|usual| own.require_classes_of(usual, &"").is_err())
        });
        let in_line = own.and_then(|(own, end)| {
            reference.map_or(Ok(()), |usual| own.require_classes_of(usual, &"the usual header"))?;
            require_codec(&own).map(|()| (own, end))
        });
        match in_line {
            Ok((own, end)) => (part.header, part.header_end) = (Some(own), Some(end)),
            Err(error) => {
                part.faults.push(error.in_file(part.name(input)).at(0));
                part.header = reference.filter(|usual| !is_foreign && require_codec(usual).is_ok()).cloned();
            }
        }
        Ok(part)
    }

    fn name<'i>(&self, input: &'i Input<'_>) -> &'i Path {
        &input.found.parts[self.number]
    }

    fn check_crc(&mut self, input: &Input<'_>) -> Result<()> {
        let name = self.name(input);
        let opened = if input.checks_crc(name) { Checksums::beside(name, self.len) } else { Ok(None) };
        let Some(sums) = opened.map_err(|error| self.faults.push(error)).ok().flatten() else { return Ok(()) };
        self.faults.extend(sums.check_length().err().map(|error| error.in_file(name)));
        let (covered, stretch) = (sums.covered(), CRC_STRETCH.next_multiple_of(sums.span()));
        let (threads, tasks) = (parallel::thread_count(input.options.threads), covered.div_ceil(stretch) as usize);
        parallel::in_order(threads, tasks, &mut self.bad_spans, |(): &mut (), task, turn| {
            let (start, mut bad) = (task as u64 * stretch, Vec::new());
            input.source(self.number)?.for_each_window(
                start..covered.min(start + stretch),
                sums.span(),
                |at, bytes| sums.check(at, bytes, |span| join(&mut bad, span)),
            )?;
            turn.with(|all| bad.into_iter().try_for_each(|spans| join(all, spans)))
        })?;
        self.faults.extend(self.bad_spans.iter().map(|spans| sums.mismatch(spans.clone()).in_file(name)));
        (self.has_crc, self.checksummed) = (true, covered);
        Ok(())
    }

    /// A walk that can start anywhere, unless the part has no usable header.
    pub(super) fn walk<'w, 'a>(&'w self, input: &'w Input<'a>, contents: &'w Contents) -> Result<Option<Walk<'w, 'a>>> {
        let (Some(header), limits) = (&self.header, input.options.reader.limits) else { return Ok(None) };
        let probe = Probe::new(Framer::assuming(input.source(self.number)?, header.clone(), limits), limits);
        Ok(Some(Walk { probe, name: self.name(input), part: self, contents, adopted: None }))
    }
}

/// Adds `next` to ascending ranges, as a part of the last one if they touch.
fn join(ranges: &mut Vec<Range<u64>>, next: Range<u64>) -> Result<()> {
    ranges.try_reserve(1)?;
    match ranges.last_mut().filter(|last| last.end == next.start) {
        Some(last) => last.end = next.end,
        None => ranges.push(next),
    }
    Ok(())
}
