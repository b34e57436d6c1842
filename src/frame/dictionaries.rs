//! The `.dict` file, in which SystemDS keeps the dictionaries that a frame's blocks share.

use std::collections::HashMap;
use std::path::PathBuf;

use super::array::Array;
use super::vector::Vector;
use crate::dataset::{Dataset, beside};
use crate::error::{Result, ensure, error};
use crate::sequence::Record;
use crate::writable::{Input, Writable};

const VALUE_CLASS: &str = "org.apache.sysds.runtime.frame.data.columns.ArrayWrapper";

/// By column, from 0.
pub(super) type Dictionaries = HashMap<u64, Vector>;

pub(crate) fn find(dataset: &Dataset<'_>) -> Result<Option<PathBuf>> {
    let data = dataset.named_parts().first().into_iter().flat_map(|part| [dataset.name(), part]);
    let described = dataset.mtd.as_ref().map(|mtd| mtd.path.with_extension("dict"));
    for path in data.map(|path| beside(path, ".dict")).chain(described) {
        if dataset.options.files.exists(&path)? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

fn add(dictionaries: &mut Dictionaries, record: &Record<'_>) -> Result<()> {
    let (col, mut input): (i64, _) = (Input::new(record.key()).read_all()?, Input::new(record.value()));
    ensure!(col >= 0, Corrupt, "a dictionary is for column {col}");
    let len = input.count()?;
    let array = Array::dictionary(&mut input, len, 0)?;
    input.finish()?;
    let earlier = dictionaries.insert(col as u64, Vector::as_stored(&array, None)?);
    ensure!(earlier.is_none(), Inconsistent, "column {} has more than one dictionary", col as u64 + 1);
    Ok(())
}

/// The dictionaries beside `dataset`, which are none for most frames.
pub(super) fn read(dataset: &Dataset<'_>) -> Result<Dictionaries> {
    let mut dictionaries = Dictionaries::new();
    let Some(path) = find(dataset)? else { return Ok(dictionaries) };
    let file = dataset.options.for_side_file().open(&path)?;
    let (key, value) = (file.header().key_class(), file.header().value_class());
    if !i64::accepts(key) || value != VALUE_CLASS {
        return Err(error!(WrongFormat, "not a frame's dictionaries: its records map {key} to {value}").in_file(&path));
    }
    file.for_each_record(|record| add(&mut dictionaries, &record).map(|()| true).map_err(|error| record.blame(error)))?;
    Ok(dictionaries)
}
