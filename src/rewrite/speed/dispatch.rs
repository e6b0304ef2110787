//! Turns indirect calls into direct ones.
//!
//! ptxas must assume that an indirect call reaches any function whose address is taken, and keeps
//! registers for the worst of them. We see the whole program, so we know the few that fit each
//! call. Every function's address becomes a small number, and every indirect call a `switch`.
//!
//! That is sound only in a closed world: no number may reach code that would take it for an address,
//! and no real address may reach a switch.

use rustc_hash::FxHashMap;

use crate::analysis::function_pointers_stay_inside;
use crate::llvm::{Builder, Call, Cast, Function, Linkage, Module, Type, Value};
use crate::model::{Graph, Program, Supplier};
use crate::rewrite::build::{call, redirect_address};
use crate::rewrite::linking::signatures;

/// The numbers look like addresses: none is null, and all are aligned.
const NUMBER_STEP: u64 = 16;
/// With more targets than this, a switch grows too large to pay.
const MOST_TARGETS: usize = 8;

/// Says whether it changed anything. It changes every indirect call or none.
pub(crate) fn make_calls_direct(program: &Program<'_>) -> bool {
    let module = &program.module;
    let calls: Vec<_> = module.calls().filter(|call| call.is_indirect()).collect();
    let targets: Vec<_> =
        module.functions().filter(|it| !it.is_kernel() && it.is_address_taken()).collect();
    if calls.is_empty() || !is_closed(program) || !calls.iter().all(|&call| is_plain(call)) {
        return false;
    }
    // A number in place of a packed pointer would need a newer PTX version than the pointer does.
    if module.variables().any(|variable| module.has_packed_pointer(variable)) {
        return false;
    }
    let fitting = fitting_targets(module, &calls, &targets);
    if fitting.values().any(|fitting| fitting.len() > MOST_TARGETS)
        || may_recurse(module, &calls, &fitting)
        || !function_pointers_stay_inside(module)
    {
        return false;
    }

    let numbers: FxHashMap<_, _> =
        targets.iter().copied().zip((1..).map(|it| it * NUMBER_STEP)).collect();
    for target in targets {
        redirect_address(target, Value::address(module.context, numbers[&target]));
    }
    let mut dispatchers = FxHashMap::default();
    for site in calls {
        let dispatcher = *dispatchers.entry(site.signature()).or_insert_with_key(|&signature| {
            let cases = fitting[&signature].iter().map(|target| (numbers[target], *target));
            dispatcher(module, signature, &Vec::from_iter(cases))
        });
        let arguments = [vec![site.callee()], site.arguments()].concat();
        site.replace_with(
            Builder::before(module.context, *site).call(dispatcher, &arguments).value(),
        );
    }
    true
}

/// Whether no code that is out of our sight calls the module's functions, or is called by them.
fn is_closed(program: &Program<'_>) -> bool {
    let is_open = |function: Function| match program.symbols.supplier(*function) {
        Supplier::Llvm | Supplier::Driver => false,
        Supplier::Module => function.linkage() != Linkage::Local && !function.is_kernel(),
        _ => true,
    };
    !program.module.functions().any(is_open) && !program.symbols.assembly.has_code()
}

/// Whether the call's signature says all about how its arguments are passed.
fn is_plain(call: Call<'_>) -> bool {
    let count = call.arguments().len();
    let is_by_value = |index| call.argument_attributes(index).by_value().is_some();
    count == call.signature().parameters().len() && !(0..count).any(is_by_value)
}

/// By the signature of a call.
type Fitting<'c> = FxHashMap<Type<'c>, Vec<Function<'c>>>;

/// Any target that PTX passes the arguments to alike may be meant.
fn fitting_targets<'c>(
    module: &Module<'c>,
    calls: &[Call<'c>],
    targets: &[Function<'c>],
) -> Fitting<'c> {
    let mut fitting = Fitting::default();
    for &call in calls {
        let fits = |target: &Function<'c>| signatures::is_alike(module, call, *target);
        fitting
            .entry(call.signature())
            .or_insert_with(|| targets.iter().copied().filter(fits).collect());
    }
    fitting
}

/// Whether a switch could reach itself, as `core::fmt`'s do. The inliner would then unroll it.
fn may_recurse<'c>(module: &Module<'c>, calls: &[Call<'c>], fitting: &Fitting<'c>) -> bool {
    let Graph { globals, mut edges } = Graph::of(module);
    let nodes: FxHashMap<_, _> = globals.into_iter().zip(0..).collect();
    let targets = |signature| fitting[&signature].iter().map(|target| nodes[&**target]);
    for call in calls {
        edges.0[nodes[&*call.function()]].extend(targets(call.signature()));
    }
    fitting.keys().any(|&signature| {
        let reach = edges.reach(targets(signature));
        calls
            .iter()
            .any(|call| call.signature() == signature && reach.contains(nodes[&*call.function()]))
    })
}

/// A function that takes a number and the arguments, and calls the target with that number.
fn dispatcher<'c>(
    module: &Module<'c>,
    signature: Type<'c>,
    targets: &[(u64, Function<'c>)],
) -> Function<'c> {
    let context = module.context;
    let parameters = [vec![Type::pointer(context)], signature.parameters()].concat();
    let dispatcher = module.add_function("dispatch", signature.result().function(parameters));
    dispatcher.set_linkage(Linkage::Local);
    dispatcher.attributes().add("nounwind");

    let (parameters, entry) = (dispatcher.parameters(), Builder::append(context, dispatcher));
    let cases: Vec<_> =
        targets.iter().map(|&(number, _)| (number, Builder::append(context, dispatcher))).collect();
    let wild = Builder::append(context, dispatcher);
    let number = entry.cast(Cast::Pointer, parameters[0], Type::integer(context, 64));
    let blocks: Vec<_> = cases.iter().map(|(number, case)| (*number, case.block())).collect();
    entry.switch(number, &blocks, wild.block());
    for (&(_, target), (_, case)) in targets.iter().zip(cases) {
        let site = case.call_as(signature, target.value(), &parameters[1..]);
        case.ret(site.value());
        signatures::repair(module, site, target);
        if target.attributes().has("convergent") {
            dispatcher.attributes().add("convergent");
        }
    }
    call(module, &wild, "llvm.trap", Type::void(context), &[]);
    wild.unreachable();
    dispatcher
}
