//! What a dataset is, from as little reading as possible.

use std::fmt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::dataset::{Dataset, Kind, Shape};
use crate::error::{ErrorKind, Result};
use crate::frame::Schema;
use crate::matrix::{Content, Storage};
use crate::scan::{Discard, Outline, scan};
use crate::sequence::Header;
use crate::terminal::printable;
use crate::units::{Bytes, Count};

/// A description of a [`Dataset`]. It displays, and serializes, as `seqblock info` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// What the records hold.
    pub kind: Kind,
    /// The first part's header.
    pub header: Header,
    /// The number of part files.
    pub parts: usize,
    /// Their size, which a stream does not have.
    pub file_bytes: Option<u64>,
    /// The `.mtd` in use.
    pub mtd: Option<PathBuf>,
    /// The shape of a matrix or frame. Binary cells count as blocks of 1 × 1.
    pub shape: Option<Shape>,
    /// The names and types of a frame's columns.
    pub schema: Option<Schema>,
    /// The non-zeros, as the `.mtd` states them.
    pub nnz: Option<u64>,
    /// The number of records, if they were counted.
    pub records: Option<u64>,
    /// Why the dataset cannot be read further, such as an unknown codec.
    pub obstacle: Option<String>,
}

impl Dataset<'_> {
    /// Describes the dataset from its first header and its `.mtd`. It reads on only to count the
    /// records, if asked to, or to infer a shape that no `.mtd` gives, or to find a frame's names.
    pub fn info(&self, count_records: bool) -> Result<Info> {
        let codec = self.header().codec_class().map(|class| crate::codec::Coder::new(crate::Codec::require(class)?));
        let obstacle =
            self.require_supported().err().or(codec.and_then(Result::err)).map(|error| error.message().to_owned());
        let mut info = Info {
            kind: self.kind(),
            header: self.header().clone(),
            parts: self.parts().len(),
            file_bytes: self.file_bytes()?,
            mtd: self.mtd.as_ref().and(self.options.mtd.clone()),
            shape: self.census().ok().and_then(|census| census.grid.stated()),
            nnz: self.mtd.as_ref().and_then(|mtd| mtd.nnz),
            schema: None,
            records: None,
            obstacle,
        };
        if info.kind == Kind::Matrix && info.shape.is_none() && info.obstacle.is_none() {
            let (outlines, accounts) = scan(self, false, |_| self.census().map(Outline))?;
            info.records = Some(accounts.records());
            match self.settle(outlines.into_iter().map(|outline| outline.0)) {
                Ok((shape, _)) => info.shape = Some(shape),
                Err(error) => info.obstacle = Some(error.to_string()),
            }
        } else if info.kind == Kind::Frame && info.obstacle.is_none() {
            match self.describe_frame(count_records) {
                Ok((outline, records)) => {
                    (info.shape, info.schema, info.records) = (Some(outline.shape), Some(outline.schema), records)
                }
                Err(error) if error.kind() == ErrorKind::Unsupported => info.obstacle = Some(error.to_string()),
                Err(error) => return Err(error),
            }
        } else if count_records {
            info.records = Some(scan(self, false, |_| Ok(Discard { decompress: false }))?.1.records());
        }
        Ok(info)
    }

    /// The shape of a matrix or frame, from its `.mtd` or else from a pass over its blocks.
    pub fn shape(&self) -> Result<Shape> {
        if self.kind() == Kind::Frame {
            return Ok(self.describe_frame(false)?.0.shape);
        }
        if let Some(shape) = self.census()?.grid.stated() {
            return Ok(shape);
        }
        let (outlines, _) = scan(self, false, |_| self.census().map(Outline))?;
        Ok(self.settle(outlines.into_iter().map(|outline| outline.0))?.0)
    }
}

impl Info {
    fn to_json(&self) -> Value {
        let header = &self.header;
        let metadata: serde_json::Map<_, _> =
            header.metadata().iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        json!({
            "kind": self.kind.name(),
            "version": header.version(),
            "key_class": header.key_class(),
            "value_class": header.value_class(),
            "compression": header.mode().name(),
            "codec": header.codec().map(crate::Codec::name),
            "codec_class": header.codec_class(),
            "metadata": metadata,
            "parts": self.parts,
            "file_bytes": self.file_bytes,
            "mtd": self.mtd.as_ref().map(|path| path.to_string_lossy()),
            "rows": self.shape.map(|shape| shape.rows),
            "cols": self.shape.map(|shape| shape.cols),
            "block_rows": self.shape.map(|shape| shape.block_rows),
            "block_cols": self.shape.map(|shape| shape.block_cols),
            "shape_inferred": self.shape.map(|shape| shape.inferred),
            "names": self.schema.as_ref().map(|schema| &schema.names),
            "types": self.schema.as_ref().map(|schema| Vec::from_iter(schema.types.iter().map(|ty| ty.name()))),
            "nnz": self.nnz,
            "records": self.records,
            "obstacle": self.obstacle,
        })
    }
}

impl serde::Serialize for Info {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl fmt::Display for Info {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = &self.header;
        let mut line = |name: &str, text: Option<String>| {
            text.map_or(Ok(()), |text| writeln!(out, "{name:<13}{}", printable(&text)))
        };
        let in_cells = matches!(Content::of(header), Content::Matrix(_, Storage::Cells));
        line("kind", Some(format!("{}{}", self.kind.name(), if in_cells { " of binary cells" } else { "" })))?;
        line("shape", self.shape.map(|shape| shape.to_string()))?;
        line(
            "blocks",
            self.shape
                .filter(|_| !in_cells)
                .map(|shape| format!("{} x {}", Count(shape.block_rows), Count(shape.block_cols))),
        )?;
        line("non-zeros", self.nnz.map(|nnz| Count(nnz).to_string()))?;
        line("records", self.records.map(|records| Count(records).to_string()))?;
        line("parts", Some(Count(self.parts as u64).to_string()))?;
        line("size", self.file_bytes.map(|bytes| Bytes(bytes).to_string()))?;
        line(".mtd", self.mtd.as_ref().map(|path| path.display().to_string()))?;
        line("version", Some(header.version().to_string()))?;
        line("key class", Some(header.key_class().to_owned()))?;
        line("value class", Some(header.value_class().to_owned()))?;
        line("compression", Some(header.mode().name().to_owned()))?;
        line(
            "codec",
            header
                .codec_class()
                .map(|class| format!("{} ({class})", header.codec().map_or("unknown", crate::Codec::name))),
        )?;
        for (name, value) in header.metadata() {
            line("metadata", Some(format!("{name} = {value}")))?;
        }
        for (name, ty) in self.schema.iter().flat_map(|schema| schema.names.iter().zip(&schema.types)) {
            line("column", Some(format!("{:<10}{name}", ty.name())))?;
        }
        line("unreadable", self.obstacle.clone())
    }
}
