//! Picks the smallest exact code for a row of values, and names it.

use super::bits::packed_len;
use super::code::{Code, Kind, centered_base, is_integer};
use super::draft::Draft;
use super::survey::{Sample, Survey};
use super::{Encoding, dictionary, floats, scaled};
use crate::lookahead::Lookahead;

/// The codes on offer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Menu {
    All,
    H2o,
    /// The values of H2O's sparse chunks: integers of whole bytes, or plain doubles.
    H2oSparse,
}

/// Each family of codes fills the spare draft, which replaces the best one if it is no larger.
pub(super) struct Contest<'c> {
    pub(super) values: &'c [f64],
    pub(super) survey: &'c Survey,
    pub(super) sample: &'c [f64],
    pub(super) menu: Menu,
    /// The first NaN, for which a code can be kept. NaNs with other payloads are misfits.
    pub(super) missing: Option<u64>,
    pub(super) best: &'c mut Draft,
    pub(super) spare: &'c mut Draft,
    pub(super) ahead: &'c mut Lookahead,
}

impl Contest<'_> {
    /// The misfits past which `code` can no longer win.
    pub(super) fn most_misfits(&self, code: &Code) -> usize {
        let room = self.best.size().saturating_sub(packed_len(self.values.len(), code.width));
        if self.menu == Menu::All { (room / 9).min(self.values.len() / 4) } else { 0 }
    }

    pub(super) fn keep_spare_unless_larger(&mut self) {
        if self.spare.size() <= self.best.size() {
            std::mem::swap(self.best, self.spare);
        }
    }
}

#[derive(Default)]
pub(super) struct Chooser {
    pub(super) best: Draft,
    spare: Draft,
    pub(super) ahead: Lookahead,
    /// Whether every value lies within the signed range of the best code's width.
    fits_signed: bool,
    /// Whether the range of the values gives no reason against rounding them to `f32`.
    pub(super) within_f32: bool,
}

impl Chooser {
    /// As [`choose`](Self::choose), for values that have not been surveyed.
    #[inline]
    pub(super) fn survey_and_choose(&mut self, values: &[f64], menu: Menu) {
        let first = values.first().map_or(0, |value| value.to_bits());
        if values.iter().all(|value| value.to_bits() == first) {
            self.best.reset(Code::constant(first), values.len());
        } else {
            self.choose(values, &Survey::of(values), menu);
        }
    }

    pub(super) fn choose(&mut self, values: &[f64], survey: &Survey, menu: Menu) {
        if survey.changes == 0 {
            return self.best.reset(Code::constant(values.first().map_or(0, |value| value.to_bits())), values.len());
        }
        self.best.reset(Code::plain(Kind::F64, 64), values.len());
        let sample = Sample::of(values);
        let missing = values
            .iter()
            .take(if survey.nans > 0 { usize::MAX } else { 0 })
            .find(|value| value.is_nan())
            .map(|nan| nan.to_bits());
        let (best, spare) = (&mut self.best, &mut self.spare);
        let mut contest =
            Contest { values, survey, sample: sample.values(), menu, missing, best, spare, ahead: &mut self.ahead };
        contest.ahead.step();
        scaled::enter(&mut contest);
        contest.ahead.step();

        let single = Code::plain(Kind::F32, 32);
        let survives_f32 = |value: &f64| f64::from(*value as f32).to_bits() == value.to_bits();
        if menu != Menu::H2oSparse
            && single.stored_len() + 4 * values.len() < contest.best.size()
            && survey.used_bits.trailing_zeros() >= f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS
            && values.iter().all(survives_f32)
        {
            contest.best.reset(single, values.len());
        }
        if menu == Menu::All {
            floats::enter(&mut contest);
            dictionary::enter(&mut contest);
            contest.ahead.step();
        }
        let integer = Code { missing, ..Code::plain(Kind::I64, 64) };
        if best.code.kind == Kind::F64
            && integer.stored_len() == best.code.stored_len()
            && values.iter().all(|&value| is_integer(value) || Some(value.to_bits()) == missing)
        {
            best.code = integer;
        }
        let lowest = centered_base(best.code.width);
        self.fits_signed = survey.min >= lowest && survey.max < -lowest;
        self.within_f32 = [survey.least, survey.max.max(-survey.min)]
            .iter()
            .all(|&end| (end as f32).is_normal() || end.is_infinite());
    }

    /// Whether the best code can only stand for integers and NaN.
    #[inline]
    pub(super) fn holds_integers(&self) -> bool {
        match self.best.code.kind {
            Kind::Constant => is_integer(f64::from_bits(self.best.code.base)),
            Kind::Scaled => self.best.code.param <= 0 && self.best.misfits.is_empty(),
            kind => kind == Kind::I64,
        }
    }

    /// The name of a chunk that has the best code for every row.
    pub(super) fn dense_encoding(&self) -> Encoding {
        use Encoding::*;
        let code = &self.best.code;
        let unscaled = code.param == 0;
        let from_zero = unscaled && code.base == 0;
        match (code.kind, code.width) {
            _ if !self.best.misfits.is_empty() => CPX,
            (Kind::Constant, _) if self.holds_integers() => C0L,
            (Kind::Constant, _) => C0D,
            (Kind::Scaled, 1) if from_zero && code.missing.is_none() => CBS,
            (Kind::Scaled, 1 | 2) if from_zero && code.missing.is_some() && (code.width == 1 || self.fits_signed) => {
                CBS
            }
            (Kind::Scaled, 8) if from_zero && code.missing.is_none() => C1N,
            (Kind::Scaled, 8) if from_zero => C1,
            (Kind::Scaled, 8) => C1S,
            (Kind::Scaled, 16) if unscaled && self.fits_signed => C2,
            (Kind::Scaled, 16) => C2S,
            (Kind::Scaled, 32) if unscaled && self.fits_signed => C4,
            (Kind::Scaled, 32) => C4S,
            (Kind::Scaled, _) if code.param <= 0 => CPI,
            (Kind::Scaled, _) => CPS,
            (Kind::Float | Kind::SignedFloat, _) => CPF,
            (Kind::Dictionary, _) => CDC,
            (Kind::F32, _) => C4F,
            (Kind::F64, _) => C8D,
            (Kind::I64, _) => C8,
            (Kind::Uuid, _) => C16,
        }
    }
}
