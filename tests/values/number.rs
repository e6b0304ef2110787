//! One value in a buffer, and when it is close enough to another.

use std::fmt;

use anyhow::{Result, ensure};

use crate::script::{Element, Tolerance};

#[derive(Clone, Copy)]
pub(crate) struct Number {
    element: Element,
    bits: u128,
}

pub(crate) fn numbers(element: Element, bytes: &[u8]) -> impl Iterator<Item = Number> {
    bytes.chunks(element.size()).map(move |bytes| {
        let mut wide = [0; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        let bits = u128::from_le_bytes(wide);
        Number { element, bits }
    })
}

impl Number {
    fn float(self) -> Option<f64> {
        match self.element {
            Element::Integer(_) => None,
            Element::F16 => Some(half::f16::from_bits(self.bits as u16).into()),
            Element::F32 => Some(f32::from_bits(self.bits as u32).into()),
            Element::F64 => Some(f64::from_bits(self.bits as u64)),
        }
    }

    /// The place of a float among all floats, counted from zero.
    fn rank(self) -> i128 {
        let sign = 1 << (8 * self.element.size() - 1);
        let magnitude = (self.bits & !sign) as i128;
        if self.bits & sign == 0 { magnitude } else { -magnitude }
    }

    pub(crate) fn matches(self, expected: Self, tolerance: Tolerance) -> bool {
        match (self.float().zip(expected.float()), tolerance) {
            // Rust specifies neither the sign nor the payload of a NaN result.
            (Some((a, b)), _) if a.is_nan() || b.is_nan() => a.is_nan() && b.is_nan(),
            (Some(_), Tolerance::Ulps(ulps)) => {
                self.rank().abs_diff(expected.rank()) <= ulps.into()
            }
            (Some((a, b)), Tolerance::Absolute(error)) => a == b || (a - b).abs() <= error,
            (None, _) | (_, Tolerance::Exact) => self.bits == expected.bits,
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.float() {
            Some(value) => write!(f, "{value:?} ({:#x})", self.bits),
            None => write!(f, "{:#x}", self.bits),
        }
    }
}

/// A tolerance that admitted too much would let every other test pass unnoticed.
pub(crate) fn test_tolerances() -> Result<()> {
    use Tolerance::{Absolute, Exact, Ulps};

    let tiny = f32::from_bits(1);
    for (found, expected, tolerance, matches) in [
        (0.0, -0.0, Exact, false),
        (0.0, -0.0, Ulps(0), true),
        (f32::NAN, -f32::NAN, Exact, true),
        (f32::NAN, f32::INFINITY, Ulps(u32::MAX), false),
        (1_f32.next_up(), 1_f32.next_down(), Ulps(1), false),
        (1_f32.next_up(), 1_f32.next_down(), Ulps(2), true),
        (tiny, -tiny, Ulps(1), false),
        (tiny, -tiny, Ulps(2), true),
        (1.0, 1.5, Absolute(0.25), false),
        (1.0, 1.5, Absolute(0.5), true),
    ] {
        let [found, expected] = [found, expected]
            .map(|value: f32| Number { element: Element::F32, bits: value.to_bits().into() });
        ensure!(
            found.matches(expected, tolerance) == matches,
            "{found:?} against {expected:?} within {tolerance:?} should be {matches}"
        );
    }
    Ok(())
}
