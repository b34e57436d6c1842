//! The parallel pipeline: every thread cuts a batch, unpacks it, and hands it to its own sink.
//!
//! Threads take whole parts while there are any, then join in on those still being read. Only the
//! cutting of a part is serial, so one file keeps all cores busy, and each thread has one batch in
//! flight, which bounds the memory.

mod accounts;
mod blocks;
mod index;
mod route;
mod sinks;
mod slab;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use accounts::Account;
pub(crate) use accounts::Accounts;
pub(crate) use blocks::{BlockLog, DensityGrid};
pub(crate) use index::{BlockMap, Region};
pub(crate) use route::Route;
pub(crate) use sinks::{Decode, Discard, Outline, Staging};
pub(crate) use slab::{Segment, Slab};

use crate::budget::Budget;
use crate::clock::{Phase, Stopwatch, span};
use crate::dataset::{Dataset, PartFramer};
use crate::error::{Error, ErrorKind, Result};
use crate::parallel::{self, lock};
use crate::progress::Meter;
use crate::sequence::{Batch, Mode, Run, Unpacker, note_mangling};

/// How long a thread polls a busy part before it sleeps. Cutting a batch is quicker than waking up.
const POLLS_BEFORE_SLEEP: usize = 4000;

/// What one thread does with its records.
pub(crate) trait Sink: Send {
    /// Whether a file of this mode must be decompressed. If not, the runs hold stored bytes.
    fn unpacks(&self, _mode: Mode) -> bool {
        true
    }

    /// Whether long values need not be read. Such a record comes as a run of its own, with an empty value.
    fn skips_long_values(&self) -> bool {
        false
    }

    /// Takes some records, and charges its time to the right phases.
    fn take(&mut self, part: usize, run: Run<'_>, watch: &mut Stopwatch) -> Result<()>;

    /// About the bytes of memory that the sink holds.
    fn held(&self) -> usize {
        0
    }

    /// Runs on the sink's own thread, after its last records.
    fn finish(&mut self, _watch: &mut Stopwatch) {}
}

#[derive(Default)]
struct Part<'a> {
    framer: Mutex<Option<Box<PartFramer<'a>>>>,
    done: AtomicBool,
}

struct Shared<'d, 'a> {
    dataset: &'d Dataset<'a>,
    parts: Vec<Part<'a>>,
    meter: Meter<'d>,
    budget: Budget,
    unclaimed: AtomicUsize,
    /// The first part known to have a fault. Earlier parts are still read to their ends, so that the
    /// fault reported is the first in the input whatever the threads do.
    failed: AtomicUsize,
}

struct Worker<'a, S> {
    sink: S,
    account: Account,
    batch: Batch<'a>,
    unpacker: Unpacker,
    claimed: usize,
}

/// Reads all of `dataset`, and returns each thread's sink. If `detailed`, the accounts keep every
/// lap and batch.
pub(crate) fn scan<S: Sink>(
    dataset: &Dataset<'_>,
    detailed: bool,
    new_sink: impl Fn(usize) -> Result<S> + Sync,
) -> Result<(Vec<S>, Accounts)> {
    span!("read", path = &*dataset.name().to_string_lossy());
    let options = &dataset.options;
    let clock = options.reader.clock_or_default();
    let start = Stopwatch::new(clock.clone()).mark();
    let parts = dataset.parts().iter().map(|_| Part::default()).collect();
    let shared = Shared {
        dataset,
        parts,
        meter: dataset.meter()?,
        budget: dataset.budget(),
        unclaimed: AtomicUsize::new(0),
        failed: AtomicUsize::new(usize::MAX),
    };
    let outcomes = parallel::run(parallel::thread_count(options.threads), |number| {
        let (account, unpacker) = (Account::new(clock.clone(), detailed), Unpacker::new(options.reader.limits));
        let sink = new_sink(number).map_err(|error| (0, error))?;
        let mut worker = Worker { sink, account, batch: Batch::default(), unpacker, claimed: 0 };
        worker.work(&shared, number)?;
        worker.sink.finish(&mut worker.account.watch);
        Ok((worker.sink, worker.account))
    });
    let (done, failed): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
    match failed
        .into_iter()
        .filter_map(Result::err)
        .min_by_key(|(part, error): &(usize, Error)| (*part, error.offset()))
    {
        Some((_, first)) => Err(note_mangling(first)),
        None => {
            let (sinks, accounts) = done.into_iter().flatten().unzip();
            Ok((sinks, Accounts::new(start, accounts)))
        }
    }
}

impl<'a, S: Sink> Worker<'a, S> {
    /// On a fault, returns it with its part.
    fn work(&mut self, shared: &Shared<'_, 'a>, number: usize) -> Result<(), (usize, Error)> {
        let count = shared.parts.len();
        let claimed = std::iter::from_fn(|| Some(shared.unclaimed.fetch_add(1, Relaxed)).filter(|&part| part < count));
        for part in claimed.chain((0..count).map(|part| (part + number) % count)) {
            while !shared.parts[part].done.load(Relaxed) && part < shared.failed.load(Relaxed) {
                self.take_batch(shared, part).map_err(|error| {
                    let first = if error.kind() == ErrorKind::Cancelled { 0 } else { part };
                    shared.failed.fetch_min(first, Relaxed);
                    (first, error.in_file(shared.dataset.part_name(part)))
                })?;
            }
        }
        Ok(())
    }

    fn take_batch(&mut self, shared: &Shared<'_, 'a>, part: usize) -> Result<()> {
        let before = self.account.watch.timings;
        if self.cut(shared, part)? {
            self.deliver(part, &shared.budget).map_err(|error| error.at(self.batch.span.start))?;
        }
        let spent = self.account.watch.timings.since(&before);
        self.account.note_batch(part, self.batch.records, &spent);
        if shared.meter.is_watched() {
            shared.meter.advance(spent.bytes(Phase::Io))?;
            self.account.watch.skip();
        }
        Ok(())
    }

    fn cut(&mut self, shared: &Shared<'_, 'a>, number: usize) -> Result<bool> {
        self.batch.release();
        let part = &shared.parts[number];
        let mut slot = part.framer.try_lock().unwrap_or_else(|_| {
            let slot = wait_for(&part.framer);
            self.account.watch.waited();
            slot
        });
        if part.done.load(Relaxed) {
            return Ok(false);
        }
        span!("io", part = number);
        let before = slot.as_ref().map_or(0, |framer| framer.bytes_read);
        let mut bytes = 0;
        let opened = slot.take().map_or_else(|| shared.dataset.open_part(number).map(Box::new), Ok);
        let found = opened.and_then(|mut framer| {
            framer.skims = self.sink.skips_long_values();
            let found = framer.cut_batch(&mut self.batch)?;
            bytes = framer.bytes_read - before;
            *slot = found.then_some(framer);
            Ok(found)
        });
        part.done.store(slot.is_none(), Relaxed);
        drop(slot);
        let found = found.and_then(|found| self.batch.check_sums().map(|()| found));
        self.account.watch.lap(Phase::Io, bytes);
        found
    }

    fn deliver(&mut self, part: usize, budget: &Budget) -> Result<()> {
        let mode = self.batch.stored().origin.header.mode();
        if mode == Mode::None || !self.sink.unpacks(mode) {
            self.sink.take(part, self.batch.stored(), &mut self.account.watch)?;
            return budget.claim(&mut self.claimed, self.sink.held());
        }
        self.unpacker.restart();
        while self.unpacker.has_more(&self.batch) {
            let produced = {
                span!("decompress");
                self.unpacker.advance(&self.batch)?
            };
            self.account.watch.lap(Phase::Decompress, produced);
            self.sink.take(part, self.unpacker.run(&self.batch), &mut self.account.watch)?;
            budget.claim(&mut self.claimed, self.sink.held() + self.unpacker.held())?;
        }
        Ok(())
    }
}

fn wait_for<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let polled = (0..POLLS_BEFORE_SLEEP).find_map(|_| {
        std::hint::spin_loop();
        mutex.try_lock().ok()
    });
    polled.unwrap_or_else(|| lock(mutex))
}
