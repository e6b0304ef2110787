//! `sym` operands of `asm!`, which NVPTX cannot print. The name goes into the template instead.

use super::names;
use crate::llvm::Call;
use crate::model::Program;

pub(crate) fn substitute(program: &mut Program<'_>) {
    for call in program.module.calls() {
        substitute_in(program, call);
    }
}

fn substitute_in<'c>(program: &mut Program<'c>, call: Call<'c>) {
    let Some(asm) = call.callee().as_inline_asm() else { return };
    let (mut template, constraints) = (asm.template(), asm.constraints());
    let mut constraints: Vec<_> = constraints.split(',').collect();

    // Operands are numbered as their constraints are. All but direct outputs take an argument.
    let takes_argument =
        |it: &str| !it.starts_with('~') && (!it.starts_with('=') || it.contains('*'));
    let numbers: Vec<_> =
        (0..constraints.len()).filter(|&it| takes_argument(constraints[it])).collect();
    let mut changed = false;
    for (number, argument) in numbers.into_iter().zip(call.arguments()) {
        let Some(symbol) =
            argument.root_pointer().as_global().filter(|_| constraints[number] == "s")
        else {
            continue;
        };
        names::pin(program, symbol);
        template = fill(&template, number, &symbol.name().replace('$', "$$"));
        // The operand stays as an unused register, which keeps the other operands' numbers and
        // the symbol's declaration. ptxas drops the move.
        constraints[number] = "l";
        changed = true;
    }
    if changed {
        call.set_callee(*asm.with_text(&template, &constraints.join(",")));
    }
}

/// Replaces `${number}` and `${number:modifier}`, as rustc writes them. `$$` is a literal `$`.
fn fill(template: &str, number: usize, name: &str) -> String {
    let forms = [format!("${{{number}}}"), format!("${{{number}:c}}")];
    let fill_run =
        |run: &str| forms.iter().fold(run.to_owned(), |run, form| run.replace(form, name));
    template.split("$$").map(fill_run).collect::<Vec<_>>().join("$$")
}
