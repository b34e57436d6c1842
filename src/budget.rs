//! Holds the threads of one read to the limit on total memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Result, ensure};
use crate::units::Bytes;

pub(crate) struct Budget {
    limit: usize,
    used: AtomicUsize,
}

impl Budget {
    pub(crate) fn new(limit: usize, set_aside: usize) -> Self {
        Self { limit, used: AtomicUsize::new(set_aside) }
    }

    /// Changes one thread's share, which it keeps in `claimed`, to `bytes`.
    pub(crate) fn claim(&self, claimed: &mut usize, bytes: usize) -> Result<()> {
        let change = bytes.wrapping_sub(std::mem::replace(claimed, bytes));
        require(self.used.fetch_add(change, Relaxed).wrapping_add(change), self.limit)
    }
}

pub(crate) fn require(bytes: usize, limit: usize) -> Result<()> {
    ensure!(
        bytes <= limit,
        LimitExceeded,
        "this needs more memory than the limit of {}; raise it with --max-memory",
        Bytes(limit as u64)
    );
    Ok(())
}
