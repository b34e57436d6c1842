//! The parts of a dataset, opened so that a broken header or side file does not stop the look.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::contents::Contents;
use crate::codec::{Codec, Coder};
use crate::dataset::{Dataset, Found, Mtd, ReadOptions, find};
use crate::error::{Result, ensure};
use crate::parallel::lock;
use crate::progress::Meter;
use crate::sequence::{Framer, Header};
use crate::source::{AnyStream, Source};
use crate::store::is_url;

pub(super) struct Input<'a> {
    pub(super) options: ReadOptions,
    pub(super) paths: Vec<PathBuf>,
    pub(super) found: Found,
    /// The only part, if it is not opened by its name.
    supplied: Option<Mutex<Source<'a, AnyStream<'a>>>>,
    pub(super) mtd: Option<Mtd>,
    /// The header that most parts have, or the one that the caller named.
    pub(super) reference: Option<Header>,
}

fn classes(header: &Header) -> (String, String) {
    (header.key_class().to_owned(), header.value_class().to_owned())
}

pub(super) fn require_codec(header: &Header) -> Result<()> {
    header.codec_class().map_or(Ok(()), |class| Coder::new(Codec::require(class)?).map(drop))
}

impl<'a> Input<'a> {
    pub(super) fn from_paths(paths: Vec<PathBuf>, options: &ReadOptions) -> Result<Self> {
        let options = options.for_one_input();
        let found = find(&options.files, &Vec::from_iter(paths.iter().map(PathBuf::as_path)))?;
        match &found.parts[..] {
            [only] if !options.files.is_file(only)? => Self::from_source(options.files.open(only)?.boxed(), &options),
            _ => Self::new(paths, found, None, &options),
        }
    }

    pub(super) fn from_source(mut source: Source<'a, AnyStream<'a>>, options: &ReadOptions) -> Result<Self> {
        let name = source.name().to_owned();
        if source.size().is_none() {
            source = source.spooled(&[])?.boxed();
        }
        let found = Found { parts: vec![name], mtd: None, picked_from: None };
        Self::new(Vec::new(), found, Some(Mutex::new(source)), &options.for_one_input())
    }

    fn new(
        paths: Vec<PathBuf>,
        found: Found,
        supplied: Option<Mutex<Source<'a, AnyStream<'a>>>>,
        options: &ReadOptions,
    ) -> Result<Self> {
        ensure!(options.reader.split.is_none(), InvalidArgument, "damage is looked for in whole files, not in a split");
        let mut input = Self { options: options.clone(), paths, found, supplied, mtd: None, reference: None };
        input.options.skip_damaged = false;
        input.options.mtd = input.options.mtd.take().or(input.found.mtd.clone());
        input.reference = match &options.header_like {
            Some(sibling) => Some(options.for_side_file().open(sibling)?.header().clone()),
            None => input.usual_header(),
        };
        Ok(input)
    }

    fn usual_header(&self) -> Option<Header> {
        let mut votes = BTreeMap::new();
        for (part, header) in
            (0..self.found.parts.len()).filter_map(|part| Some((part, self.framer(part).ok()?.origin.header.clone())))
        {
            votes
                .entry((classes(&header), require_codec(&header).is_ok()))
                .or_insert((0, std::cmp::Reverse(part), header))
                .0 += 1;
        }
        votes
            .into_iter()
            .max_by_key(|((_, readable), (count, first, _))| (*readable, *count, *first))
            .map(|(_, (.., header))| header)
    }

    pub(super) fn name(&self) -> &Path {
        self.paths.first().unwrap_or(&self.found.parts[0])
    }

    /// The input as an ordinary read opens it.
    pub(super) fn dataset(&self) -> Result<Dataset<'a>> {
        match self.supplied {
            Some(_) => self.options.open_source(self.source(0)?),
            None => Dataset::from_paths(&Vec::from_iter(self.paths.iter().map(PathBuf::as_path)), self.options.clone()),
        }
    }

    /// The input as the reference header describes it, for what needs no part opened.
    pub(super) fn described(&self) -> Option<Dataset<'a>> {
        let (found, options) = (&self.found, self.options.clone());
        Some(Dataset::described(self.name(), found, self.reference.clone()?, self.mtd.clone(), options))
    }

    /// What the records must look like.
    pub(super) fn contents(&self) -> Option<Contents> {
        let frame = self.described()?.frame_census().ok().map(|census| Contents::Frame(Box::new(census)));
        frame.or(Some(Contents::of(self.reference.as_ref()?, self.mtd.as_ref())))
    }

    pub(super) fn meter(&self) -> Meter<'_> {
        let size = (0..self.found.parts.len()).map(|part| self.source(part).ok()?.size()).sum();
        Meter::new(self.options.progress.as_ref(), size)
    }

    /// A part's bytes, whose checksums are not enforced.
    pub(super) fn source(&self, part: usize) -> Result<Source<'a, AnyStream<'a>>> {
        let source = match &self.supplied {
            Some(source) => lock(source).duplicate()?.expect("a stream was copied to a file"),
            None => self.options.open_file(&self.found.parts[part])?,
        };
        Ok(source.checksums(false))
    }

    pub(super) fn framer(&self, part: usize) -> Result<Framer<'a, AnyStream<'a>>> {
        Framer::new(self.source(part)?, None, self.options.reader.limits)
    }

    pub(super) fn checks_crc(&self, part: &Path) -> bool {
        self.supplied.is_none() && !self.options.ignore_crc && !is_url(part)
    }
}
