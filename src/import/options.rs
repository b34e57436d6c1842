//! How a file in another format is read.

use std::io::Read;
use std::path::Path;

use super::{Import, Input};
use crate::convert::Format;
use crate::error::{Result, ensure};
use crate::{Kind, ReadOptions};

/// How to read another format. What is not set is inferred, or is an error where the file leaves it
/// open. Opening fails on a setting that cannot apply to the format.
#[derive(Clone)]
pub struct ImportOptions {
    pub(super) format: Format,
    pub(super) read: ReadOptions,
    pub(super) kind: Option<Kind>,
    pub(super) allow_rounding: bool,
    pub(super) separator: Option<u8>,
    pub(super) decimal: Option<u8>,
    pub(super) header: Option<bool>,
    pub(super) keep_blank_rows: bool,
    /// Of the keys and of the values.
    pub(super) classes: [Option<String>; 2],
}

impl ImportOptions {
    /// Reads `format`, inferring all else.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            read: ReadOptions::new(),
            kind: None,
            allow_rounding: false,
            separator: None,
            decimal: None,
            header: None,
            keep_blank_rows: false,
            classes: [None, None],
        }
    }

    /// Takes the threads, the limits, the progress callback and the `.mtd` from `read`.
    #[must_use]
    pub fn read_options(self, read: ReadOptions) -> Self {
        Self { read, ..self }
    }

    /// Sets what to make. By default numbers become a matrix, and a table with text a frame.
    #[must_use]
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Rounds a number that no double holds exactly, such as 2^53 + 1, instead of failing.
    #[must_use]
    pub fn allow_rounding(self, allow_rounding: bool) -> Self {
        Self { allow_rounding, ..self }
    }

    /// Sets the byte between the cells of a CSV file. A space stands for any run of spaces.
    #[must_use]
    pub fn separator(self, separator: u8) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Sets a CSV file's decimal mark, `.` or `,`. The other one may then group thousands.
    #[must_use]
    pub fn decimal(self, decimal: u8) -> Self {
        Self { decimal: Some(decimal), ..self }
    }

    /// Says whether a CSV file's first row names the columns.
    #[must_use]
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Reads a CSV row whose cells are all empty as missing values, instead of skipping it.
    #[must_use]
    pub fn keep_blank_rows(self, keep_blank_rows: bool) -> Self {
        Self { keep_blank_rows, ..self }
    }

    /// Sets the class of plain records' keys: a full name, or a short one such as `IntWritable`.
    #[must_use]
    pub fn key_class(mut self, class: impl Into<String>) -> Self {
        self.classes[0] = Some(class.into());
        self
    }

    /// Sets the class of their values, likewise.
    #[must_use]
    pub fn value_class(mut self, class: impl Into<String>) -> Self {
        self.classes[1] = Some(class.into());
        self
    }

    /// Opens a file. A remote one is copied to a temporary file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Import> {
        self.check()?;
        let options = self.clone().read_options(self.read.for_one_input());
        Ok(options.import(Input::open(&options.read.files, path.as_ref())?))
    }

    /// Copies a stream to a temporary file, since most formats are read twice or out of order.
    pub fn open_reader(&self, name: impl AsRef<Path>, reader: impl Read) -> Result<Import> {
        self.check()?;
        Ok(self.import(Input::spill(name.as_ref(), reader)?))
    }

    fn import(&self, input: Input) -> Import {
        Import { input, options: self.clone(), notes: Default::default() }
    }

    fn check(&self) -> Result<()> {
        let is_csv = matches!(self.format, Format::Csv | Format::Tsv | Format::Text);
        let has_columns = is_csv || matches!(self.format, Format::Parquet | Format::Arrow);
        let is_jsonl = self.format == Format::Jsonl;
        let settings = [
            ("--separator", self.separator.is_some(), is_csv),
            ("--decimal", self.decimal.is_some(), is_csv),
            ("--header or --no-header", self.header.is_some(), is_csv),
            ("--keep-blank-rows", self.keep_blank_rows, is_csv),
            ("--as frame", self.kind == Some(Kind::Frame), has_columns),
            ("--to sequence", self.kind == Some(Kind::Sequence), is_jsonl),
            ("--key-class or --value-class", self.classes != [None, None], is_jsonl),
            ("--split", self.read.reader.split.is_some(), false),
            ("--mtd", self.read.mtd.is_some(), self.format == Format::Ijv),
            ("--ignore-nnz", self.read.ignore_nnz, self.format == Format::Ijv),
        ];
        for (name, is_set, applies) in settings {
            ensure!(applies || !is_set, InvalidArgument, "{name} does not apply to {} input", self.format.name());
        }
        let separates = |byte: u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"\"\r\n+-.".contains(&byte);
        ensure!(self.separator.is_none_or(separates), InvalidArgument, "that character cannot separate cells");
        ensure!(matches!(self.decimal, None | Some(b'.' | b',')), InvalidArgument, "the decimal mark is . or ,");
        Ok(())
    }
}
