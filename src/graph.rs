//! Who refers to whom.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Function, Global, Module, Value};
use crate::ptx::syntax;

/// What a definition refers to.
pub(crate) enum Reference<'c> {
    Global(Global<'c>),
    /// A word of inline assembly, which may be the name of a symbol.
    Word(String),
}

/// The references of a function's body, a static's initialiser or an alias: each once, in order.
pub(crate) fn references(global: Global<'_>) -> Vec<Reference<'_>> {
    let instructions = global.as_function().into_iter().flat_map(Function::instructions);
    let operands = global.operands().chain(instructions.flat_map(|it| it.operands()));

    let (mut found, mut seen, mut pending) =
        (Vec::new(), FxHashSet::default(), Vec::<Value>::new());
    for operand in operands {
        pending.push(operand);
        while let Some(value) = pending.pop() {
            if !value.is_constant() {
                if let Some(asm) = value.as_inline_asm().filter(|_| seen.insert(value)) {
                    let template = asm.template().replace("$$", "$");
                    found.extend(syntax::names(&template).map(|it| Reference::Word(it.into())));
                }
            } else if let Some(global) = value.as_global() {
                found.extend(seen.insert(value).then_some(Reference::Global(global)));
            } else if value.operands().len() > 0 && seen.insert(value) {
                pending.extend(value.operands().rev());
            }
        }
    }
    found
}

/// The references among the symbols of one module. A node is a position in `globals`.
pub(crate) struct Graph<'c> {
    pub(crate) globals: Vec<Global<'c>>,
    pub(crate) edges: Edges,
}

impl<'c> Graph<'c> {
    pub(crate) fn of(module: &Module<'c>) -> Self {
        Self::among(module, module.globals().collect())
    }

    /// Leaves out every symbol but `globals`.
    pub(crate) fn among(module: &Module<'c>, globals: Vec<Global<'c>>) -> Self {
        let nodes: FxHashMap<_, _> = globals.iter().copied().zip(0..).collect();
        let target = |reference| match reference {
            Reference::Global(global) => nodes.get(&global).copied(),
            Reference::Word(word) => nodes.get(&module.global(&word)?).copied(),
        };
        let targets = |&global| references(global).into_iter().filter_map(target).collect();
        Self { edges: Edges(globals.iter().map(targets).collect()), globals }
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = usize> {
        (0..self.globals.len()).filter(|&node| self.globals[node].is_kernel())
    }
}

/// For each node, the nodes that it refers to.
pub(crate) struct Edges(pub(crate) Vec<Vec<usize>>);

impl Edges {
    /// Searches breadth first, so that every chain is a shortest one.
    pub(crate) fn reach(&self, roots: impl IntoIterator<Item = usize>) -> Reach {
        let mut reach = Reach::default();
        let mut queue: VecDeque<_> = roots.into_iter().map(|root| (root, None)).collect();
        while let Some((node, parent)) = queue.pop_front() {
            if !reach.contains(node) {
                reach.parents.insert(node, parent);
                reach.nodes.push(node);
                queue.extend(self.0[node].iter().map(|&target| (target, Some(node))));
            }
        }
        reach
    }

    /// Orders the nodes so that each follows those that it refers to, as far as cycles allow.
    pub(crate) fn sort(&self) -> Sorted {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Done,
        }
        let mut states = vec![State::New; self.0.len()];
        let (mut order, mut needed_early) = (Vec::new(), Vec::new());
        // The bottom frame has no node, and leads to all of them.
        let all = Vec::from_iter(0..self.0.len());
        let mut stack = vec![(None, all.iter())];
        while let Some((node, targets)) = stack.last_mut() {
            match targets.next() {
                Some(&target) if states[target] == State::New => {
                    states[target] = State::Open;
                    stack.push((Some(target), self.0[target].iter()));
                }
                Some(&target) => {
                    needed_early.extend((states[target] == State::Open).then_some(target));
                }
                None => {
                    if let Some(node) = *node {
                        states[node] = State::Done;
                        order.push(node);
                    }
                    stack.pop();
                }
            }
        }
        needed_early.sort_unstable();
        needed_early.dedup();
        Sorted { order, needed_early }
    }
}

#[derive(Default)]
pub(crate) struct Reach {
    /// Nearest first.
    pub(crate) nodes: Vec<usize>,
    parents: FxHashMap<usize, Option<usize>>,
}

impl Reach {
    pub(crate) fn contains(&self, node: usize) -> bool {
        self.parents.contains_key(&node)
    }

    /// The chain from `node` back to a root. Empty if it was not reached.
    pub(crate) fn chain(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.contains(node).then_some(node), |node| self.parents[node])
    }
}

pub(crate) struct Sorted {
    pub(crate) order: Vec<usize>,
    /// The nodes that close a cycle, and so are referred to before their turn. In ascending order.
    pub(crate) needed_early: Vec<usize>,
}
