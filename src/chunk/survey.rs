//! One pass over a chunk's values, and a fixed sample of them, from which its encoding is chosen.

use fearless_simd::{f64x4, i64x4, prelude::*, u64x4};

use super::code::SIGN;
use crate::lookahead::Lookahead;
use crate::simd::vectorized;

pub(super) const SAMPLE_LEN: usize = 32;
/// The values that are surveyed between two steps of looking ahead.
const STRETCH: usize = 336;

#[derive(Clone, Copy, Debug)]
pub(super) struct Survey {
    /// The range without NaN. With no other value, `min` is above `max`.
    pub(super) min: f64,
    pub(super) max: f64,
    /// The least magnitude above zero.
    pub(super) least: f64,
    /// Positive zeros only.
    pub(super) zeros: usize,
    pub(super) nans: usize,
    /// How many values differ in their bits from the one before.
    pub(super) changes: usize,
    /// Every bit that is set in any value, but for the sign.
    pub(super) used_bits: u64,
}

impl Survey {
    const EMPTY: Self = Self {
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        least: f64::INFINITY,
        zeros: 0,
        nans: 0,
        changes: 0,
        used_bits: 0,
    };

    pub(super) fn of(values: &[f64]) -> Self {
        Self::looking_ahead(values, &mut Lookahead::default())
    }

    pub(super) fn looking_ahead(values: &[f64], ahead: &mut Lookahead) -> Self {
        // Each value is compared with the next, so the last is left to the scalar loop.
        let whole = values.len().saturating_sub(1) / 4 * 4;
        let mut survey =
            if whole == 0 { Self::EMPTY } else { vectorized!(simd => Self::of_groups(simd, &values[..=whole], ahead)) };
        for (index, &value) in values.iter().enumerate().skip(whole) {
            survey.widen(value, value, value.abs());
            survey.zeros += usize::from(value.to_bits() == 0);
            survey.nans += usize::from(value.is_nan());
            survey.changes += usize::from(values.get(index + 1).is_some_and(|next| next.to_bits() != value.to_bits()));
            survey.used_bits |= value.to_bits();
        }
        // Which of the two zeros a comparison keeps depends on their order; adding zero forgets it.
        Self { min: survey.min + 0.0, max: survey.max + 0.0, used_bits: survey.used_bits & !SIGN, ..survey }
    }

    #[inline(always)]
    fn widen(&mut self, min: f64, max: f64, least: f64) {
        self.min = if min < self.min { min } else { self.min };
        self.max = if max > self.max { max } else { self.max };
        self.least = if least < self.least && least > 0.0 { least } else { self.least };
    }

    #[inline(always)]
    fn of_groups<S: Simd>(simd: S, values: &[f64], ahead: &mut Lookahead) -> Self {
        let mut survey = Self::EMPTY;
        let (mut min, mut max) = (f64x4::splat(simd, survey.min), f64x4::splat(simd, survey.max));
        let mut below_least = min;
        let none = i64x4::splat(simd, 0);
        let (mut zeros, mut nans, mut repeats, mut used_bits) = (none, none, none, u64x4::splat(simd, 0));
        let (groups, next_groups) = (values.as_chunks::<4>().0, values[1..].as_chunks::<4>().0);
        for (groups, next_groups) in groups.chunks(STRETCH / 4).zip(next_groups.chunks(STRETCH / 4)) {
            ahead.step();
            for (group, next) in groups.iter().zip(next_groups) {
                let value = f64x4::load_array_ref(simd, group);
                let bits = value.to_bits();
                min = lesser(value, min);
                max = greater(value, max);
                // One step below zero's bits lies a NaN, which no comparison picks.
                let below = f64x4::from_bits(value.abs().to_bits() - 1);
                below_least = lesser(below, below_least);
                zeros -= bits.simd_eq(0).to_vector();
                nans -= value.is_nan().to_vector();
                repeats -= bits.simd_eq(f64x4::load_array_ref(simd, next).to_bits()).to_vector();
                used_bits |= bits;
            }
        }
        for lane in 0..4 {
            survey.widen(min[lane], max[lane], f64::from_bits(below_least[lane].to_bits() + 1));
            survey.used_bits |= used_bits[lane];
        }
        let changes = values.len() - 1 - repeats.reduce_sum() as usize;
        Self { zeros: zeros.reduce_sum() as usize, nans: nans.reduce_sum() as usize, changes, ..survey }
    }
}

/// Keeps `old` where `new` is NaN, which on x86 is what the one instruction does.
#[inline(always)]
fn lesser<S: Simd>(new: f64x4<S>, old: f64x4<S>) -> f64x4<S> {
    if cfg!(target_arch = "x86_64") { new.min(old) } else { new.simd_lt(old).select(new, old) }
}

#[inline(always)]
fn greater<S: Simd>(new: f64x4<S>, old: f64x4<S>) -> f64x4<S> {
    if cfg!(target_arch = "x86_64") { new.max(old) } else { new.simd_gt(old).select(new, old) }
}

/// Where the sample is taken, as fractions of the length: one place in each 32nd, at uneven steps so
/// that periodic data cannot fall in with them.
const PLACES: [usize; SAMPLE_LEN] = {
    let (mut places, mut index) = ([0; SAMPLE_LEN], 0);
    while index < SAMPLE_LEN {
        places[index] = (index << 16) + index * index * 40_503 % 65_536;
        index += 1;
    }
    places
};
const PLACE_BITS: u32 = 16 + SAMPLE_LEN.ilog2();

/// Up to 32 values, from places that depend only on the chunk's length.
pub(super) struct Sample {
    values: [f64; SAMPLE_LEN],
    len: usize,
}

impl Sample {
    pub(super) fn of(values: &[f64]) -> Self {
        let len = values.len();
        if len >= 2 * SAMPLE_LEN {
            let mut sample = [0.0; SAMPLE_LEN];
            for (slot, place) in sample.iter_mut().zip(&PLACES) {
                *slot = values[(place * len) >> PLACE_BITS];
            }
            return Self { values: sample, len: SAMPLE_LEN };
        }
        Self {
            values: std::array::from_fn(|index| values.get(index).copied().unwrap_or(0.0)),
            len: len.min(SAMPLE_LEN),
        }
    }

    pub(super) fn values(&self) -> &[f64] {
        &self.values[..self.len]
    }
}
