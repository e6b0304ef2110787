//! Makes a failing program smaller, for as long as it still fails.

use std::collections::HashSet;

use anyhow::Result;

use crate::case::Case;
use crate::grammar::input;
use crate::program::Program;
use crate::random::Random;
use crate::tree::{Kind, Node};
use crate::types::Type;
use crate::values::literal;

impl Case {
    /// The smallest case that single steps lead to, each of which `still_fails`.
    pub(crate) fn shrink(&self, still_fails: impl FnMut(&Self) -> Result<bool>) -> Result<Self> {
        let mut shrinker = Shrinker { smallest: self.clone(), tried: HashSet::new(), still_fails };
        loop {
            let before = shrinker.smallest.source();
            shrinker.shrink_launch()?;
            // Dropping a statement saves more than simplifying the expressions in it.
            shrinker.visit_all(Shrinker::shrink_block)?;
            shrinker.visit_all(Shrinker::shrink_expression)?;
            if shrinker.smallest.source() == before {
                return Ok(shrinker.smallest);
            }
        }
    }
}

/// The way to a node: the item that holds it, or else the kernel, and the child at each step.
#[derive(Clone)]
struct Place {
    item: Option<String>,
    steps: Vec<usize>,
}

impl Place {
    fn find<'a>(&self, program: &'a mut Program) -> Option<&'a mut Node> {
        let mut node = match &self.item {
            Some(name) => &mut program.items.iter_mut().find(|item| item.name == *name)?.definition,
            None => &mut program.body,
        };
        for &step in &self.steps {
            node = node.children.get_mut(step)?;
        }
        Some(node)
    }
}

struct Shrinker<F> {
    smallest: Case,
    /// The sources that have been built, since several steps lead to the same one.
    tried: HashSet<String>,
    still_fails: F,
}

type Step<F> = fn(&mut Shrinker<F>, &Place) -> Result<()>;

impl<F: FnMut(&Case) -> Result<bool>> Shrinker<F> {
    fn attempt(&mut self, change: impl FnOnce(&mut Program)) -> Result<bool> {
        let mut candidate = self.smallest.clone();
        change(&mut candidate.program);
        candidate.program.prune();
        // Every step must make the program smaller, so that shrinking ends.
        let size = |case: &Case| (case.source().len(), case.program.threads);
        let accepted = size(&candidate) < size(&self.smallest)
            && self.tried.insert(candidate.source())
            && (self.still_fails)(&candidate)?;
        if accepted {
            self.smallest = candidate;
        }
        Ok(accepted)
    }

    fn replace(&mut self, place: &Place, replacement: Node) -> Result<bool> {
        self.attempt(|program| *place.find(program).expect("the node exists") = replacement)
    }

    fn node(&mut self, place: &Place) -> Option<Node> {
        place.find(&mut self.smallest.program).cloned()
    }

    fn shrink_launch(&mut self) -> Result<()> {
        for threads in 1..self.smallest.program.threads {
            self.attempt(|program| program.threads = threads)?;
        }
        for index in (0..self.smallest.program.parameters.len()).rev() {
            self.attempt(|program| drop(program.parameters.remove(index)))?;
        }
        Ok(())
    }

    fn visit_all(&mut self, step: Step<F>) -> Result<()> {
        self.visit(&Place { item: None, steps: Vec::new() }, step)?;
        // A function is defined after those that it calls, and shrinking it may drop them.
        for item in self.smallest.program.items.clone().into_iter().rev() {
            self.visit(&Place { item: Some(item.name), steps: Vec::new() }, step)?;
        }
        Ok(())
    }

    fn visit(&mut self, place: &Place, step: Step<F>) -> Result<()> {
        step(self, place)?;
        let children = self.node(place).map_or(0, |node| node.children.len());
        for index in (0..children).rev() {
            let mut child = place.clone();
            child.steps.push(index);
            self.visit(&child, step)?;
        }
        Ok(())
    }

    /// Works from the end, so that the uses of a variable go before its `let` is tried.
    fn shrink_block(&mut self, place: &Place) -> Result<()> {
        let Some(block) = self.node(place).filter(|node| node.kind == Kind::Block) else {
            return Ok(());
        };
        let mut statements = block.children;
        for run in [8, 3, 1] {
            let mut end = statements.len();
            while end > 0 {
                let start = end.saturating_sub(run);
                let mut rest = statements.clone();
                rest.drain(start..end);
                if self.replace(place, Node::block(rest.clone()))? {
                    statements = rest;
                }
                end = start;
            }
        }
        // A branch or a loop gives way to the statements in it.
        for index in (0..statements.len()).rev() {
            let parts = statements[index].children.clone();
            for inner in parts.into_iter().filter(|part| part.kind == Kind::Block) {
                let mut flattened = statements.clone();
                flattened.splice(index..=index, inner.children);
                if self.replace(place, Node::block(flattened.clone()))? {
                    statements = flattened;
                    break;
                }
            }
        }
        Ok(())
    }

    fn shrink_expression(&mut self, place: &Place) -> Result<()> {
        let Some(node) = self.node(place) else { return Ok(()) };
        let Some(ty) = node.ty() else { return Ok(()) };
        // The same leaves are offered every time, so that a second round finds nothing new in them.
        let mut random = Random::new(0);
        let mut candidates = Vec::new();
        if !node.children.is_empty() {
            candidates.push(input(&mut random, ty));
            candidates.push(Node::leaf(ty, &literal(&mut random, ty)));
        }
        add_parts(&node, ty, &mut candidates);
        for candidate in candidates {
            if self.replace(place, candidate)? {
                return self.shrink_expression(place);
            }
        }
        Ok(())
    }
}

/// Adds the outermost parts of an expression that have the type, or can be cast to it.
fn add_parts(node: &Node, ty: &Type, parts: &mut Vec<Node>) {
    for child in &node.children {
        match child.ty() {
            Some(own) if own == ty => parts.push(child.clone()),
            Some(own) if own.casts_to(ty) => {
                parts.push(Node::expression(ty, &format!("$ as {ty}"), vec![child.clone()]));
            }
            _ => add_parts(child, ty, parts),
        }
    }
}
