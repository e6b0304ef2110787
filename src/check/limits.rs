//! The sizes of shared memory, constant memory and kernel parameters.

use crate::error::Error;
use crate::llvm::{AddressSpace, Function, Global, Module, Variable};
use crate::model::{Graph, Program};
use crate::names::demangle;
use crate::target::{Arch, Suffix};

const CONSTANT_LIMIT: u64 = 64 << 10;
/// Larger parameters need sm_70 and PTX 8.1.
pub(super) const SMALL_PARAMETERS: u64 = 4352;
const LARGE_PARAMETERS: u64 = 32764;

/// The shared memory that a kernel may declare, as opposed to ask for at launch.
fn shared_limit(arch: Arch) -> u64 {
    match (arch.suffix, arch.number) {
        (Suffix::Specific, 120..) => 99 << 10,
        (Suffix::Specific, _) => 227 << 10,
        _ => 48 << 10,
    }
}

/// Things that lie one after another in one memory.
#[derive(Default)]
struct Layout {
    size: u64,
    parts: Vec<(String, u64)>,
}

impl Layout {
    fn push(&mut self, name: String, size: u64, alignment: u64) {
        self.size = self.size.next_multiple_of(alignment.max(1)).saturating_add(size);
        self.parts.push((name, size));
    }

    fn of_statics<'c>(
        module: &Module<'c>,
        globals: impl Iterator<Item = Global<'c>>,
        space: AddressSpace,
    ) -> Self {
        let mut layout = Self::default();
        for variable in
            globals.filter_map(|it| it.as_variable()).filter(|&it| is_defined_in(it, space))
        {
            let size = module.size_of(variable.value_type());
            layout.push(demangle(&variable.name()), size, variable.alignment().into());
        }
        layout
    }

    fn of_parameters<'c>(module: &Module<'c>, kernel: Function<'c>) -> Self {
        let mut layout = Self::default();
        for (index, ty) in kernel.value_type().parameters().into_iter().enumerate() {
            let attributes = kernel.parameter_attributes(index);
            let (ty, asked) =
                attributes.by_value().map_or((ty, None), |it| (it, attributes.alignment()));
            let alignment = u64::from(module.alignment_of(ty)).max(asked.unwrap_or(1));
            layout.push(format!("parameter {}", index + 1), module.size_of(ty), alignment);
        }
        layout
    }
}

fn is_defined_in(variable: Variable<'_>, space: AddressSpace) -> bool {
    variable.space() == space && !variable.is_declaration()
}

pub(super) fn parameter_size<'c>(module: &Module<'c>, kernel: Function<'c>) -> u64 {
    Layout::of_parameters(module, kernel).size
}

pub(super) fn exceeded(program: &Program<'_>, arch: Arch) -> Vec<Error> {
    let (module, mut errors) = (&program.module, Vec::new());
    let mut check = |kernel: Option<Global>, memory, layout: Layout, limit, help| {
        if layout.size > limit {
            let owner = kernel
                .map_or("the module".into(), |it| format!("kernel `{}`", demangle(&it.name())));
            let (size, arch, parts) = (layout.size, arch.to_string(), layout.parts.into());
            errors.push(Error::TooLarge { owner, memory, size, limit, arch, parts, help });
        }
    };

    let constants = Layout::of_statics(module, module.globals(), AddressSpace::CONSTANT);
    check(None, "constant memory", constants, CONSTANT_LIMIT, "move some of them to global memory");

    let limit = if arch >= Arch::sm(70) { LARGE_PARAMETERS } else { SMALL_PARAMETERS };
    for kernel in module.functions().filter(|function| function.is_kernel()) {
        let parameters = Layout::of_parameters(module, kernel);
        check(Some(*kernel), "parameters", parameters, limit, "pass a pointer to the data");
    }

    // A kernel pays only for the shared statics that it reaches.
    let limit = shared_limit(arch);
    if Layout::of_statics(module, module.globals(), AddressSpace::SHARED).size > limit {
        let graph = Graph::of(module);
        for kernel in graph.kernels() {
            let reached =
                graph.edges.reach([kernel]).nodes.into_iter().map(|node| graph.globals[node]);
            let shared = Layout::of_statics(module, reached, AddressSpace::SHARED);
            let help = "shrink them, or ask for shared memory at launch, which has a higher limit";
            check(Some(graph.globals[kernel]), "shared memory", shared, limit, help);
        }
    }
    errors
}
