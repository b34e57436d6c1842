//! From SequenceFiles to SequenceFiles, with another codec, block size or number of parts.

use std::path::{Path, PathBuf};

use super::{MatrixWriter, Output, SetWriter, WriteOptions, Written, refuse_input};
use crate::convert::Window;
use crate::dataset::{Dataset, Kind};
use crate::error::{Result, ensure};
use crate::frame::{self, FrameGroups};
use crate::scan::BlockMap;
use crate::sequence::WriterOptions;

impl Dataset<'_> {
    /// Writes `window` of the dataset anew. Binary cells become blocks, and plain records keep their
    /// classes, metadata and order.
    pub fn rewrite(&self, path: impl AsRef<Path>, window: &Window, options: &WriteOptions) -> Result<Written> {
        self.require_supported()?;
        let (path, options) = (path.as_ref(), options.sparing(self.input_paths()).within(self.options.reader.limits));
        match self.kind() {
            Kind::Matrix => self.rewrite_matrix(path, window, &options),
            Kind::Frame => self.rewrite_frame(path, window, &options),
            Kind::Sequence => self.rewrite_records(path, window, &options),
        }
    }

    fn rewrite_frame(&self, path: &Path, window: &Window, options: &WriteOptions) -> Result<Written> {
        let mut groups = FrameGroups::new(self, &window.0)?;
        let types = groups.types.clone();
        frame::write_as(&mut groups, &types, path, options)
    }

    fn rewrite_matrix(&self, path: &Path, window: &Window, options: &WriteOptions) -> Result<Written> {
        let map = BlockMap::new(self, &window.0)?;
        let mut writer = MatrixWriter::create(path, map.width(), options)?;
        writer.expect_rows(map.height());
        map.for_each_slab(&mut writer, |(): &mut (), slab, turn| {
            turn.with(|writer| slab.for_each_stretch(|row, col, values| writer.put(row, col, values)))
        })?;
        Ok(Written { input_shape: Some(map.shape), ..writer.finish(map.height())? })
    }

    fn rewrite_records(&self, path: &Path, window: &Window, options: &WriteOptions) -> Result<Written> {
        ensure!(window.0.cols == (0, None), InvalidArgument, "plain records have no columns to choose from");
        let mut set = SetWriter::create(path, &WriterOptions::like(self.header()), options)?;
        let (first, mut end) = (window.0.rows.0, window.0.rows.1.unwrap_or(u64::MAX));
        if options.parts > 1 {
            // Each part takes a stretch of the records, so that their order stays.
            self.make_seekable()?;
            end = end.min(self.info(true)?.records.unwrap_or(0));
        }
        let (per_part, mut seen) = (end.saturating_sub(first).div_ceil(options.parts as u64).max(1), 0);
        self.for_each_record(|record| {
            if (first..end).contains(&seen) {
                set.append((seen - first) / per_part, record.key(), record.value())?;
            }
            seen += 1;
            Ok(seen < end)
        })?;
        Ok(Written { rows: seen.min(end).saturating_sub(first), bytes: set.finish(None)?, input_shape: None })
    }

    /// Starts a file that appears when it is complete, and that can never take the input's place.
    pub fn create_output(&self, path: impl AsRef<Path>, replace: bool) -> Result<Output> {
        refuse_input(path.as_ref(), &self.input_paths())?;
        Output::create(path.as_ref(), replace)
    }

    /// The files and folders that no output may replace or lie in.
    pub(crate) fn input_paths(&self) -> Vec<PathBuf> {
        let own = [self.name()].into_iter().filter(|_| !self.named_parts().is_empty()).chain(self.picked_from());
        let dictionaries = own.clone().map(|path| crate::dataset::beside(path, ".dict"));
        let others = self.options.mtd.iter().chain(self.original.iter().flat_map(|original| &original.files)).cloned();
        own.map(Path::to_owned).chain(dictionaries).chain(self.named_parts().iter().cloned()).chain(others).collect()
    }
}
