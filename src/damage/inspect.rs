//! Looks for every fault. Sound input takes one ordinary read; only when that fails is each part
//! walked record by record.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use super::contents::Contents;
use super::findings::Findings;
use super::frames::KeptRows;
use super::input::Input;
use super::numbering::missing_parts;
use super::part::Part;
use super::{Checks, Inspection, MOST_LISTED, stretches};
use crate::dataset::{Mtd, Place, ReadOptions};
use crate::error::{Error, ErrorKind, Result, error};
use crate::matrix::Content;
use crate::sequence::{Header, note_mangling};
use crate::source::{Source, crc_path};
use crate::{Codec, Phase};

impl ReadOptions {
    /// Reads everything that `paths` name, and lists every fault. It fails only where it cannot look.
    pub fn inspect(&self, paths: &[impl AsRef<Path>]) -> Result<Inspection<'static>> {
        Inspection::of(Input::from_paths(paths.iter().map(|path| path.as_ref().to_owned()).collect(), self)?)
    }

    /// As [`inspect`](Self::inspect), for one source. A stream is copied to a temporary file.
    pub fn inspect_source<'a, R: Read + Send + 'a>(&self, source: Source<'a, R>) -> Result<Inspection<'a>> {
        Inspection::of(Input::from_source(source.boxed(), self)?)
    }
}

impl<'a> Inspection<'a> {
    fn of(input: Input<'a>) -> Result<Self> {
        let (faults, checks, disputed) = (Vec::new(), Checks::default(), HashSet::new());
        let mut inspection = Self {
            input,
            records: 0,
            faults,
            unlisted_faults: 0,
            checks,
            contents: None,
            shape: None,
            disputed,
            frame_rows: None,
        };
        inspection.read_side_files()?;
        let input = &inspection.input;
        match input.dataset().and_then(|dataset| Ok((dataset.profile(Phase::Deserialize)?, dataset))) {
            Ok((profile, dataset)) => {
                (inspection.records, inspection.shape) = (profile.records, profile.shape);
                for (part, name) in dataset.parts().iter().enumerate() {
                    let has_crc = input.checks_crc(name) && crc_path(name).exists();
                    inspection.checks.add(Some(&dataset.open_part(part)?.origin.header), has_crc);
                }
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(first) => {
                let before = inspection.faults.len();
                inspection.walk_all()?;
                if inspection.faults.len() == before
                    && inspection.faults.iter().all(|fault| fault.file() != first.file())
                {
                    inspection.add(first);
                }
            }
        }
        Ok(inspection)
    }

    fn add(&mut self, fault: Error) {
        if self.faults.len() < MOST_LISTED {
            self.faults.push(fault.in_file(self.input.name()).at(0));
        } else {
            self.unlisted_faults += 1;
        }
    }

    fn read_side_files(&mut self) -> Result<()> {
        let content = self.input.reference.as_ref().map(Content::of);
        if let Some(Content::Refused(reason)) = content {
            return Err(error!(Unsupported, "{reason}").in_file(self.input.name()));
        }
        let is_described = !matches!(content, None | Some(Content::Records));
        let mtd =
            self.input.options.mtd.as_deref().filter(|_| is_described).map(|path| Mtd::read(path, &self.input.options));
        match mtd.transpose() {
            Ok(mtd) => self.input.mtd = mtd,
            Err(error) => self.add(error),
        }
        if self.input.paths.iter().all(|path| self.input.options.files.is_folder(path).unwrap_or(false)) {
            missing_parts(&self.input.found.parts).into_iter().for_each(|fault| self.add(fault));
        }
        self.contents = self.input.contents();
        self.checks.contents = self.contents.as_ref().is_some_and(Contents::proves_records);
        self.checks.mtd_count = self.input.mtd.as_ref().is_some_and(|mtd| mtd.nnz.is_some())
            && self.input.found.picked_from.is_none()
            && !self.input.options.ignore_nnz;
        Ok(())
    }

    fn walk_all(&mut self) -> Result<()> {
        let input = &self.input;
        let open = |number| {
            Part::open(input, number).unwrap_or_else(|error| Part { number, faults: vec![error], ..Part::default() })
        };
        let parts = Vec::from_iter((0..input.found.parts.len()).map(open));
        let walked = self.contents.as_ref().map(|contents| stretches::walk_all(input, &parts, contents)).transpose()?;
        let walked = walked.into_iter().flatten().chain(std::iter::repeat_with(Findings::default));

        let (mut all, mut censuses) = (Findings::new(0, self.contents.as_ref()), Vec::new());
        for (part, mut findings) in parts.into_iter().zip(walked) {
            self.checks.add(part.header.as_ref(), part.has_crc);
            let mut faults = part.faults.into_iter().chain(findings.faults);
            findings.faults = faults.next().map(note_mangling).into_iter().chain(faults).collect();
            findings.faults.sort_by_key(Error::offset);
            findings.faults.into_iter().for_each(|fault| self.add(fault));
            self.unlisted_faults += findings.unlisted_faults;
            self.records += findings.records;
            all.blocks.try_reserve_exact(findings.blocks.len())?;
            all.blocks.extend(findings.blocks);
            all.nonzeros.add(findings.nonzeros);
            all.frame_rows.extend(findings.frame_rows);
            censuses.extend(findings.frame);
            if let Some(Err(fault)) =
                all.matrix.as_mut().zip(findings.matrix).map(|((_, grid), (_, theirs))| grid.merge(&theirs))
            {
                self.add_placed(fault);
            }
        }
        if let Some(dataset) = self.input.described().filter(|_| all.frame.is_some()) {
            self.frame_rows = Some(KeptRows::new(std::mem::take(&mut all.frame_rows)));
            dataset.settle_frame(censuses).map(drop).unwrap_or_else(|fault| self.add(fault));
        }
        self.check_matrix(all);
        Ok(())
    }

    fn add_placed(&mut self, (error, place): (Error, Option<Place>)) {
        self.add(match place {
            Some(Place { part, offset }) => error.in_file(&self.input.found.parts[part]).at(offset),
            None => error,
        });
    }

    /// The checks that need all the blocks.
    fn check_matrix(&mut self, mut all: Findings) {
        let Some((_, grid)) = all.matrix else { return };
        all.blocks.sort_unstable_by_key(|&(index, offset, part, _)| (index, part, offset));
        for pair in all.blocks.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let ((index, offset, part, sum), earlier_sum) = (pair[1], pair[0].3);
            let how = if sum == earlier_sum { "" } else { ", with different contents" };
            self.add_placed((
                error!(Inconsistent, "{index} is stored more than once{how}"),
                Some(Place { part: part as usize, offset }),
            ));
            self.disputed.extend((sum != earlier_sum).then_some(index));
        }
        match grid.settle() {
            Ok(shape) => self.shape = Some(shape),
            Err(fault) => self.add_placed(fault),
        }
        if let Some(Err(fault)) =
            self.input.mtd.as_ref().filter(|_| self.checks.mtd_count).map(|mtd| mtd.check_count(all.nonzeros))
        {
            self.add(fault);
        }
    }
}

impl Checks {
    fn add(&mut self, header: Option<&Header>, has_crc: bool) {
        let has_checksum = header.and_then(Header::codec).is_some_and(Codec::has_checksum);
        self.parts += 1;
        self.with_syncs += usize::from(header.is_some_and(|header| header.marker().is_some()));
        self.with_crc += usize::from(has_crc);
        self.with_codec_checksum += usize::from(has_checksum);
        self.unprotected += usize::from(!has_crc && !has_checksum);
    }
}
