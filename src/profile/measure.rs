//! Runs the reads that a profile describes.

use std::time::Duration;

use super::{Access, BlockProfile, BlockTypeProfile, Details, PartProfile, Profile, Repeats, Spread, ThreadProfile};
use crate::clock::{Phase, Timings};
use crate::dataset::{Dataset, Kind, Shape};
use crate::error::{InFile, Result, ensure};
use crate::frame::Frame;
use crate::matrix::BlockKind;
use crate::os;
use crate::scan::{Accounts, BlockLog, Decode, Discard, Staging, scan};
use crate::table::Table;

/// How many stretches of the input are looked up in the page cache. All would take a tenth of a read.
const CACHE_SAMPLES: usize = 128;
/// An input of which more than this is still cached was not evicted.
const STILL_CACHED: f64 = 0.05;

/// What to measure.
#[derive(Clone, Copy, Debug)]
pub struct ProfileOptions {
    until: Phase,
    cold: bool,
    repeat: usize,
    detailed: bool,
}

impl Default for ProfileOptions {
    fn default() -> Self {
        Self { until: Phase::Compress, cold: false, repeat: 1, detailed: false }
    }
}

impl ProfileOptions {
    /// One read through all phases, of the input as the page cache has it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops after this phase.
    #[must_use]
    pub fn until(self, until: Phase) -> Self {
        Self { until, ..self }
    }

    /// Evicts the input from the page cache before each read.
    #[must_use]
    pub fn cold(self, cold: bool) -> Self {
        Self { cold, ..self }
    }

    /// Reads this many times, and reports the read of median wall time with the spread of all.
    #[must_use]
    pub fn repeat(self, runs: usize) -> Self {
        Self { repeat: runs.max(1), ..self }
    }

    /// Collects the [`Details`], and the timeline that a trace or a page shows. That takes about a
    /// ten-thousandth of the input's size in memory, and slows a read of tiny blocks.
    #[must_use]
    pub fn detailed(self, detailed: bool) -> Self {
        Self { detailed, ..self }
    }
}

/// What a read found out about its input.
#[derive(Default)]
struct Findings {
    shape: Option<Shape>,
    nnz: Option<u64>,
    table: Option<Table>,
    frame: Option<Frame>,
}

impl Dataset<'_> {
    /// Loads the matrix as [`load`](Self::load) does, and reports where the time went.
    pub fn load_profiled(&self) -> Result<(Table, Profile)> {
        self.require_matrix()?;
        let (table, profile) = self.measure(&ProfileOptions::new())?;
        Ok((table.expect("the last phase builds a table"), profile))
    }

    /// Reads the dataset up to and including the phase `until`, and keeps nothing. Plain records
    /// have no compress phase.
    pub fn profile(&self, until: Phase) -> Result<Profile> {
        self.profile_with(&ProfileOptions::new().until(until))
    }

    /// As [`profile`](Self::profile), with every choice.
    pub fn profile_with(&self, options: &ProfileOptions) -> Result<Profile> {
        self.require_supported()?;
        ensure!(
            options.repeat == 1 || self.file_bytes()?.is_some(),
            InvalidArgument,
            "a stream cannot be read repeatedly"
        );
        let mut runs: Vec<Profile> =
            (0..options.repeat).map(|_| Ok(self.measure(options)?.1)).collect::<Result<_>>()?;
        let spread = |time: &dyn Fn(&Profile) -> Duration| {
            let mut times = Vec::from_iter(runs.iter().map(time));
            times.sort();
            Spread { median: times[(times.len() - 1) / 2], min: times[0], max: times[times.len() - 1] }
        };
        let phases = Phase::ALL.iter().map(|&phase| spread(&|run| run.timings.time(phase))).collect();
        let repeats = Some(Repeats { runs: runs.len(), wall: spread(&|run| run.wall), phases })
            .filter(|repeats| repeats.runs > 1);
        let evicted = runs.iter().map(|run| run.evicted).min().flatten();
        runs.sort_by_key(|run| run.wall);
        Ok(Profile { repeats, evicted, ..runs.swap_remove((runs.len() - 1) / 2) })
    }

    /// Asks the system to drop the part files from its page cache, and says whether they left it.
    pub fn evict(&self) -> Result<bool> {
        let mut evicted = !self.local_files().is_empty();
        for path in self.local_files() {
            evicted &= os::evict(&std::fs::File::open(path).in_file(path)?);
        }
        Ok(evicted && self.cached_share().is_none_or(|share| share <= STILL_CACHED))
    }

    fn cached_share(&self) -> Option<f64> {
        let files = self.local_files();
        let (mut cached, mut total) = (0.0, 0.0);
        for path in files.iter().step_by(files.len().div_ceil(16).max(1)) {
            let bytes = path.metadata().ok()?.len() as f64;
            cached += bytes * os::cached_share(path, CACHE_SAMPLES / files.len().min(16))?;
            total += bytes;
        }
        (total > 0.0).then(|| cached / total)
    }

    fn measure(&self, options: &ProfileOptions) -> Result<(Option<Table>, Profile)> {
        let evicted = options.cold.then(|| self.evict()).transpose()?;
        let (file_bytes, cached, before) = (self.file_bytes()?, self.cached_share(), os::usage());
        let until = if self.kind() == Kind::Sequence { options.until.min(Phase::Deserialize) } else { options.until };
        let (findings, mut accounts) = self.read_until(until, options.detailed)?;
        accounts.watch().skip();
        let (end, usage) = (accounts.watch().mark(), before.zip(os::usage()));

        let by_thread = by_thread(&mut accounts, end);
        let mut timings = Timings::default();
        by_thread.iter().for_each(|thread| timings.merge(&thread.timings));
        let profile = Profile {
            name: self.name().to_owned(),
            kind: self.kind(),
            header: self.header().clone(),
            until,
            records: accounts.records(),
            file_bytes: file_bytes.unwrap_or(timings.bytes(Phase::Io)),
            shape: findings.shape.or_else(|| self.census().ok()?.grid.stated()),
            nnz: findings.nnz,
            threads: by_thread.len(),
            wall: Duration::from_nanos(end.saturating_sub(accounts.start)),
            timings,
            waiting: by_thread.iter().map(|thread| thread.waiting).sum(),
            chunks: findings
                .table
                .as_ref()
                .map(Table::summary)
                .or(findings.frame.as_ref().map(Frame::summary))
                .cloned(),
            table_bytes: findings.table.as_ref().map(Table::bytes).or(findings.frame.as_ref().map(Frame::bytes)),
            cached,
            evicted,
            minor_faults: usage.map(|(before, after)| after.minor_faults - before.minor_faults),
            major_faults: usage.map(|(before, after)| after.major_faults - before.major_faults),
            peak_bytes: usage.map(|(_, after)| after.peak_bytes),
            by_part: self.by_part(&accounts),
            by_thread,
            batches: accounts.threads.iter().map(|thread| thread.batches).sum(),
            longest_batch: Duration::from_nanos(
                accounts.threads.iter().map(|thread| thread.longest_batch).max().unwrap_or(0),
            ),
            details: options.detailed.then(|| self.details(accounts)),
            repeats: None,
            access: match (self.local_files().is_empty(), self.options.mmap) {
                _ if self.is_remote() => Access::Remote,
                (true, _) => Access::Supplied,
                (false, true) => Access::Mapped,
                (false, false) => Access::Buffered,
            },
        };
        Ok((findings.table, profile))
    }

    fn read_until(&self, until: Phase, detailed: bool) -> Result<(Findings, Accounts)> {
        match (until, self.kind()) {
            (Phase::Io | Phase::Decompress, _) => Ok((
                Findings::default(),
                scan(self, detailed, |_| Ok(Discard { decompress: until == Phase::Decompress }))?.1,
            )),
            (_, Kind::Sequence) => Ok((Findings::default(), scan(self, detailed, |_| Ok(Decode))?.1)),
            (Phase::Compress, Kind::Frame) => {
                let (frame, shape, accounts) = self.load_frame_accounted(detailed)?;
                Ok((Findings { shape: Some(shape), frame: Some(frame), ..Findings::default() }, accounts))
            }
            (Phase::Deserialize, Kind::Frame) => {
                let census = self.frame_census()?;
                let (censuses, accounts) = scan(self, detailed, |_| Ok(census.clone()))?;
                Ok((Findings { shape: Some(self.settle_frame(censuses)?.shape), ..Findings::default() }, accounts))
            }
            (Phase::Deserialize, Kind::Matrix) => {
                let (mut sinks, mut accounts) = scan(self, detailed, |_| Ok(Staging::new(self.census()?, detailed)))?;
                accounts.blocks = BlockLog::merged(sinks.iter_mut().map(|sink| sink.log.take()));
                let (shape, nonzeros) = self.settle(sinks.into_iter().map(|sink| sink.census))?;
                self.check_count(nonzeros)?;
                accounts.watch().lap(Phase::Deserialize, 0);
                Ok((Findings { shape: Some(shape), nnz: Some(nonzeros.count), ..Findings::default() }, accounts))
            }
            (Phase::Compress, Kind::Matrix) => {
                let (table, accounts) = self.load_accounted(detailed)?;
                Ok((
                    Findings { shape: Some(table.shape()), nnz: Some(table.nnz()), table: Some(table), frame: None },
                    accounts,
                ))
            }
        }
    }

    fn by_part(&self, accounts: &Accounts) -> Vec<PartProfile> {
        let mut parts = Vec::from_iter(self.parts().iter().map(|name| PartProfile {
            name: name.clone(),
            records: 0,
            timings: Timings::default(),
        }));
        for (&part, (records, timings)) in accounts.threads.iter().flat_map(|thread| &thread.parts) {
            parts[part].records += records;
            parts[part].timings.merge(timings);
        }
        parts
    }

    fn details(&self, accounts: Accounts) -> Details {
        let mut batches = Vec::from_iter(accounts.threads.into_iter().flat_map(|thread| thread.batch_nanos));
        batches.sort_unstable();
        let percentile = |percent: usize| {
            Duration::from_nanos(
                batches.get((batches.len() * percent).div_ceil(100).wrapping_sub(1)).copied().unwrap_or(0),
            )
        };
        let (log, time) = (accounts.blocks.as_ref(), |nanos: f64| Duration::from_nanos(nanos as u64));
        let kinds =
            BlockKind::ALL.iter().zip(log.iter().flat_map(|log| log.kinds)).filter(|(_, total)| total.count > 0);
        let slowest = log.iter().flat_map(|log| &log.slowest).map(|block| BlockProfile {
            index: block.index,
            kind: block.kind,
            file: self.part_name(block.place.part).to_owned(),
            offset: block.place.offset,
            bytes: block.bytes,
            time: time(block.nanos),
        });
        Details {
            median_batch: percentile(50),
            p99_batch: percentile(99),
            by_block_type: kinds
                .map(|(&kind, total)| BlockTypeProfile {
                    kind,
                    count: total.count,
                    bytes: total.bytes,
                    nnz: total.nonzeros,
                    time: time(total.nanos),
                })
                .collect(),
            slowest_blocks: slowest.collect(),
            density: log.map(|log| log.density.clone()),
        }
    }
}

fn by_thread(accounts: &mut Accounts, end: u64) -> Vec<ThreadProfile> {
    let start = accounts.start;
    let threads = accounts.threads.iter_mut().enumerate().map(|(number, account)| {
        // A helper has no work before it starts and after it ends; the caller's thread is always there.
        let absent =
            if number == 0 { 0 } else { account.born.saturating_sub(start) + end.saturating_sub(account.watch.mark()) };
        let mut laps = account.watch.laps.take().unwrap_or_default();
        laps.iter_mut()
            .for_each(|lap| lap.nanos = lap.nanos.start.saturating_sub(start)..lap.nanos.end.saturating_sub(start));
        ThreadProfile {
            records: account.records(),
            timings: account.watch.timings,
            waiting: Duration::from_nanos(account.watch.waiting + absent),
            laps,
        }
    });
    threads.collect()
}
