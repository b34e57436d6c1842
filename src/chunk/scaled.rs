//! Integers and decimals, as offsets from a base: (code + base) ÷ 10^places.

use fearless_simd::{f64x8, prelude::*};

use super::bits::{largest_code, packed_len, width_for};
use super::chooser::{Contest, Menu};
use super::code::{Code, Kind, POWERS_OF_TEN, ROUNDER, centered_base};
use super::draft::Draft;
use super::scale::{Form, Scale};
use super::survey::Survey;
use crate::simd::vectorized;

const MOST_PLACES: i8 = POWERS_OF_TEN.len() as i8 - 1;
/// Beyond this many units, scaling a decimal may round to the wrong integer.
const MOST_UNITS: f64 = ROUNDER / 2.0;
/// A patch takes about as many bits as 22 decimal digits.
const DIGITS_PER_PATCH: usize = 22;

#[inline(always)]
fn scale(value: f64, places: i8) -> f64 {
    let power = POWERS_OF_TEN[usize::from(places.unsigned_abs())];
    if places < 0 { value / power } else { value * power }
}

/// The nearest whole number of units. Without SSE4, `round` would be a library call.
#[inline(always)]
fn units(value: f64, places: i8) -> f64 {
    let scaled = scale(value, places);
    if scaled.abs() < ROUNDER { (scaled.abs() + ROUNDER - ROUNDER).copysign(scaled) + 0.0 } else { scaled }
}

#[inline(always)]
fn fits(value: f64, places: i8) -> bool {
    scale(units(value, places), -places) == value
}

/// How many of the `values` that are not NaN need more places.
fn count_misfits(values: &[f64], places: i8) -> usize {
    let (groups, tail) = values.as_chunks::<8>();
    let power = POWERS_OF_TEN[places as usize];
    let in_groups = vectorized!(simd => {
        let mut misfits = 0;
        for group in groups {
            let magnitude = f64x8::load_array_ref(simd, group).abs();
            let scaled = magnitude * power;
            let units = scaled.simd_lt(ROUNDER).select(scaled + ROUNDER - ROUNDER, scaled);
            let back = if places == 0 { units } else { units / power };
            misfits += (back.simd_lt(magnitude) | back.simd_gt(magnitude)).to_bitmask().count_ones() as usize;
        }
        misfits
    });
    in_groups + tail.iter().filter(|&&value| !fits(value, places) && !value.is_nan()).count()
}

/// About the width of scaled `code` if the values were without their NaNs, or else their zeros.
pub(super) fn width_without(nans: bool, code: &Code, survey: &Survey) -> u8 {
    let low = if nans || survey.min != 0.0 { survey.min } else { survey.least };
    let span = units(survey.max - low, code.param) + f64::from(u8::from(!nans && code.missing.is_some()));
    width_for(span as u64).min(code.width)
}

/// The most places at which `magnitude` still scales exactly.
fn most_places(magnitude: f64) -> i8 {
    POWERS_OF_TEN[1..].partition_point(|power| magnitude * power < MOST_UNITS) as i8
}

/// The places that suit the sample best, or `None` if it is not made of decimals.
fn guess_places(contest: &Contest<'_>) -> Option<i8> {
    let sample = contest.sample;
    let mut misfits = count_misfits(sample, 0);
    if misfits == 0 {
        return Some(-round_zeros(contest));
    }
    let tolerated = if contest.menu == Menu::All { sample.len() / 8 } else { 0 };
    let largest = match contest.survey.max.max(-contest.survey.min) {
        // So modest a range leaves room for eight places; otherwise an outlier may have set it.
        modest @ ..1e7 => modest,
        _ => sample.iter().map(|value| value.abs()).filter(|&value| value < MOST_UNITS).fold(0.0, f64::max),
    };
    let most = if contest.menu == Menu::H2oSparse { 0 } else { most_places(largest) };
    let hopeless = count_misfits(sample, most);
    if hopeless > tolerated {
        return None;
    }
    let mut places = 0;
    // One straggler in a full sample is cheaper as a patch than as a digit for every value.
    while places < most && misfits > hopeless + tolerated / 4 {
        places += 1;
        misfits = count_misfits(sample, places);
    }
    Some(places)
}

/// How many zeros end all of the sampled integers.
fn round_zeros(contest: &Contest<'_>) -> i8 {
    let range = [contest.survey.min, contest.survey.max];
    let all_end_in = |zeros: i8| range.iter().chain(contest.sample).all(|&value| value.is_nan() || fits(value, -zeros));
    let most = if contest.menu == Menu::H2oSparse { 0 } else { MOST_PLACES };
    (1..=most).take_while(|&zeros| all_end_in(zeros)).count() as i8
}

/// The narrowest code on the menu for `low..=high` units.
fn frame(contest: &Contest<'_>, places: i8, low: f64, high: f64) -> Option<Code> {
    let top = high + f64::from(u8::from(contest.missing.is_some()));
    let span = high - low + (top - high);
    if !(0.0..MOST_UNITS).contains(&span) {
        return None;
    }
    let width = match (contest.menu, width_for(span as u64 | u64::from(contest.missing.is_some()))) {
        (Menu::All, width) => width,
        (Menu::H2o, _) if places == 0 && low >= 0.0 && high <= 1.0 => width_for(top as u64),
        (_, width @ ..=32) => width.max(8).next_power_of_two(),
        _ => return None,
    };
    // Zero and the centered base need not be stored.
    let covers = |&base: &f64| base <= low && top - base <= largest_code(width) as f64;
    let base = [0.0, centered_base(width) + 0.0].into_iter().find(covers).unwrap_or(low);
    Some(Code { kind: Kind::Scaled, width, param: places, base: base.to_bits(), missing: contest.missing })
}

/// A frame around the bulk of the sample, which leaves outliers to the patches.
fn frame_of_bulk(contest: &Contest<'_>, places: i8, (low, high): (f64, f64)) -> Option<Code> {
    // Most columns show within a few values that they fill their range.
    let (first, reach) =
        (&contest.sample[..contest.sample.len().min(12)], 0.4 * (contest.survey.max - contest.survey.min));
    let near = |end: f64| first.iter().map(|value| usize::from((value - end).abs() < reach)).sum::<usize>();
    if (near(contest.survey.min) >= 2) & (near(contest.survey.max) >= 2) {
        return None;
    }
    let (mut lowest, mut highest) = ([f64::INFINITY; 2], [f64::NEG_INFINITY; 2]);
    let (lesser, greater) = (|a: f64, b: f64| if a < b { a } else { b }, |a: f64, b: f64| if a > b { a } else { b });
    for &value in contest.sample {
        // The two at each end, without a branch. Each comparison passes NaN over.
        lowest = [lesser(value, lowest[0]), lesser(greater(lowest[0], value), lowest[1])];
        highest = [greater(value, highest[0]), greater(lesser(highest[0], value), highest[1])];
    }
    let (bulk_low, bulk_high) = (units(lowest[1], places), units(highest[1], places));
    let margin = units((bulk_high - bulk_low) / 4.0, 0);
    frame(contest, places, low.max(bulk_low - margin), high.min(bulk_high + margin))
}

/// Enters the best scaled codes for the values.
pub(super) fn enter(contest: &mut Contest<'_>) {
    let Some(mut places) = guess_places(contest) else { return };
    loop {
        let range = |places| (units(contest.survey.min, places), units(contest.survey.max, places));
        let whole_at = |places| frame(contest, places, range(places).0, range(places).1);
        let mut whole = whole_at(places);
        if places < 0 && whole_at(0).is_some_and(|plain| whole.is_none_or(|whole| plain.width <= whole.width)) {
            (places, whole) = (0, whole_at(0));
        }
        let bulk = (contest.menu == Menu::All && whole.is_none_or(|whole| whole.width > 4))
            .then(|| frame_of_bulk(contest, places, range(places)))
            .flatten()
            .filter(|bulk| whole.is_none_or(|whole| bulk.width + 2 <= whole.width));
        let mut needed = None;
        for code in [bulk, whole].into_iter().flatten() {
            if code.stored_len() + packed_len(contest.values.len(), code.width) <= contest.best.size() {
                let most_misfits = contest.most_misfits(&code);
                contest.ahead.step();
                let complete = fit(contest.values, code, most_misfits, contest.spare);
                needed = more_places(contest, places, complete);
                if complete {
                    contest.keep_spare_unless_larger();
                }
            }
        }
        match needed {
            Some(more) => places = more,
            None => return,
        }
    }
}

/// The places that the spare draft's misfits need, if they are too many to stay as patches.
fn more_places(contest: &Contest<'_>, places: i8, complete: bool) -> Option<i8> {
    let misfits = &contest.spare.misfits;
    if complete && misfits.len() * DIGITS_PER_PATCH < contest.values.len() {
        return None;
    }
    let needs = |value: f64| {
        let most = if contest.menu == Menu::H2oSparse { 0 } else { most_places(value.abs()) };
        (places..=most).find(|&places| fits(value, places))
    };
    misfits
        .iter()
        .take(8)
        .filter_map(|&index| needs(contest.values[index as usize]))
        .filter(|&more| more > places)
        .min()
}

/// Encodes the values and decodes them again; those whose bits change become misfits.
fn fit(values: &[f64], code: Code, most_misfits: usize, draft: &mut Draft) -> bool {
    draft.reset(code, values.len());
    vectorized!(simd => match Scale::of(&code) {
        scale @ Scale { form: Form::Integer, .. } if code.missing.is_none() => {
            fit_as(simd, values, Scale { form: Form::Integer, ..scale }, Code { missing: None, ..code }, most_misfits, draft)
        }
        scale @ Scale { form: Form::Decimal, .. } if code.missing.is_none() => {
            fit_as(simd, values, Scale { form: Form::Decimal, ..scale }, Code { missing: None, ..code }, most_misfits, draft)
        }
        scale @ Scale { form: Form::Decimal, .. } => fit_as(simd, values, Scale { form: Form::Decimal, ..scale }, code, most_misfits, draft),
        scale => fit_as(simd, values, Scale { form: Form::Any, ..scale }, code, most_misfits, draft),
    })
}

#[inline(always)]
fn fit_as<S: Simd>(simd: S, values: &[f64], scale: Scale, code: Code, most_misfits: usize, draft: &mut Draft) -> bool {
    let largest = largest_code(code.width);
    draft.fit(
        simd,
        values,
        most_misfits,
        #[inline(always)]
        |value| {
            let codes = scale.encode(value) & largest;
            let flaws = scale.decode(codes).to_bits() ^ value.to_bits();
            let Some(missing) = code.missing else { return (codes, flaws) };
            let is_missing = value.to_bits().simd_eq(missing).to_vector().cast_unsigned();
            let takes_missing_code = codes.simd_eq(largest).to_vector().cast_unsigned();
            (codes | is_missing & largest, (flaws | takes_missing_code) & !is_missing)
        },
    )
}
