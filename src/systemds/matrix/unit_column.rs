//! The form in which the chunk encoder works on integers and short decimals. A dictionary that is converted to it once
//! spares the encoder the conversion of every cell, and takes half the cache.

use crate::base::buffer::Buffer;

/// What the 32-bit offsets of some values stand for: (offset + `base`) ÷ 10^`places`.
#[derive(Clone, Copy)]
pub(crate) struct UnitScale {
    pub(crate) places: i8,
    pub(crate) base: f64,
    /// The offset of zero, or one that no value has.
    pub(crate) zero: u32,
    /// The bits of the only kind of NaN, whose offset is `u32::MAX`.
    pub(crate) missing: Option<u64>,
}

/// The values of one place in all the tuples of a dictionary.
pub(crate) struct UnitColumn {
    pub(crate) scale: UnitScale,
    pub(crate) offsets: Buffer,
}

/// Converts so many values, if all of them allow it. Its second argument fills a slice with them from some index on.
pub(crate) type ToUnits = fn(usize, &dyn Fn(usize, &mut [f64])) -> Option<UnitColumn>;
