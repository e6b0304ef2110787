//! Indices that are computed in narrow types, where they may wrap before they are extended.

use super::Grammar;
use crate::tree::{Node, listed};
use crate::types::{Int, Type, U8};

impl Grammar<'_> {
    /// Two loads that are close, or close but for wrapping, which tempts LLVM to merge them.
    pub(super) fn table_lookup(&mut self, int: Int) -> Node {
        let element = self.machine_int();
        let index = self.random.pick(&[8, 8, 8, 16, 32].map(Int::unsigned));
        let index = Int { signed: self.random.one_in(4), ..index };
        let period = 256 / element.bytes();
        let distance = self.random.pick(&[1, 1, 2, period, period + 1, period - 1]) % 256;
        let first = self.random.below(256);
        let (step, operation) = self.random.pick(&[
            ("$", "wrapping_add"),
            ("$ & 31", "wrapping_add"),
            ("$ & 31", "wrapping_sub"),
            ("$ % 60", "wrapping_sub"),
            ("$ << 1", "wrapping_add"),
        ]);
        // Each index reaches 256 elements, and a signed one starts from the middle of them.
        let narrowed = match (index.bits, index.signed) {
            (8, _) => "",
            (_, true) => " % 128",
            (_, false) => " % 256",
        };
        let middle = if index.signed { 128 } else { 0 };
        let loads = [first, (first + distance) % 256].map(|start| {
            let position = format!("({start}u8 as {index}).{operation}(i){narrowed}");
            format!("*table.offset(({position}) as isize) as u64")
        });
        let template = format!(
            "{{ let (table, i) = ((data as *mut {element}).add({middle}), {step}); \
            mix({}) as {int} }}",
            listed(loads)
        );
        self.operation(&Type::Int(int), &template, &[&Type::Int(index)])
    }

    /// A loop over the inputs, whose index LLVM will want to widen.
    pub(super) fn table_walk(&mut self, int: Int) -> Node {
        let element = self.machine_int();
        let index = Int { bits: 8, signed: self.random.one_in(2) };
        let middle = if index.signed { 128 } else { 0 };
        let stride = self.random.pick(&[1, 1, 2, 127, 255]);
        let next = format!("*table.offset(i as isize) as {int}");
        let fold = self.random.pick(&["wrapping_add", "wrapping_mul(3).wrapping_sub", "max"]);
        let template = format!(
            "{{
                let (mut i, mut left) = ($, $ % 20);
                let (table, mut sum) = ((data as *mut {element}).add({middle}), 0{int});
                while left > 0 {{
                    sum = sum.{fold}({next});
                    (i, left) = (i.wrapping_add({stride}u8 as {index}), left - 1);
                }}
                sum
            }}"
        );
        self.operation(&Type::Int(int), &template, &[&Type::Int(index), &U8])
    }

    /// Stores of neighbouring bytes, in a region that has one byte for each value of a `u8`.
    pub(super) fn neighbouring_stores(&mut self, region: &str) -> Node {
        let step = self.random.pick(&["$", "$ & !3", "$ % 8"]);
        let first = self.random.pick(&[0, 126, 250, 254]);
        let mut template = format!("let i = {step};");
        for offset in first..first + self.random.between(2, 4) {
            template += &format!("\n*{region}.add(i.wrapping_add({}) as usize) = $;", offset % 256);
        }
        self.action(&template, &[&U8])
    }
}
