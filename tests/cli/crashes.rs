//! Whatever LLVM does, the user gets exit status 1 and a line that says where.

use rustix::process::Resource;

use crate::support::{Run, Scratch};

#[test]
fn a_stack_overflow_names_the_input() {
    let scratch = Scratch::empty();
    scratch.write("deep.ll", format!("%deep = type {}", "{".repeat(5_000_000)));
    scratch.refuses("deep.ll", &["LLVM failed while reading deep.ll", "stack overflow"]);
}

#[test]
fn a_huge_allocation_names_the_input() {
    let scratch = Scratch::empty();
    scratch.write("huge.ll", "@HUGE = global <4000000000 x i64> splat (i64 1)");
    scratch.refuses("huge.ll", &["LLVM failed while reading huge.ll", "out of memory"]);
}

#[test]
fn a_huge_allocation_in_the_back_end_names_the_phase() {
    let scratch = Scratch::empty();
    scratch.write(
        "huge.ll",
        "@HUGE = global { i8, [4000000000 x i8] } { i8 1, [4000000000 x i8] undef }",
    );
    let mut linker = scratch.linker("huge.ll --export-symbol HUGE");
    let phrases = ["LLVM failed while generating code for the statics", "out of memory"];
    scratch.refuses_with(linker.limit(Resource::Data, 1 << 30), &phrases);
}

#[test]
fn an_endless_loop_names_the_input() {
    let scratch = Scratch::empty();
    // The verifier follows a location to the one that it was inlined at, which here is itself.
    let module = r#"define ptx_kernel void @spin() !dbg !3 { ret void, !dbg !4 }
        !llvm.dbg.cu = !{!1}
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !"Debug Info Version", i32 3}
        !1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
        !2 = !DIFile(filename: "spin.rs", directory: "")
        !3 = distinct !DISubprogram(name: "spin", unit: !1, spFlags: DISPFlagDefinition)
        !4 = distinct !DILocation(line: 1, scope: !3, inlinedAt: !4)"#;
    scratch.write("spin.ll", module);
    scratch.refuses("spin.ll", &["LLVM failed while reading spin.ll", "out of processor time"]);
}
