//! Asks LLVM whether the target has each special operation, by compiling one of each.
//!
//! The back end's only way to say no is a fatal error. Asking first, on a thread that can be
//! abandoned, lets us raise the PTX version or name the architecture that would do, with no table
//! to keep.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::wide::{WIDE_ATOMIC, is_wide_atomic};
use crate::error::{Error, Result};
use crate::host;
use crate::llvm::{
    Backend, Builder, Call, Context, Effort, Instruction, Machine, Module, Opcode, TypeKind, Value,
};
use crate::model::{Program, uses_at};
use crate::target::{Arch, Target};

/// What nearly every kernel uses, and every architecture has.
const UNIVERSAL: [&str; 6] = [
    "llvm.nvvm.read.ptx.sreg.tid.",
    "llvm.nvvm.read.ptx.sreg.ntid.",
    "llvm.nvvm.read.ptx.sreg.ctaid.",
    "llvm.nvvm.read.ptx.sreg.nctaid.",
    "llvm.nvvm.barrier0",
    "llvm.nvvm.barrier.cta.sync.aligned.all",
];

pub(super) fn raise_for_operations(unit: &mut Program<'_>) -> Result<()> {
    let Program { module, settings, .. } = unit;
    let (context, operations) = (module.context, special_operations(module));
    let samples = operations.values().map(|sites| sites[0]);
    if operations.is_empty() || Probe::new(context, samples).compiles(settings.target) {
        return Ok(());
    }

    let (versions, mut errors) = (Vec::from_iter(context.backend.versions.clone()), Vec::new());
    let newest = versions.last().copied().unwrap_or(settings.target.ptx);
    for ((what, _immediates), sites) in operations {
        let (probe, target) = (Probe::new(context, [sites[0]]), settings.target);
        if probe.compiles(target) {
            continue;
        }
        let users = uses_at(sites);
        let fails = |&ptx: &_| ptx <= target.ptx || !probe.compiles(Target { ptx, ..target });
        if let Some(&needed) = versions.get(versions.partition_point(fails)) {
            errors.extend(settings.require(needed, || (what, users)).err());
            continue;
        }
        // If none will do, the fault may be the probe's. The real compilation has the last word.
        let mut others = nearest_first(context.backend, target.arch);
        if let Some(remedy) = others.find(|&arch| probe.compiles(Target { arch, ptx: newest })) {
            let (arch, remedy) = (target.arch.to_string(), remedy.to_string());
            errors.push(Error::ArchLacks { what, arch, remedy, users });
        }
    }
    Error::all(errors)
}

/// The later architectures in order, then the earlier ones backwards.
fn nearest_first(backend: &Backend, arch: Arch) -> impl Iterator<Item = Arch> {
    let (later, earlier): (Vec<_>, Vec<_>) =
        backend.architectures.iter().copied().partition(|&it| it > arch);
    later.into_iter().chain(earlier.into_iter().rev())
}

/// What an operation is called, and the constants that select among its forms.
type Operation = (String, Vec<Option<u64>>);

fn special_operations<'c>(module: &Module<'c>) -> BTreeMap<Operation, Vec<Instruction<'c>>> {
    let mut operations = BTreeMap::<_, Vec<_>>::new();
    for intrinsic in module.functions().filter(|function| function.is_intrinsic()) {
        let name = intrinsic.name();
        let is_special = name.starts_with("llvm.nvvm.") || name.starts_with("llvm.stack");
        if !is_special || UNIVERSAL.iter().any(|start| name.starts_with(start)) {
            continue;
        }
        for call in intrinsic.calls() {
            let arguments = call.arguments().into_iter().enumerate();
            let immediates =
                arguments.filter(|&(index, _)| intrinsic.parameter_attributes(index).has("immarg"));
            let immediates = immediates.map(|(_, argument)| argument.as_integer()).collect();
            operations.entry((format!("`{name}`"), immediates)).or_default().push(*call);
        }
    }
    for instruction in module.instructions() {
        let what = match instruction.opcode() {
            Opcode::Alloca if instruction.is_dynamic_alloca() => {
                "a stack allocation of run-time size"
            }
            _ if is_wide_atomic(module, instruction) => WIDE_ATOMIC,
            _ => continue,
        };
        operations.entry((what.into(), Vec::new())).or_default().push(instruction);
    }
    operations
}

/// A probe's bitcode, and the target that it is compiled for.
type Question = (Arc<[u8]>, Target);

/// The bitcode of a module with one function for each of some instructions.
struct Probe {
    backend: &'static Backend,
    bitcode: Arc<[u8]>,
}

impl Probe {
    fn new<'c>(context: &'c Context, samples: impl IntoIterator<Item = Instruction<'c>>) -> Self {
        let module = context.empty_module();
        let is_metadata = |operand: Value| operand.ty().kind() == TypeKind::Other;
        for (index, sample) in
            samples.into_iter().filter(|it| !it.operands().any(is_metadata)).enumerate()
        {
            let callee = sample.as_call().and_then(|call| call.callee().as_function());
            let inputs =
                sample.as_call().map_or_else(|| sample.operands().collect(), Call::arguments);
            let function = module.add_function(
                &format!("probe{index}"),
                sample.ty().function(inputs.iter().map(|it| it.ty())),
            );
            let choose = |(input, parameter): (Value<'c>, _)| {
                if input.as_integer().is_some() { input } else { parameter }
            };
            let operands: Vec<_> =
                inputs.into_iter().zip(function.parameters()).map(choose).collect();

            let builder = Builder::append(context, function);
            let result = match callee {
                Some(callee) => builder
                    .call(module.declare(&callee.name(), callee.value_type()), &operands)
                    .value(),
                None => *builder.copy(sample, &operands),
            };
            builder.ret(result);
        }
        Self { backend: context.backend, bitcode: module.to_bitcode().into() }
    }

    fn compiles(&self, target: Target) -> bool {
        /// Many units ask the same, and each no costs a thread.
        static ANSWERS: Mutex<BTreeMap<Question, bool>> = Mutex::new(BTreeMap::new());

        let (backend, bitcode) = (self.backend, self.bitcode.clone());
        let compile = move || {
            let _activity = host::activity(format!("asking what {} has", target.arch));
            let (context, machine) =
                (Context::new(backend), Machine::new(backend, target, Effort::None));
            context.parse(&bitcode, "probe").and_then(|module| machine.emit_ptx(&module)).is_ok()
        };
        let mut answers = ANSWERS.lock().expect("nothing panics under the lock");
        let answer = answers.entry((self.bitcode.clone(), target));
        *answer.or_insert_with(|| host::attempt(compile) == Some(true))
    }
}
