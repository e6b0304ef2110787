//! Threads that cooperate. Most barriers stand between two branches on one condition, where an
//! optimiser that takes them for ordinary calls copies them into each path.
//!
//! A statement that reads what other threads wrote ends with a barrier, so that it can repeat.

use super::{Context, Grammar, MOST_THREADS, StatementRule};
use crate::tree::Node;
use crate::types::{BOOL, Type, U64};
use crate::values::AREA_WORDS;

const IN_ASSEMBLY: &str = "#[cfg(target_os = \"cuda\")]
    core::arch::asm!(\"bar.sync 0;\");
    #[cfg(not(target_os = \"cuda\"))]
    _syncthreads();";

impl<'a> Grammar<'a> {
    pub(super) fn cooperation(&mut self) -> Node {
        let rules: [(usize, StatementRule<'a>); 6] = [
            (2, Self::barrier_between_branches),
            (3, Self::exchange),
            (2, Self::broadcast),
            (2, Self::contended_atomic),
            (1, Self::block_sum),
            (3, Self::uniform_loop),
        ];
        self.random.weighted(&rules)(self)
    }

    /// A statement that waits for all threads.
    pub(super) fn barrier(&mut self) -> String {
        let barrier = self.random.pick(&["_syncthreads();", "_syncthreads();", IN_ASSEMBLY]);
        if !self.random.one_in(4) {
            return barrier.to_owned();
        }
        let name = self.name("wait");
        let inline = self.random.pick(&["", "#[inline(never)]", "#[inline(always)]"]);
        self.define(&name, &format!("{inline}\nunsafe fn {name}() {{\n{barrier}\n}}"), Vec::new());
        format!("{name}();")
    }

    /// A pointer to a new static in shared or global memory.
    pub(super) fn common_variable(&mut self, ty: &Type) -> String {
        let name = match self.random.one_in(3) {
            true => self.global_static(&ty.to_string()),
            false => self.shared_static(&ty.to_string()),
        };
        format!("(&raw mut {name} as *mut {ty})")
    }

    /// A condition on which the threads are likely to disagree.
    fn divergent_condition(&mut self) -> Node {
        match self.random.one_in(3) {
            true => self.expression(&BOOL),
            false => Node::leaf(&BOOL, self.random.pick(&["t == 0", "t % 2 == 1", "t < 2"])),
        }
    }

    fn barrier_between_branches(&mut self) -> Node {
        let (condition, barrier) = (self.name("condition"), self.barrier());
        let negation = self.random.pick(&["", "!"]);
        let template = format!(
            "let {condition} = $;
            if {condition} {{\n$\n}}
            {barrier}
            if {negation}{condition} {{\n$\n}}"
        );
        let children = vec![
            self.divergent_condition(),
            self.block(Context::Divergent),
            self.block(Context::Divergent),
        ];
        Node::statement(&template, children)
    }

    /// Each thread passes a value to its neighbour.
    fn exchange(&mut self) -> Node {
        let ty = self.any_type();
        let slots = self.common_variable(&Type::array(&ty, MOST_THREADS));
        let (condition, written, read) = (self.name("condition"), self.barrier(), self.barrier());
        let template = format!(
            "let {condition} = $;
            if {condition} {{
                (*{slots})[t] = $;
            }} else {{
                (*{slots})[t] = $;
            }}
            {written}
            if {condition} {{\n$\n}}
            {read}"
        );
        let children = vec![
            self.divergent_condition(),
            self.expression(&ty),
            self.constant(&ty),
            self.output(Node::leaf(&ty, &format!("(*{slots})[(t + 1) % THREADS]"))),
        ];
        Node::statement(&template, children)
    }

    /// One thread passes a value to the others, through a static that holds nothing else.
    fn broadcast(&mut self) -> Node {
        let ty = self.any_type();
        let variable = self.common_variable(&ty);
        let (written, read) = (self.barrier(), self.barrier());
        let template = format!(
            "if t == THREADS - 1 {{
                *{variable} = $;
            }}
            {written}
            if t != THREADS - 1 {{\n$\n}}
            {read}"
        );
        let value = Node::leaf(&ty, &format!("*{variable}"));
        Node::statement(&template, vec![self.expression(&ty), self.output(value)])
    }

    /// A function with barriers, between two tests of a bound.
    fn block_sum(&mut self) -> Node {
        let sums = self.common_variable(&Type::array(&U64, MOST_THREADS));
        let [stored, added, read] = [(); 3].map(|()| self.barrier());
        let (name, inline) = (self.name("block_sum"), self.random.pick(&["", "#[inline(never)]"]));
        let definition = format!(
            "{inline}
            unsafe fn {name}(value: u64, t: usize) -> u64 {{
                let sums = {sums} as *mut u64;
                *sums.add(t) = value;
                {stored}
                let mut width = {MOST_THREADS} / 2;
                while width > 0 {{
                    if t < width && t + width < THREADS {{
                        *sums.add(t) = (*sums.add(t)).wrapping_add(*sums.add(t + width));
                    }}
                    {added}
                    width /= 2;
                }}
                let sum = *sums;
                {read}
                sum
            }}"
        );
        self.define(&name, &definition, Vec::new());
        let (condition, sum) = (self.name("condition"), self.name("sum"));
        let template = format!(
            "let {condition} = $;
            let {sum} = {name}(if {condition} {{ $ }} else {{ 0 }}, t);
            if {condition} {{\n$\n}}"
        );
        let children = vec![
            self.divergent_condition(),
            self.expression(&U64),
            self.output(Node::leaf(&U64, &sum)),
        ];
        Node::statement(&template, children)
    }

    /// A loop that all threads go round equally often.
    fn uniform_loop(&mut self) -> Node {
        let count = match self.random.one_in(3) {
            true => self.random.between(2, 3).to_string(),
            false => format!("1 + *data.add({}) % 3", self.random.below(AREA_WORDS)),
        };
        self.block_depth += 1;
        let body = Node::block(vec![self.cooperation()]);
        self.block_depth -= 1;
        Node::statement(&format!("for _ in 0..{count} {{\n$\n}}"), vec![body])
    }
}
