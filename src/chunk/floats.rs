//! Real doubles. Their mantissas are noise, but their exponents lie close together, so the bit
//! patterns are packed as offsets from the least one, without the low bits that none of them uses.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::bits::{WIDEST, largest_code, packed_len};
use super::chooser::Contest;
use super::code::{Code, Kind, SIGN};
use super::draft::patches_len;
use crate::simd::vectorized;

/// How far above the sample's largest magnitude a frame reaches, when it cannot hold everything.
const HEADROOM: f64 = 16.0;

pub(super) fn enter(contest: &mut Contest<'_>) {
    let (survey, count) = (contest.survey, contest.values.len());
    let largest = survey.max.max(-survey.min);
    if largest < survey.least {
        return;
    }
    let signed = u8::from(survey.min < 0.0);
    let shift = survey.used_bits.trailing_zeros().min(52);
    let widest_span = largest_code(WIDEST - signed);
    let (mut low, mut top) = (survey.least.to_bits(), largest.to_bits());
    if (top - low) >> shift > widest_span {
        let sampled = contest
            .sample
            .iter()
            .map(|value| value.abs())
            .filter(|value| value.is_finite())
            .fold(survey.least, f64::max);
        top = top.min((sampled * HEADROOM).to_bits());
        low = low.max(top.saturating_sub(widest_span << shift));
    }
    let width = (u64::BITS - ((top - low) >> shift).leading_zeros()) as u8 + signed;
    let kind = if signed == 1 { Kind::SignedFloat } else { Kind::Float };
    let code = Code { kind, width, param: shift as i8, base: low, missing: None };
    // Scaled codes tell more about the values, so this must beat them by more than its header.
    let least_size = code.stored_len() + packed_len(count, width) + patches_len(survey.zeros + survey.nans, count);
    if least_size + 8 >= contest.best.size() {
        return;
    }
    let (values, most_misfits) = (contest.values, contest.most_misfits(&code));
    contest.ahead.step();
    let draft = &mut *contest.spare;
    draft.reset(code, count);
    let magnitude_bits = if signed == 1 { !SIGN } else { u64::MAX };
    let holds_all = (low, top) == (survey.least.to_bits(), largest.to_bits()) && survey.nans == 0;
    let complete = vectorized!(simd => {
        if holds_all && signed == 0 && shift == 0 && survey.min > 0.0 {
            return draft.fit(simd, values, 0, #[inline(always)] |value: f64x8<_>| (value.to_bits() - low, u64x8::splat(simd, 0)));
        }
        let (right, left) = (u64x8::splat(simd, shift.into()), u64x8::splat(simd, signed.into()));
        draft.fit(simd, values, most_misfits, #[inline(always)] |value: f64x8<_>| {
            let magnitude = value.to_bits() & magnitude_bits;
            // Outside the frame, or negative without room for a sign, one of these has its top bit set.
            let outside = (magnitude | (magnitude - low) | (u64x8::splat(simd, top) - magnitude)) & SIGN;
            (((magnitude - low) >> right) << left | value.to_bits() >> 63, outside)
        })
    });
    if complete {
        contest.keep_spare_unless_larger();
    }
}
