//! Walks damaged parts on all cores, with the findings of one walk from each part's start.
//!
//! Where a record starts is known only to a walk that has come that far. So each thread guesses: it
//! resumes within its stretch as it would after damage. When its turn comes, the guess counts only if
//! the true walk arrives at the same place in the same state. Otherwise that walk goes on instead.

use std::ops::Range;
use std::sync::Mutex;

use super::contents::Contents;
use super::findings::Findings;
use super::input::Input;
use super::part::Part;
use super::walk::{Cursor, Observer, Walk};
use crate::budget;
use crate::error::{ErrorKind, Result};
use crate::parallel::{self, lock};
use crate::progress::Meter;

/// A stretch costs a search and two records that are read again, so it should be far longer than a record.
const LONGEST_STRETCH: u64 = 128 << 20;
const STRETCHES_PER_THREAD: u64 = 4;

/// The true walk of one part.
struct Trail {
    findings: Findings,
    /// `None` until the first record is found.
    cursor: Option<Cursor>,
}

/// A walk from a guessed start.
struct Guess {
    start: Cursor,
    end: Cursor,
    findings: Findings,
}

/// Returns the findings of each of `parts`.
pub(super) fn walk_all(input: &Input<'_>, parts: &[Part], contents: &Contents) -> Result<Vec<Findings>> {
    let (threads, meter) = (parallel::thread_count(input.options.threads), input.meter());
    let stretches = cut(parts, threads as u64);
    let fresh = |part: &Part| Findings::new(part.number, Some(contents));
    let trails = Vec::from_iter(parts.iter().map(|part| Trail { findings: fresh(part), cursor: None }));
    // Where a header's marker is lost, guesses that do not know the true one would all be in vain.
    let adopted = Mutex::new(vec![None; parts.len()]);
    let mut progress = (trails, 0);
    parallel::in_order(threads, stretches.len(), &mut progress, |(): &mut (), task, turn| {
        let (number, stretch) = &stretches[task];
        let Some(mut walk) = parts[*number].walk(input, contents)? else { return Ok(()) };
        walk.adopted = lock(&adopted)[*number];
        let guess = if threads > 1 { guess(&mut walk, stretch, fresh(&parts[*number]), &meter) } else { Ok(None) };
        // A failure that the true walk does not meet is none.
        let guess = guess.or_else(|error| if error.kind() == ErrorKind::Cancelled { Err(error) } else { Ok(None) })?;
        turn.with(|(trails, held): &mut (Vec<Trail>, usize)| {
            let trail = &mut trails[*number];
            *held -= trail.findings.held();
            match trail.extend(&mut walk, stretch, guess, &meter) {
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                Err(error) => {
                    trail.findings.fault(error);
                    trail.cursor = Some(Cursor { at: u64::MAX, adopted: None });
                }
                Ok(()) => lock(&adopted)[*number] = walk.adopted,
            }
            *held += trail.findings.held();
            budget::require(*held, input.options.reader.limits.memory).map_err(|error| error.in_file(input.name()))
        })
    })?;
    Ok(progress.0.into_iter().map(|trail| trail.findings).collect())
}

/// The number of the part and the bytes of each stretch.
fn cut(parts: &[Part], threads: u64) -> Vec<(usize, Range<u64>)> {
    let total: u64 = parts.iter().map(|part| part.len).sum();
    let share = if threads > 1 { total.div_ceil(STRETCHES_PER_THREAD * threads) } else { total };
    let step = share.clamp(1, LONGEST_STRETCH);
    let of_part = |part: &Part| {
        let (number, len) = (part.number, part.len);
        (0..len).step_by(step as usize).map(move |start| (number, start..len.min(start + step)))
    };
    parts.iter().flat_map(of_part).collect()
}

fn guess(
    walk: &mut Walk<'_, '_>,
    stretch: &Range<u64>,
    mut findings: Findings,
    meter: &Meter<'_>,
) -> Result<Option<Guess>> {
    let at = match walk.part.header_end {
        Some(end) if stretch.start <= end => end,
        _ => walk.resume_within(stretch.clone())?,
    };
    if at >= stretch.end {
        return Ok(None);
    }
    let start = Cursor { at, adopted: walk.adopted };
    let end = walk.run(start, stretch.end, &mut findings, meter)?;
    Ok(Some(Guess { start, end, findings }))
}

impl Trail {
    /// Goes on to the end of `stretch` or beyond, by way of the guess if that proves right.
    fn extend(
        &mut self,
        walk: &mut Walk<'_, '_>,
        stretch: &Range<u64>,
        guess: Option<Guess>,
        meter: &Meter<'_>,
    ) -> Result<()> {
        let mut cursor = match self.cursor {
            Some(cursor) => cursor,
            None => walk.start(&mut self.findings, meter)?,
        };
        if let Some(guess) = guess {
            cursor = walk.run(cursor, guess.start.at, &mut self.findings, meter)?;
            if cursor == guess.start && self.findings.append(guess.findings)? {
                cursor = guess.end;
            }
        }
        self.cursor = Some(walk.run(cursor, stretch.end, &mut self.findings, meter)?);
        Ok(())
    }
}
