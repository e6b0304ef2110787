//! Optimises and compiles the program in parts, each on a thread and in a context of its own.

mod partition;

use rustc_hash::FxHashSet;

use partition::{Part, Partition};

use crate::error::{Error, Result};
use crate::llvm::{Backend, Context, Effort, Linkage, Machine, Module, guard};
use crate::lower::{self, Lowering};
use crate::optimize;
use crate::options::Level;
use crate::program::{DebugInfo, Program};
use crate::ptx::{self, Piece, Ptx, Respelling};
use crate::target::{Arch, Target};
use crate::workers::Workers;

pub(crate) struct Compiler<'a> {
    pub(crate) backend: &'static Backend,
    pub(crate) target: Target,
    pub(crate) lowering: Lowering<'a>,
    pub(crate) debug_info: DebugInfo,
}

/// The module as the back end gets it.
pub(crate) struct Ir {
    pub(crate) text: Vec<u8>,
    pub(crate) bitcode: Vec<u8>,
}

impl Compiler<'_> {
    /// The result depends on the program alone, never on the number of threads.
    pub(crate) fn compile(&self, program: &Program<'_>, workers: &Workers) -> Result<Ptx> {
        let module = &program.module;
        let Partition { parts, names } = Partition::of(program);
        let pieces = match &parts[..] {
            [whole] => vec![self.compile_part(module, whole, &names)?],
            _ => {
                let bitcode = partition::share(module, &parts);
                // The largest go first, so that no thread is left with one at the end.
                let mut queue = Vec::from_iter(&parts);
                queue.sort_by_key(|part| std::cmp::Reverse(part.weight));
                let mut pieces = workers
                    .map(&queue, |part| {
                        let context = Context::new(self.backend);
                        let module = part.extract(&context, &bitcode)?;
                        Ok((part.number, self.compile_part(&module, part, &names)?))
                    })
                    .into_iter()
                    .collect::<Result<Vec<_>>>()?;
                pieces.sort_by_key(|&(number, _)| number);
                pieces.into_iter().map(|(_, piece)| piece).collect()
            }
        };
        Ok(ptx::join(pieces, program, self.target))
    }

    /// For `--emit=llvm-ir`: a copy of the program that goes through the parts' passes whole.
    pub(crate) fn final_ir(&self, program: &Program<'_>) -> Result<Ir> {
        let module = program.module.clone();
        self.finish(&module, &self.machine(), "the program")?;
        // So that it links again for the same architecture.
        for function in module.functions().filter(|function| !function.is_declaration()) {
            function.attributes().set_text("target-cpu", &self.target.arch.to_string());
        }
        module.set_assembly(program.assembly.text());
        Ok(Ir { text: module.to_text(), bitcode: module.to_bitcode() })
    }

    fn machine(&self) -> Machine {
        let effort =
            if self.lowering.options.level == Level::None { Effort::None } else { Effort::Full };
        self.target.machine(self.backend, effort)
    }

    fn finish(&self, module: &Module<'_>, machine: &Machine, description: &str) -> Result<()> {
        let _activity = guard::activity(format!("optimising {description}"));
        let level = self.lowering.options.level;
        optimize::functions(module, machine, self.target.arch, level);
        optimize::promote_locals(module, machine, level, self.debug_info);
        self.lowering.after_optimising(module)?;
        optimize::infer_spaces(module, machine, level);
        self.lowering.before_emitting(module);
        module.run("elim-avail-extern,globaldce");
        Ok(())
    }

    fn compile_part(
        &self,
        module: &Module<'_>,
        part: &Part,
        names: &FxHashSet<String>,
    ) -> Result<Piece> {
        let machine = self.machine();
        self.finish(module, &machine, &part.description)?;

        let activity = format!("generating code for {}", part.description);
        let _activity = guard::activity(&activity);
        // Another part may have made a table or imported a routine of the same name.
        for global in module
            .globals()
            .filter(|it| it.linkage() == Linkage::Local && !names.contains(&it.name()))
        {
            let is_taken = |name: &str| names.contains(name) || module.global(name).is_some();
            global.set_name(&lower::spell(
                &format!("{}.part{}", global.name(), part.number),
                is_taken,
            ));
        }
        lower::break_cycles(module);
        let text = machine.emit_ptx(module).map_err(|cause| Error::llvm(&activity, cause))?;
        let respelling = Respelling {
            has_atomic_scopes: self.target.arch >= Arch::sm(60),
            spares_halves: self.lowering.options.floats.flush_to_zero
                && !flushes_halves_by_name(module),
        };
        let mut piece = Piece::parse(&text, self.debug_info, respelling);
        piece.order_statics(module.variables().map(|variable| variable.name()));
        let invented = piece.externs().find(|&name| !names.contains(name));
        match invented.map(|name| format!("it called `{name}`, which the GPU lacks")) {
            Some(cause) => Err(Error::llvm(&activity, cause)),
            None => Ok(piece),
        }
    }
}

/// Whether the program itself asks for an `f16` operation that flushes.
fn flushes_halves_by_name(module: &Module<'_>) -> bool {
    let mut names = module.functions().filter(|it| it.is_intrinsic()).map(|it| it.name());
    names.any(|name| name.contains(".ftz.") && name.contains(".f16"))
}
