//! Record batches through Arrow's C stream interface.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};
use std::{fmt, io};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::ArrowError;

use super::Batches;
use crate::convert::Window;
use crate::dataset::{Dataset, Kind};
use crate::error::{ErrorKind, Result, error};
use crate::scan::{BlockMap, Region};

/// An `ArrowArrayStream` of [Arrow's C stream interface], with that struct's layout, so any version
/// of any Arrow library can take it. Dropping it releases it, unless a consumer has moved it out.
///
/// ```
/// use arrow_array::ffi_stream::RecordBatchStreamReader;
/// use seqblock::Dataset;
/// use seqblock::convert::Window;
///
/// let mut stream = Dataset::open("testdata/digits")?.into_arrow(&Window::all().cols(..8))?;
/// // SAFETY: the pointer is to a live `ArrowArrayStream`.
/// let batches = unsafe { RecordBatchStreamReader::from_raw(stream.as_mut_ptr().cast()) }?;
/// assert_eq!(batches.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 1797);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [Arrow's C stream interface]: https://arrow.apache.org/docs/format/CStreamInterface.html
#[repr(transparent)]
pub struct ArrowStream(FFI_ArrowArrayStream);

impl ArrowStream {
    /// The address to give to a consumer, as a `struct ArrowArrayStream *`.
    pub fn as_mut_ptr(&mut self) -> *mut std::ffi::c_void {
        (&raw mut self.0).cast()
    }
}

impl fmt::Debug for ArrowStream {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ArrowStream").finish_non_exhaustive()
    }
}

impl Dataset<'static> {
    /// The rows of a matrix or frame, or plain records, in order as Arrow record batches. The
    /// columns are those of [`Format::Arrow`](crate::convert::Format::Arrow).
    ///
    /// A thread reads a little ahead of the consumer, and ends when the stream is released. A fault
    /// that is met after this call is the error of the stream's `get_next`.
    pub fn into_arrow(self, window: &Window) -> Result<ArrowStream> {
        self.require_supported()?;
        let (region, (sender, receiver)) = (window.0.clone(), sync_channel(0));
        let thread = thread::Builder::new().spawn(move || {
            self.give_batches(&region, |batch| {
                sender.send(batch).map_err(|_| error!(Cancelled, "the stream was released"))
            })
        })?;
        let mut feed = Feed(Some((receiver, thread)));
        let schema = feed.receive()?.ok_or_else(|| error!(Io, "the reading thread sent no schema"))?.schema();
        let batches = std::iter::from_fn(move || {
            let batch = feed.receive().map_err(|error| match error.kind() {
                ErrorKind::OutOfMemory => ArrowError::MemoryError(error.to_string()),
                _ => ArrowError::IoError(error.to_string(), io::Error::other(error)),
            });
            batch.transpose()
        });
        Ok(ArrowStream(FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)))))
    }
}

impl Dataset<'_> {
    /// As [`into_arrow`](Dataset::into_arrow), but each batch is given to `take` as a stream of its own,
    /// so that a fault stays an [`Error`](crate::Error). The first batch has no rows.
    pub fn for_each_arrow_batch(
        &self,
        window: &Window,
        mut take: impl FnMut(ArrowStream) -> Result<()> + Send,
    ) -> Result<()> {
        self.require_supported()?;
        self.give_batches(&window.0, |batch| {
            let schema = batch.schema();
            take(ArrowStream(FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)))))
        })
    }

    /// Gives an empty batch for the schema, and then the rows.
    fn give_batches(&self, region: &Region, mut send: impl FnMut(RecordBatch) -> Result<()> + Send) -> Result<()> {
        let map = (self.kind() == Kind::Matrix).then(|| BlockMap::new(self, region)).transpose()?;
        let batches = match &map {
            Some(map) => Batches::of_matrix(map)?,
            None => Batches::of_table(self.row_groups(region)?),
        };
        send(RecordBatch::new_empty(batches.schema.clone()))?;
        batches.for_each(send).map(drop)
    }
}

/// The reading thread and its batches, until it has ended.
struct Feed(Option<(Receiver<RecordBatch>, JoinHandle<Result<()>>)>);

impl Feed {
    fn receive(&mut self) -> Result<Option<RecordBatch>> {
        match self.0.as_ref().and_then(|(receiver, _)| receiver.recv().ok()) {
            Some(batch) => Ok(Some(batch)),
            None => self.stop().map(|()| None),
        }
    }

    fn stop(&mut self) -> Result<()> {
        let Some((receiver, thread)) = self.0.take() else { return Ok(()) };
        drop(receiver);
        // A panic must not unwind into a consumer in another language.
        thread.join().unwrap_or_else(|_| Err(error!(Io, "the reading thread panicked")))
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
