//! Copies the records that an inspection found intact.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::frames::{KeptRows, cols_of, rows_of};
use super::gaps::uncovered;
use super::part::Part;
use super::walk::Observer;
use super::{Inspection, MOST_LISTED, Salvage};
use crate::dataset::Dataset;
use crate::error::{Error, Result, error};
use crate::matrix::{BlockIndex, Storage};
use crate::sequence::{Compression, Record, WriterOptions};
use crate::write::{SetWriter, Unfinished, WriteOptions, matrix_mtd};

/// What a dataset that is a salvaged copy knows of its original.
pub(crate) struct Original {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) salvage: Salvage,
    /// Holds the copy, and removes it when dropped.
    _folder: Unfinished,
}

struct Copier<'c> {
    set: SetWriter,
    contents: &'c Contents,
    disputed: &'c HashSet<BlockIndex>,
    frame_rows: Option<&'c KeptRows>,
    name: &'c Path,
    kept: HashSet<BlockIndex>,
    nnz: u64,
    frame_cols: u64,
    salvage: Salvage,
}

impl Observer for Copier<'_> {
    fn record(&mut self, record: Record<'_>) -> Result<()> {
        if let Contents::Matrix(storage, _) = self.contents {
            let (index, block) = storage.parse(&record)?;
            self.kept.try_reserve(1)?;
            if self.disputed.contains(&index) || !self.kept.insert(index) {
                return Ok(());
            }
            self.nnz += block.try_nonzeros()?.count;
        }
        let mut new_key = None;
        if let Some(kept) = self.frame_rows {
            let start = kept.new_start(&rows_of(&record)?).filter(|&start| self.kept.insert(BlockIndex::new(start, 0)));
            let Some(start) = start else { return Ok(()) };
            self.frame_cols = cols_of(&record)?;
            new_key = Some((start + 1).to_be_bytes());
        }
        self.salvage.records += 1;
        self.set.append(0, new_key.as_ref().map_or(record.key(), |key| key), record.value())
    }

    fn fault(&mut self, _: Error) {}

    fn loss(&mut self, bytes: Range<u64>) {
        let lost = &mut self.salvage.lost_bytes;
        match lost.last_mut() {
            Some((name, last)) if name == self.name && last.end == bytes.start => last.end = bytes.end,
            _ => lost.extend((lost.len() < MOST_LISTED && !bytes.is_empty()).then(|| (self.name.to_owned(), bytes))),
        }
    }
}

impl<'a> Inspection<'a> {
    /// Writes every intact record to one new file, with the input's classes and compression. A
    /// matrix gets a `.mtd` that counts what was kept. The input is never changed.
    pub fn salvage(&self, path: impl AsRef<Path>, replace: bool) -> Result<Salvage> {
        let compression = self.input.reference.as_ref().map_or(Compression::None, Compression::of);
        let options = WriteOptions::new().replace(replace).checksums(!self.input.options.ignore_crc);
        self.copy_to(path.as_ref(), &options.compression(compression))
    }

    /// The dataset without its damage. If there is any, that is a salvaged copy in the system's
    /// temporary folder, which lasts as long as the dataset.
    pub(crate) fn into_dataset(self) -> Result<Dataset<'a>> {
        if self.is_ok() {
            return self.input.dataset();
        }
        let folder = Unfinished::beside(&std::env::temp_dir().join("salvaged"))?;
        let path = folder.path().join("salvaged");
        let salvage = self.copy_to(&path, &WriteOptions::new().checksums(false))?;
        let mut options = self.input.options.clone();
        options.mtd = None;
        Ok(Dataset::from_paths(&[&path], options)?
            .standing_in_for(self.input.name(), Original { files: self.inputs(), salvage, _folder: folder }))
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let input = &self.input;
        let files = input.paths.iter().chain(&input.found.parts).chain(&input.found.picked_from);
        files.chain(&input.options.mtd).chain(&input.options.header_like).cloned().collect()
    }

    fn copy_to(&self, path: &Path, options: &WriteOptions) -> Result<Salvage> {
        let input = &self.input;
        let Some(header) =
            input.reference.as_ref().filter(|header| header.codec().is_some() || header.codec_class().is_none())
        else {
            let cause = self.faults.first().map_or("", Error::message);
            return Err(error!(
                WrongFormat,
                "no header can be used ({cause}); name a sound part of the same job with --like"
            )
            .in_file(input.name()));
        };
        let contents = self.contents.as_ref().expect("there is a header");
        let faults = self.faults.len() as u64 + self.unlisted_faults;
        let mut copier = Copier {
            set: SetWriter::create(path, &WriterOptions::like(header), &options.sparing(self.inputs()))?,
            contents,
            disputed: &self.disputed,
            frame_rows: self.frame_rows.as_ref(),
            name: input.name(),
            kept: HashSet::new(),
            nnz: 0,
            frame_cols: 0,
            salvage: Salvage { records: 0, faults, lost_bytes: Vec::new(), lost_cells: Vec::new() },
        };
        let meter = input.meter();
        for (part, name) in input.found.parts.iter().enumerate() {
            copier.name = name;
            let part = Part::open(input, part)?;
            match part.walk(input, contents)? {
                Some(mut walk) => {
                    let start = walk.start(&mut copier, &meter)?;
                    walk.run(start, part.len, &mut copier, &meter)?;
                }
                None => copier.loss(0..part.len),
            }
        }
        let Copier { set, kept, nnz, frame_cols, mut salvage, .. } = copier;
        if matches!(contents, Contents::Frame(_)) {
            return self.finish_frame(set, salvage, frame_cols);
        }
        let (Contents::Matrix(storage, _), Some(shape)) = (contents, self.shape) else {
            return set.finish(None).map(|_| salvage);
        };
        if faults > 0 && *storage == Storage::Blocks {
            let mut kept = Vec::from_iter(kept);
            kept.sort_unstable();
            salvage.lost_cells = uncovered(shape, &kept).take(MOST_LISTED).collect();
        }
        // An inferred shape stays so: a .mtd would pass it off as known.
        let block = (*storage == Storage::Blocks).then_some((shape.block_rows, shape.block_cols));
        set.finish((!shape.inferred).then(|| matrix_mtd((shape.rows, shape.cols), block, nnz))).map(|_| salvage)
    }

    /// The copy gets the input's dictionaries, and its `.mtd` with the rows that are left.
    fn finish_frame(&self, set: SetWriter, mut salvage: Salvage, kept_cols: u64) -> Result<Salvage> {
        let input = &self.input;
        if let Some(dictionaries) = input.described().as_ref().map_or(Ok(None), crate::frame::find_dictionaries)? {
            set.copy_dictionaries(input.options.files.open(&dictionaries)?)?;
        }
        let mut fields = input.mtd.as_ref().map(|mtd| serde_json::Value::Object(mtd.fields.clone()));
        if let Some(kept) = &self.frame_rows {
            let [rows, cols] = input.mtd.as_ref().map_or([None; 2], |mtd| mtd.size);
            salvage.lost_cells =
                kept.gaps(rows).map(|rows| (rows, 0..cols.unwrap_or(kept_cols))).take(MOST_LISTED).collect();
            fields.iter_mut().for_each(|fields| fields["rows"] = kept.count().into());
        }
        set.finish(fields).map(|_| salvage)
    }
}
