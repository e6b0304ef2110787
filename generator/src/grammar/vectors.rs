//! `core::simd`: lane-wise operations, masks, swizzles and reductions.

use super::Grammar;
use crate::tree::{Node, listed};
use crate::types::{BOOL, Int, Type, U8, U64};

const ANY_LANE: &[&str] = &["$ + $", "$ - $", "$ * $", "$.reverse()", "$.interleave($).1"];

const INTEGER: &[&str] = &[
    "$ & $",
    "$ | $",
    "$ ^ $",
    "!$",
    "$ << $",
    "$ >> $",
    "$ >> Simd::splat(3)",
    "$ / ($ | Simd::splat(1))",
    "$ % ($ | Simd::splat(1))",
    "$.saturating_add($)",
    "$.saturating_sub($)",
    "$.simd_min($)",
    "$.simd_max($)",
    "$.swap_bytes()",
    "$.reverse_bits()",
];

const SIGNED: &[&str] = &["-$", "$.abs()", "$.saturating_abs()", "$.signum()"];

const COUNTS: &[&str] =
    &["$.count_ones()", "$.leading_zeros()", "$.trailing_zeros()", "$.abs_diff($)"];

/// Adding 0 hides which zero `min` and `max` chose.
const FLOAT: &[&str] = &[
    "$ / $",
    "$ * $ + $",
    "-$",
    "$.abs()",
    "$.simd_min($) + Simd::splat(0.0)",
    "$.simd_max($) + Simd::splat(0.0)",
];

impl Grammar<'_> {
    pub(super) fn vector(&mut self, lane: &Type, lanes: usize) -> Node {
        let ty = Type::vector(lane, lanes);
        match self.random.below(16) {
            0 => self.operation(&ty, &format!("<{ty}>::splat($)"), &[lane]),
            1 if lanes <= 4 => self.operation(&ty, &ty.construct(vec!["$"; lanes]), &[lane]),
            2 => {
                let template =
                    format!("{{ let (mut x, i, y) = ($, $, $); x[i as usize % {lanes}] = y; x }}");
                self.operation(&ty, &template, &[&ty, &U8, lane])
            }
            3 | 4 => {
                let from = Type::vector(&self.lane(lanes), lanes);
                self.operation(&ty, &format!("$.cast::<{lane}>()"), &[&from])
            }
            5..8 => self.selection(lane, lanes),
            8 | 9 => self.swizzle(lane, lanes),
            _ => {
                let template = self.lane_wise(lane);
                self.operation(&ty, &template, &[&ty])
            }
        }
    }

    fn lane_wise(&mut self, lane: &Type) -> String {
        let templates = match (lane, self.random.below(8)) {
            (_, 0 | 1) => ANY_LANE,
            (Type::Int(_), 2) => return format!("{}.cast::<{lane}>()", self.random.pick(COUNTS)),
            (Type::Int(Int { signed: true, .. }), 3) => SIGNED,
            (Type::Int(_), _) => INTEGER,
            _ => FLOAT,
        };
        self.random.pick(templates).to_owned()
    }

    /// The template of a mask whose two holes are vectors.
    fn mask(&mut self) -> String {
        format!("$.simd_{}($)", self.random.pick(&["lt", "le", "gt", "ge", "eq", "ne"]))
    }

    fn selection(&mut self, lane: &Type, lanes: usize) -> Node {
        let ty = Type::vector(lane, lanes);
        let element = Int::signed(lane.bits());
        if self.random.one_in(5) {
            let template = format!("Mask::<{element}, {lanes}>::from_bitmask($).select($, $)");
            return self.operation(&ty, &template, &[&U64, &ty]);
        }
        let compared = match self.random.one_in(2) {
            true => Type::vector(&self.lane(lanes), lanes),
            false => ty.clone(),
        };
        let template = format!("{}.cast::<{element}>().select($, $)", self.mask());
        self.operation(&ty, &template, &[&compared, &compared, &ty])
    }

    fn swizzle(&mut self, lane: &Type, lanes: usize) -> Node {
        let from_lanes = self.random.pick(&[2, 4, lanes, lanes]);
        let sources = self.random.between(1, 2);
        let indices = listed((0..lanes).map(|_| self.random.below(sources * from_lanes)));
        let template = format!("simd_swizzle!({}[{indices}])", "$, ".repeat(sources));
        self.operation(&Type::vector(lane, lanes), &template, &[&Type::vector(lane, from_lanes)])
    }

    pub(super) fn mask_test(&mut self) -> Node {
        let template = format!("{}.{}()", self.mask(), self.random.pick(&["any", "all"]));
        let compared = self.vector_type();
        self.operation(&BOOL, &template, &[&compared])
    }

    /// A number that is computed from a vector.
    pub(super) fn vector_summary(&mut self) -> Node {
        let lanes = self.lane_count();
        let lane = self.lane(lanes);
        let ty = Type::vector(&lane, lanes);
        match (&lane, self.random.below(4)) {
            (_, 0) => {
                let template = format!("{}.to_bitmask()", self.mask());
                self.operation(&U64, &template, &[&ty])
            }
            (Type::Int(_), 1 | 2) => {
                let fold = self.random.pick(&["sum", "product", "min", "max", "and", "or", "xor"]);
                self.operation(&lane, &format!("$.reduce_{fold}()"), &[&ty])
            }
            (Type::Float(_), 1 | 2) => {
                let fold = self.random.pick(&["sum", "product", "min", "max"]);
                self.operation(&lane, &format!("$.reduce_{fold}() + 0.0"), &[&ty])
            }
            _ => self.operation(&lane, &format!("$.to_array()[$ as usize % {lanes}]"), &[&ty, &U8]),
        }
    }
}
