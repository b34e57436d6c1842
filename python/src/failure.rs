//! The library's errors as Python exceptions.

use std::collections::TryReserveError;

use pyo3::prelude::*;

pub enum Failure {
    Library(seqblock::Error),
    Python(PyErr),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<seqblock::Error> for Failure {
    fn from(error: seqblock::Error) -> Self {
        Self::Library(error)
    }
}

impl From<TryReserveError> for Failure {
    fn from(error: TryReserveError) -> Self {
        Self::Library(error.into())
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::Python(pyo3::exceptions::PyValueError::new_err(error.to_string()))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(error) => error,
            Failure::Library(error) => {
                Python::attach(|py| exception(py, &error).map_or_else(|other| other, PyErr::from_value))
            }
        }
    }
}

fn exception<'py>(py: Python<'py>, error: &seqblock::Error) -> PyResult<Bound<'py, PyAny>> {
    let kind = error.io_error().map_or(format!("{:?}", error.kind()), |cause| format!("Io{:?}", cause.kind()));
    let number = error.io_error().and_then(std::io::Error::raw_os_error).filter(|_| cfg!(unix));
    let file = error.file().map(std::path::Path::as_os_str);
    py.import("seqblock._errors")?.call_method1("exception", (kind, error.message(), file, error.offset(), number))
}
