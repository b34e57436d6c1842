//! Picks the smallest layout for a chunk, and writes it.

use fearless_simd::{prelude::*, u64x8};

use super::bits::{PADDING, packed_len};
use super::chooser::{Chooser, Menu};
use super::code::{Code, Kind, is_integer};
use super::layout::{Index, Layout};
use super::scaled::width_without;
use super::survey::Survey;
use super::{ChunkOptions, Encoding, Encodings};
use crate::Result;
use crate::buffer::Buffer;
use crate::lookahead::Lookahead;
use crate::simd::vectorized;

/// With one value in this many rows, a list of them is smaller than a bit for every row.
const SURELY_SPARSE: usize = 32;
/// A usual chunk of a thousand values takes seven steps ahead, spread over its survey and its contest.
const VALUES_PER_STEP: usize = 140;

/// What became of some values.
#[derive(Clone, Copy)]
pub(crate) struct Written {
    pub(super) encoding: Encoding,
    pub(super) bytes: usize,
    /// What single precision would save, if the chunk takes over 32 bits a value.
    pub(super) excess: usize,
    pub(super) rounded: bool,
}

/// What a row must differ from to be picked.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    All(u64),
    /// The next row, which picks the last row of each run.
    Next,
}

/// Values picked out of a chunk, with their rows.
#[derive(Default)]
struct Picked {
    rows: Vec<u64>,
    values: Vec<f64>,
    chooser: Chooser,
}

#[derive(Default)]
pub(crate) struct Encoder {
    options: ChunkOptions,
    dense: Chooser,
    sparse: Picked,
    runs: Picked,
    expanded: Vec<f64>,
    rounded: Vec<f64>,
}

impl Encoder {
    pub(crate) fn new(options: ChunkOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// Has `next` fetched while so many `values` are encoded.
    pub(crate) fn look_ahead(&mut self, next: Lookahead, values: usize) {
        self.dense.ahead = next.over(values / VALUES_PER_STEP);
    }

    /// Whether only H2O's encodings may be used.
    pub(crate) fn h2o(&self) -> bool {
        self.options.encodings == Encodings::H2o
    }

    fn sparse_menu(&self) -> Menu {
        match (self.h2o(), self.options.single_precision) {
            (false, _) => Menu::All,
            (true, false) => Menu::H2oSparse,
            (true, true) => Menu::H2o,
        }
    }

    /// Appends the chunk of `values`, unless all are zero.
    pub(crate) fn encode(&mut self, values: &[f64], out: &mut Buffer) -> Result<Option<Written>> {
        let survey = Survey::looking_ahead(values, &mut self.dense.ahead);
        if survey.zeros == values.len() {
            return Ok(None);
        }
        let start = out.len();
        let exact = self.encode_surveyed(values, &survey, out)?;
        let written = self.round_if_wide(exact, values, start, out, |encoder, values, out| {
            encoder.encode_surveyed(values, &Survey::of(values), out)
        });
        written.map(Some)
    }

    /// Appends the chunk that [`encode`](Self::encode) makes of `len` values, of which all but those
    /// at the ascending `rows` are zero.
    pub(crate) fn encode_column(
        &mut self,
        len: usize,
        rows: &[u64],
        values: &[f64],
        out: &mut Buffer,
    ) -> Result<Option<Written>> {
        if rows.len() * SURELY_SPARSE <= len {
            return self.encode_entries(len, rows, values, out).map(Some);
        }
        let mut expanded = std::mem::take(&mut self.expanded);
        expanded.clear();
        expanded.try_reserve(len)?;
        expanded.resize(len, 0.0);
        for (&row, &value) in rows.iter().zip(values) {
            expanded[row as usize] = value;
        }
        let written = self.encode(&expanded, out);
        self.expanded = expanded;
        written
    }

    /// Appends a sparse chunk of `len` values, of which all but those at the ascending `rows` are zero.
    #[inline(always)]
    pub(crate) fn encode_entries(
        &mut self,
        len: usize,
        rows: &[u64],
        values: &[f64],
        out: &mut Buffer,
    ) -> Result<Written> {
        let index = Index::sparse(len, rows.len(), 0, self.h2o());
        // An ultra-sparse matrix has millions of these, so they go a short way without loops.
        if let (Layout::Listed, 1..=4) = (index.layout, values.len()) {
            let bits = |at: usize| values[at.min(values.len() - 1)].to_bits();
            if (bits(0) == bits(1)) & (bits(0) == bits(2)) & (bits(0) == bits(3)) {
                return write_listed_constant(&index, rows, values[0], out);
            }
        }
        self.encode_listed(index, rows, values, out)
    }

    fn encode_listed(&mut self, index: Index, rows: &[u64], values: &[f64], out: &mut Buffer) -> Result<Written> {
        let encode = |encoder: &mut Self, values: &[f64], out: &mut Buffer| {
            encoder.sparse.chooser.survey_and_choose(values, encoder.sparse_menu());
            write(&index, rows, values, &encoder.sparse.chooser, out)
        };
        let start = out.len();
        let exact = encode(self, values, out)?;
        self.round_if_wide(exact, values, start, out, encode)
    }

    /// In single precision, replaces a chunk of over 32 bits a value with one of rounded values.
    #[inline]
    fn round_if_wide(
        &mut self,
        exact: Written,
        values: &[f64],
        start: usize,
        out: &mut Buffer,
        encode: impl FnOnce(&mut Self, &[f64], &mut Buffer) -> Result<Written>,
    ) -> Result<Written> {
        if exact.excess == 0 || !self.options.single_precision {
            return Ok(exact);
        }
        let round = |&value: &f64| f64::from(value as f32);
        if !values.iter().all(|value| (*value as f32).is_normal() || round(value).to_bits() == value.to_bits()) {
            return Ok(Written { excess: 0, ..exact });
        }
        let mut rounded = std::mem::take(&mut self.rounded);
        rounded.clear();
        rounded.extend(values.iter().map(round));
        out.truncate(start);
        let written = encode(self, &rounded, out)?;
        self.rounded = rounded;
        Ok(Written { excess: 0, rounded: true, ..written })
    }

    fn encode_surveyed(&mut self, values: &[f64], survey: &Survey, out: &mut Buffer) -> Result<Written> {
        let (len, h2o, sparse_menu) = (values.len(), self.h2o(), self.sparse_menu());
        let (fill, filled) = match values
            .iter()
            .take(if h2o || survey.nans <= survey.zeros { 0 } else { len })
            .find(|value| value.is_nan())
        {
            Some(nan) => (nan.to_bits(), survey.nans),
            None => (0, survey.zeros),
        };
        let sparse_guess = Index::sparse(len, len - filled, fill, h2o);
        let surely_sparse = fill == 0 && sparse_guess.count * SURELY_SPARSE <= len;
        let (mut best, mut best_size) = (Index::dense(len), usize::MAX);
        let (mut value_bits, mut sparse_bits) = (0, 0);
        if !surely_sparse {
            self.dense.choose(values, survey, if h2o { Menu::H2o } else { Menu::All });
            best_size = best.size() + self.dense.best.size();
            let code = &self.dense.best.code;
            value_bits = code.width.min(56);
            sparse_bits = match code.kind {
                _ if h2o => 0,
                Kind::Scaled => width_without(fill != 0, code, survey),
                _ => value_bits.saturating_sub(1),
            };
        }
        let hopeful =
            |index: &Index, bits: u8, best_size: usize| index.size() + packed_len(index.count, bits) < best_size;

        if filled * 64 > len && hopeful(&sparse_guess, sparse_bits, best_size) {
            self.sparse.pick(values, Others::All(fill), sparse_menu);
            let index = Index::sparse(len, self.sparse.rows.len(), fill, h2o);
            if index.size() + self.sparse.chooser.best.size() < best_size {
                (best, best_size) = (index, index.size() + self.sparse.chooser.best.size());
            }
        }
        let runs = Index::runs(len, survey.changes + 1);
        if !h2o && !surely_sparse && hopeful(&runs, value_bits, best_size) {
            self.runs.pick(values, Others::Next, Menu::All);
            if runs.size() + self.runs.chooser.best.size() < best_size {
                best = runs;
            }
        }
        let picked = if best.layout == Layout::Runs { &self.runs } else { &self.sparse };
        match best.layout {
            Layout::Dense => write(&best, &[], values, &self.dense, out),
            _ => write(&best, &picked.rows, &picked.values, &picked.chooser, out),
        }
    }
}

impl Picked {
    /// Picks the rows whose bits differ from the `others`, and chooses a code for their values.
    fn pick(&mut self, values: &[f64], others: Others, menu: Menu) {
        let all: &[u64] = bytemuck::cast_slice(values);
        let compared = &all[..all.len() - usize::from(others == Others::Next)];
        let groups = compared.as_chunks::<8>().0;
        let rows = &mut self.rows;
        rows.clear();
        vectorized!(simd => {
            for (stretch, groups) in groups.chunks(8).enumerate() {
                let mut differing = 0;
                for (index, group) in groups.iter().enumerate() {
                    let first = stretch * 64 + index * 8;
                    let others = match others {
                        Others::All(bits) => u64x8::splat(simd, bits),
                        Others::Next => u64x8::from_slice(simd, &all[first + 1..][..8]),
                    };
                    differing |= (!u64x8::load_array_ref(simd, group).simd_eq(others).to_bitmask() & 0xff) << (index * 8);
                }
                while differing != 0 {
                    rows.push(stretch as u64 * 64 + u64::from(differing.trailing_zeros()));
                    differing &= differing - 1;
                }
            }
        });
        let differs = |&row: &usize| match others {
            Others::All(bits) => all[row] != bits,
            Others::Next => all.get(row + 1) != Some(&all[row]),
        };
        rows.extend((8 * groups.len()..all.len()).filter(differs).map(|row| row as u64));
        self.values.clear();
        self.values.extend(rows.iter().map(|&row| values[row as usize]));
        self.chooser.survey_and_choose(&self.values, menu);
    }
}

#[inline(always)]
fn listed_encoding(code: &Code, holds_integers: impl FnOnce() -> bool) -> Encoding {
    if code.kind == Kind::Constant && code.base == 1_f64.to_bits() {
        Encoding::CX0
    } else if holds_integers() {
        Encoding::CXI
    } else {
        Encoding::CXD
    }
}

#[inline(always)]
fn write_listed_constant(index: &Index, rows: &[u64], value: f64, out: &mut Buffer) -> Result<Written> {
    let (index, code) = (Index { layout: Layout::Listed, fill: 0, ..*index }, Code::constant(value.to_bits()));
    let encoding = listed_encoding(&code, || is_integer(value));
    let room = out.spare(2 * PADDING)?;
    index.write(encoding, rows, room);
    let bytes = index.size() + code.write(false, &mut room[index.size()..]);
    out.advance(bytes);
    Ok(Written { encoding, bytes, excess: 0, rounded: false })
}

fn write(index: &Index, rows: &[u64], values: &[f64], chooser: &Chooser, out: &mut Buffer) -> Result<Written> {
    let draft = &chooser.best;
    let encoding = match index.layout {
        Layout::Dense => chooser.dense_encoding(),
        Layout::Runs => Encoding::CRL,
        Layout::Masked => Encoding::CXM,
        Layout::Listed if index.fill != 0 => Encoding::CXN,
        Layout::Listed => listed_encoding(&draft.code, || chooser.holds_integers()),
    };
    let (index_size, bytes) = (index.size(), index.size() + draft.size());
    let room = out.spare(bytes + PADDING)?;
    index.write(encoding, rows, room);
    draft.write(values, &mut room[index_size..]);
    out.advance(bytes);
    // Large integers tend to be identifiers, which rounding would ruin.
    let excess = draft.payload().saturating_sub(4 * values.len());
    let roundable = excess > 0
        && chooser.within_f32
        && values.iter().any(|&value| value.is_finite() && value != value as i64 as f64);
    Ok(Written { encoding, bytes, excess: if roundable { excess } else { 0 }, rounded: false })
}
