//! Copies and fills become a loop over words, and a loop over the bytes that remain.
//!
//! NVPTX moves a byte at a time unless the size is a small constant. LLVM 20 to 23 also drop a
//! `memmove` between two address spaces, and a volatile copy must be accesses that can be guarded
//! against the stack. So those two become loops whatever their alignment.

use std::collections::BTreeSet;

use crate::llvm::{Builder, Call, Cast, Linkage, Module, Type};
use crate::rewrite::build::{call, inline_helpers};
use crate::settings::Settings;

/// Below this constant size the back end uses no loop, and moves words itself.
const UNROLLED_BELOW: u64 = 128;
const WIDEST_WORD: u64 = 8;
/// ptxas would unroll each loop some twenty times, and most copies are short.
const NO_UNROLLING: &str = r#"!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Operation {
    Copy,
    Move,
    Fill,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Helper {
    operation: Operation,
    /// The size of a word.
    width: u64,
    is_volatile: bool,
}

pub(crate) fn move_words(module: &Module<'_>, settings: &Settings) {
    let mut helpers = BTreeSet::new();
    for intrinsic in module.functions().filter(|function| function.is_intrinsic()) {
        let operation = match intrinsic.name() {
            name if name.starts_with("llvm.memcpy.p") => Operation::Copy,
            name if name.starts_with("llvm.memmove.p") => Operation::Move,
            name if name.starts_with("llvm.memset.p") => Operation::Fill,
            _ => continue,
        };
        helpers.extend(
            intrinsic.calls().into_iter().filter_map(|site| replace(module, site, operation)),
        );
    }
    if helpers.is_empty() {
        return;
    }
    let ir = helpers.iter().map(|helper| helper.definition()).collect::<String>() + NO_UNROLLING;
    let definitions = module.context.parse(ir.as_bytes(), "copies").expect("it is our own IR");
    definitions.adopt_target();
    module.link(definitions).expect("their names are ours alone");
    for helper in helpers.iter().filter_map(|helper| module.global(&helper.name())) {
        helper.set_linkage(Linkage::Local);
    }
    inline_helpers(module, settings);
}

fn replace<'c>(module: &Module<'c>, site: Call<'c>, operation: Operation) -> Option<Helper> {
    let [to, from, size, volatile] = site.arguments()[..] else { return None };
    let pointers = if operation == Operation::Fill { 0..1 } else { 0..2 };
    let alignments = pointers.map(|index| site.argument_attributes(index).alignment().unwrap_or(1));
    let (width, is_volatile) =
        (alignments.fold(WIDEST_WORD, u64::min), volatile.as_integer() != Some(0));
    let is_small = size.as_integer().is_some_and(|size| size < UNROLLED_BELOW);
    let gains_nothing = is_small || width == 1 && operation != Operation::Move;
    if gains_nothing && !is_volatile {
        return None;
    }
    let helper = Helper { operation, width, is_volatile };

    let (context, builder) = (module.context, Builder::before(module.context, *site));
    let generic = |pointer| builder.cast(Cast::Pointer, pointer, Type::pointer(context));
    let from = if operation == Operation::Fill { from } else { generic(from) };
    let arguments =
        [generic(to), from, builder.cast(Cast::Unsigned, size, Type::integer(context, 64))];
    site.replace_with(call(module, &builder, &helper.name(), site.ty(), &arguments));
    Some(helper)
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Up,
    Down,
}

impl Helper {
    /// The dots keep it apart from the program's names, which are all spellable by now.
    fn name(self) -> String {
        format!("helper.{:?}.{}.{}", self.operation, self.width, self.is_volatile)
    }

    fn definition(self) -> String {
        let (name, width) = (self.name(), self.width);
        let source = if self.operation == Operation::Fill { "i8" } else { "ptr" };
        let words =
            |label, direction, next| self.sweep(label, width, ["0", "%whole"], direction, next);
        let bytes =
            |label, direction, next| self.sweep(label, 1, ["%whole", "%size"], direction, next);
        let mut body =
            words("words", Direction::Up, "bytes") + &bytes("bytes", Direction::Up, "done");
        let mut start = "br label %words";
        if self.operation == Operation::Move {
            start =
                "%ahead = icmp ugt ptr %to, %from\n br i1 %ahead, label %bytes.down, label %words";
            body += &(bytes("bytes.down", Direction::Down, "words.down")
                + &words("words.down", Direction::Down, "done"));
        }
        format!(
            "define void @{name}(ptr %to, {source} %from, i64 %size) alwaysinline {{
               %whole = and i64 %size, -{width}
               %rest = and i64 %size, {mask}
               {start}
             {body}
             done:
               ret void
             }}\n",
            mask = width - 1
        )
    }

    /// A loop over the offsets from `low` up to `high`, which then goes on to the label `next`.
    fn sweep(
        self,
        label: &str,
        width: u64,
        [low, high]: [&str; 2],
        direction: Direction,
        next: &str,
    ) -> String {
        let word = format!("i{}", width * 8);
        let volatile = if self.is_volatile { "volatile" } else { "" };
        // The size of the tail is tested in a form that folds where the size is a known multiple.
        let length = if low == "%whole" { "%rest" } else { high };
        let (first, last, step, offset) = match direction {
            Direction::Up => (low, high, format!("{width}"), "at"),
            Direction::Down => (high, low, format!("-{width}"), "next"),
        };
        let read = match self.operation {
            Operation::Fill if width == 1 => format!("%{label}.value = freeze i8 %from"),
            Operation::Fill => format!(
                "%{label}.byte = zext i8 %from to {word}
                 %{label}.value = mul {word} %{label}.byte, {ones}",
                ones = (u64::MAX / 0xff) >> (64 - width * 8)
            ),
            _ => format!(
                "%{label}.from = getelementptr inbounds i8, ptr %from, i64 %{label}.{offset}
                 %{label}.value = load {volatile} {word}, ptr %{label}.from, align {width}"
            ),
        };
        format!(
            "{label}:
               %{label}.empty = icmp eq i64 {length}, 0
               br i1 %{label}.empty, label %{next}, label %{label}.loop
             {label}.loop:
               %{label}.at = phi i64 [ {first}, %{label} ], [ %{label}.next, %{label}.loop ]
               %{label}.next = add i64 %{label}.at, {step}
               {read}
               %{label}.to = getelementptr inbounds i8, ptr %to, i64 %{label}.{offset}
               store {volatile} {word} %{label}.value, ptr %{label}.to, align {width}
               %{label}.done = icmp eq i64 %{label}.next, {last}
               br i1 %{label}.done, label %{next}, label %{label}.loop, !llvm.loop !0\n"
        )
    }
}
