//! What went wrong, and where.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::store::without_secrets;
use crate::terminal::printable;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system, or the caller's reader or writer, failed.
    Io,
    /// The file stops inside its header or a record.
    Truncated,
    /// The bytes break the format's rules.
    Corrupt,
    /// The input is something other than what was asked for, such as a CSV file.
    WrongFormat,
    /// The input is sound, but uses a codec or class that this build does not read.
    Unsupported,
    /// Blocks, parts and the `.mtd` contradict each other, or leave the shape open.
    Inconsistent,
    /// The input passes one of the [`Limits`](crate::Limits).
    LimitExceeded,
    /// Memory could not be allocated.
    OutOfMemory,
    /// The caller passed a value that cannot work, such as an index out of range.
    InvalidArgument,
    /// The caller's progress callback asked to stop.
    Cancelled,
}

/// A failure, with the file and byte offset where they are known.
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<PathBuf>,
    offset: Option<u64>,
    io: Option<io::Error>,
}

/// Builds an [`Error`] of the given kind from a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        $crate::Error::formatted($crate::ErrorKind::$kind, format_args!($($format)+))
    };
}

/// As [`ensure`], for hot loops. The message's figures are copied only on failure, where formatting
/// them in place would keep them out of registers.
macro_rules! ensure_hot {
    ($holds:expr, $kind:ident, $($format:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            return Err($crate::error::cold(move || $crate::error::error!($kind, $($format)+)));
        }
    }};
}

#[cold]
#[inline(never)]
pub(crate) fn cold(make: impl FnOnce() -> Error) -> Error {
    make()
}

/// Returns an [`Error`] of the given kind unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $kind:ident, $($format:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            return Err($crate::error::error!($kind, $($format)+));
        }
    }};
}
pub(crate) use {ensure, ensure_hot, error};

impl Error {
    /// An error with no location, as a [`Writable`](crate::writable::Writable) of your own returns.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), file: None, offset: None, io: None }))
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn formatted(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self::new(kind, message.to_string())
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause in words, without the location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file at fault.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The offset in [`file`](Self::file) of the header field, record or BLOCK batch at fault.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The underlying failure of an [`ErrorKind::Io`].
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_ref()
    }

    /// Names the file, unless a layer nearer to the fault already has.
    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        self.0.file.get_or_insert_with(|| file.to_str().map_or(file.into(), |name| (*without_secrets(name)).into()));
        self
    }

    /// Gives the offset, unless a layer nearer to the fault already has.
    pub(crate) fn at(mut self, offset: u64) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// Says what was being read.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// Adds a hint.
    pub(crate) fn noting(mut self, hint: &str) -> Self {
        self.0.message = format!("{}; {hint}", self.0.message);
        self
    }

    /// Running out of bytes inside a record whose framing is whole is damage, not a cut.
    pub(crate) fn inside_record(mut self) -> Self {
        if self.0.kind == ErrorKind::Truncated {
            self.0.kind = ErrorKind::Corrupt;
        }
        self
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io, cause.to_string());
        error.0.io = Some(cause);
        error
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::new(ErrorKind::OutOfMemory, "out of memory: the system refused an allocation")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            write!(out, "{}: ", printable(&file.to_string_lossy()))?;
        }
        if let Some(offset) = self.offset() {
            write!(out, "at offset {offset}: ")?;
        }
        out.write_str(&printable(self.message()))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// Adds the file's name to any failure that converts to an [`Error`].
pub(crate) trait InFile<T> {
    fn in_file(self, file: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, file: &Path) -> Result<T> {
        self.map_err(|cause| cause.into().in_file(file))
    }
}
