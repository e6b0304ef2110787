//! The exact fences and scopes of each atomic operation. The interpreter's memory is sequentially
//! consistent, so no value test would miss a fence.

use regex::Regex;
use toolbox::{Setting, workspace_root};

use crate::support::{LINKER, Run, Scratch};

/// What the kernel of `samples/orderings.rs` must execute, by PTX's memory model.
fn expected(operation: &str, ordering: &str, has_orderings: bool) -> Vec<String> {
    let (acquires, releases) =
        (matches!(ordering, "Acquire" | "AcqRel"), matches!(ordering, "Release" | "AcqRel"));
    let is_sequential = ordering == "SeqCst";
    let fence =
        |kind: &str| if has_orderings { format!("fence.{kind}.sys") } else { "membar.sys".into() };
    let (access, reads, writes) = match operation {
        "fence" => return vec![fence(if is_sequential { "sc" } else { "acq_rel" })],
        "load" => ("ld", true, false),
        "store" => ("st", false, true),
        _ => ("atom", true, true),
    };

    let mut sequence = Vec::from_iter(is_sequential.then(|| fence("sc")));
    if has_orderings && access != "atom" {
        let strength = if reads { "acquire" } else { "release" };
        sequence.push(format!(
            "{access}.{}.sys",
            if ordering == "Relaxed" { "relaxed" } else { strength }
        ));
        return sequence;
    }
    sequence.extend(releases.then(|| fence("acq_rel")));
    sequence.push(if reads && writes { "atom.sys".into() } else { format!("{access}.volatile") });
    sequence.extend((acquires || is_sequential && reads).then(|| fence("acq_rel")));
    sequence
}

/// The instructions of a kernel that order memory, without their spaces and types.
fn found(kernel: &str, synchronising: &Regex) -> Vec<String> {
    let opcodes = synchronising.find_iter(kernel).map(|opcode| opcode.as_str());
    // A relaxed `atom` may leave the word out.
    let mut sequence: Vec<_> = opcodes.map(|it| it.replace("atom.relaxed", "atom")).collect();
    // LLVM 23 makes the load that starts a loop around `atom.cas` a relaxed one.
    if kernel.contains(".cas.") {
        sequence.retain(|opcode| opcode != "ld.volatile" && opcode != "ld.relaxed.sys");
    }
    sequence
}

#[test]
fn each_operation_has_exactly_its_fences_at_system_scope() {
    let scratch = Scratch::empty();
    let strengths = r"\.(relaxed|acquire|release|acq_rel|sc|volatile|sys|gpu|gl|cta)\b";
    let synchronising = Regex::new(&format!(r"\b(atom({strengths})*|\w+({strengths})+)")).unwrap();
    for setting in Setting::ALL {
        for (arch, has_orderings) in [("sm_60", false), ("sm_80", true)] {
            let mut rustc = setting.toolchain.nvptx_rustc(LINKER.as_ref()).unwrap();
            rustc.arg(workspace_root().join("tests/cli/samples/orderings.rs"));
            rustc.args(["-O", "--crate-type=cdylib", &format!("-Clink-arg=--arch={arch}")]);
            setting.choose_llvm(rustc.args(setting.rustc_flags())).unwrap();
            rustc.arg("-o").arg(scratch.path("out.ptx")).succeeds();

            let ptx = scratch.ptx("out.ptx");
            let kernels: Vec<_> = ptx.split(".entry ").skip(1).collect();
            assert_eq!(kernels.len(), 33);
            for kernel in kernels {
                let (name, body) = kernel.split_once('(').unwrap();
                let (operation, ordering) = name.split_once('_').unwrap();
                assert_eq!(
                    found(body, &synchronising),
                    expected(operation, ordering, has_orderings),
                    "{name} for {arch} in {}",
                    setting.name
                );
            }
        }
    }
}
