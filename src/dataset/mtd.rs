//! The `.mtd` file, in which SystemML and SystemDS describe a matrix.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{ReadOptions, Shape};
use crate::error::{InFile, Result, error};
use crate::matrix::Nonzeros;

/// What a `.mtd` states. Java writes -1 for a figure that it does not know.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mtd {
    pub(crate) path: PathBuf,
    /// The rows and the columns.
    pub(crate) size: [Option<u64>; 2],
    pub(crate) block: [Option<u64>; 2],
    pub(crate) nnz: Option<u64>,
    /// All that it says, those figures included.
    pub(crate) fields: Map<String, Value>,
}

impl Mtd {
    /// What stands in for a `.mtd` where the shape is known by other means.
    pub(crate) fn of(shape: Shape) -> Self {
        let block = [shape.block_rows, shape.block_cols].map(|side| Some(side.max(1)));
        Self { size: [Some(shape.rows), Some(shape.cols)], block, ..Self::default() }
    }

    pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        let fields =
            crate::json::read(&options.files, path, options.reader.limits, "a .mtd, which is one JSON object")?;
        Ok(Self { path: path.to_owned(), ..Self::from_fields(fields).in_file(path)? })
    }

    pub(crate) fn check_count(&self, found: Nonzeros) -> Result<()> {
        match self.nnz {
            Some(stated) if stated != found.count && stated != found.count + found.listed_zeros => {
                let (found, mtd) = (found.count, self.path.display());
                let cause = "a part or a record may be lost, or the .mtd stale; --ignore-nnz reads what is there";
                Err(error!(Inconsistent, "the blocks hold {found} non-zeros, but {mtd} says {stated}: {cause}"))
            }
            _ => Ok(()),
        }
    }

    fn from_fields(fields: Map<String, Value>) -> Result<Self> {
        let figure = |key: &str| fields.get(key).map_or(Ok(None), |value| figure(key, value));
        let side = |key: &str| Ok::<_, crate::Error>(figure(key)?.filter(|&side| side > 0));
        let (height, width) = (side("rows_in_block")?, side("cols_in_block")?);
        Ok(Self {
            path: PathBuf::new(),
            size: [figure("rows")?, figure("cols")?],
            block: [height.or(width), width.or(height)],
            nnz: figure("nnz")?,
            fields,
        })
    }
}

/// A count, which an editor may have put in quotes or given a decimal point.
fn figure(key: &str, value: &Value) -> Result<Option<u64>> {
    let number = match value {
        Value::Null => return Ok(None),
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        other => other.clone(),
    };
    let exact_float = || number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() <= 2_f64.powi(53));
    match number.as_i64().or_else(|| Some(exact_float()? as i64)) {
        Some(-1) => Ok(None),
        Some(count @ 0..) => Ok(Some(count as u64)),
        _ => Err(error!(Corrupt, "\"{key}\" is {value}, which is not a count")),
    }
}
