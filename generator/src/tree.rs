//! Rust source as a tree of templates, which is the form that shrinks.
//!
//! Whatever keeps a program sound, such as the bound on an index or the barrier after a store, is
//! in a template's text and never in a child. So any expression may stand for another of its type,
//! and any statement of a block may go, or move to the block around it.

use std::fmt;

use crate::types::Type;

/// The place of a child in a template.
pub(crate) const HOLE: char = '$';

#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    Expression(Type),
    /// A statement or an item.
    Statement,
    /// Any number of statements.
    Block,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    template: String,
    pub children: Vec<Node>,
}

impl Node {
    pub(crate) fn expression(ty: &Type, template: &str, children: Vec<Self>) -> Self {
        let template = match needs_parentheses(template) {
            true => format!("({template})"),
            false => template.to_owned(),
        };
        Self::new(Kind::Expression(ty.clone()), template, children)
    }

    pub(crate) fn leaf(ty: &Type, text: &str) -> Self {
        Self::expression(ty, text, Vec::new())
    }

    pub(crate) fn statement(template: &str, children: Vec<Self>) -> Self {
        Self::new(Kind::Statement, template.to_owned(), children)
    }

    pub(crate) fn block(statements: Vec<Self>) -> Self {
        Self { kind: Kind::Block, template: String::new(), children: statements }
    }

    fn new(kind: Kind, template: String, children: Vec<Self>) -> Self {
        assert_eq!(template.matches(HOLE).count(), children.len(), "holes in `{template}`");
        Self { kind, template, children }
    }

    /// The type of an expression.
    pub(crate) fn ty(&self) -> Option<&Type> {
        match &self.kind {
            Kind::Expression(ty) => Some(ty),
            Kind::Statement | Kind::Block => None,
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == Kind::Block {
            return self.children.iter().try_for_each(|statement| writeln!(f, "{statement}"));
        }
        let mut children = self.children.iter();
        for text in self.template.split(HOLE) {
            f.write_str(text)?;
            if let Some(child) = children.next() {
                child.fmt(f)?;
            }
        }
        Ok(())
    }
}

/// Whether a method call after this text would apply to only a part of it.
fn needs_parentheses(template: &str) -> bool {
    let mut depth = 0;
    for character in template.chars() {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            ' ' | '-' | '!' | '*' | '&' if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

/// Indents by the braces that end and start lines, and drops empty lines.
pub(crate) fn indented(source: &str) -> String {
    let mut text = String::new();
    let mut depth = 0;
    for line in source.lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth -= usize::from(line.starts_with('}'));
        text += &format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    text
}

/// The texts, with commas between them.
pub(crate) fn listed(texts: impl IntoIterator<Item = impl ToString>) -> String {
    let texts: Vec<String> = texts.into_iter().map(|text| text.to_string()).collect();
    texts.join(", ")
}
