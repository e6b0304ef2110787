//! Leaves, and the expressions that values of every type have.

use super::{DEEPEST_EXPRESSION, Grammar, MOST_THREADS, Variable};
use crate::random::Random;
use crate::tree::{Node, listed};
use crate::types::{BOOL, Type, U8};
use crate::values::{AREA_WORDS, input_area, literal};

impl Grammar<'_> {
    pub(super) fn expression(&mut self, ty: &Type) -> Node {
        self.expressions += 1;
        if self.random.below(DEEPEST_EXPRESSION) < self.expression_depth {
            return self.leaf(ty);
        }
        self.expression_depth += 1;
        let node = match self.random.below(40) {
            0 | 1 => self.operation(ty, "if $ { $ } else { $ }", &[&BOOL, ty]),
            2 => self.choice(ty),
            3 => self.operation(ty, "black_box($)", &[ty]),
            4 => self.static_read(ty),
            5..8 if self.may_call() => self.call(ty),
            _ => self.own_operation(ty),
        };
        self.expression_depth -= 1;
        node
    }

    fn own_operation(&mut self, ty: &Type) -> Node {
        match ty {
            Type::Bool => self.condition(),
            Type::Int(int) => self.integer(*int),
            Type::Float(float) => self.float(*float),
            Type::Vector(lane, lanes) => self.vector(lane, *lanes),
            _ => self.aggregate(ty),
        }
    }

    fn leaf(&mut self, ty: &Type) -> Node {
        let mut usable: Vec<Variable> = self.variables.clone();
        usable.retain(|variable| variable.ty == *ty || variable.ty.casts_to(ty));
        if !usable.is_empty() && self.random.one_in(2) {
            let variable = self.random.pick(&usable);
            return cast(Node::leaf(&variable.ty, &variable.name), ty);
        }
        match self.random.one_in(5) {
            true => self.constant(ty),
            false => input(&mut self.random, ty),
        }
    }

    pub(super) fn constant(&mut self, ty: &Type) -> Node {
        Node::leaf(ty, &literal(&mut self.random, ty))
    }

    /// A `match`. One of constants becomes a table, and any other may become a jump table.
    fn choice(&mut self, ty: &Type) -> Node {
        let arms = self.random.between(3, 7);
        let all_constant = self.random.one_in(2);
        let mut children = vec![self.expression(&U8)];
        for _ in 0..arms {
            children.push(if all_constant { self.constant(ty) } else { self.leaf(ty) });
        }
        let numbered = listed((1..arms).map(|arm| format!("{arm} => $")));
        let template = format!("match $ % {} {{ {numbered}, _ => $ }}", arms + 1);
        Node::expression(ty, &template, children)
    }

    fn condition(&mut self) -> Node {
        match self.random.below(12) {
            0 => {
                let template = self.random.pick(&["$ && $", "$ || $", "$ ^ $", "$ & !$", "$ < $"]);
                self.operation(&BOOL, template, &[&BOOL])
            }
            1 => {
                let template = self.random.pick(&["t == 0", "t < 2", "t % 2 == 1"]);
                Node::leaf(&BOOL, template)
            }
            2 => self.float_class(),
            3 => self.mask_test(),
            4 => self.overflow_test(),
            _ => {
                let (operator, number) = (self.comparison(), self.number());
                self.operation(&BOOL, &format!("$ {operator} $"), &[&number])
            }
        }
    }

    fn comparison(&mut self) -> &'static str {
        self.random.pick(&["<", "<=", ">", ">=", "==", "!="])
    }
}

/// The expression as it is if it has the type, and otherwise with `as`.
pub(super) fn cast(node: Node, ty: &Type) -> Node {
    match node.ty() == Some(ty) {
        true => node,
        false => Node::expression(ty, &format!("$ as {ty}"), vec![node]),
    }
}

/// A value that is read from the buffer, so that no optimiser knows it.
pub(crate) fn input(random: &mut Random, ty: &Type) -> Node {
    Node::leaf(ty, &input_text(random, ty))
}

fn input_text(random: &mut Random, ty: &Type) -> String {
    let area = input_area(ty);
    let word = area + random.below(AREA_WORDS - MOST_THREADS);
    let pointer = match random.one_in(2) {
        true => format!("data.add({word} + t)"),
        false => format!("data.add({word})"),
    };
    match ty {
        Type::Bool => format!("*{pointer} & 2 == 0"),
        Type::Int(int) if int.bits > 64 => format!("ptr::read_unaligned({pointer} as *mut {ty})"),
        Type::Int(_) if random.one_in(2) => format!("*{pointer} as {ty}"),
        Type::Int(_) | Type::Float(_) => format!("*({pointer} as *mut {ty})"),
        Type::Vector(lane, lanes) => {
            // A vector is as aligned as it is large, and a lane count is padded to a power of two.
            let stride = (lane.bits() * lanes.next_power_of_two()).div_ceil(64);
            let word = input_area(lane) + stride * random.below(AREA_WORDS / stride);
            format!("*(data.add({word}) as *mut {ty})")
        }
        Type::Array(element, _) if matches!(**element, Type::Int(_) | Type::Float(_)) => {
            let word = input_area(element) + 2 * random.below(AREA_WORDS / 4);
            format!("*(data.add({word}) as *mut {ty})")
        }
        Type::Array(element, length) => format!("[{}; {length}]", input_text(random, element)),
        Type::Tuple(_) | Type::Struct(_) => {
            ty.construct(ty.fields().iter().map(|field| input_text(random, field)))
        }
        Type::Enum(definition) => {
            let (repr, variants, first) = (definition.repr, definition.variants, definition.first);
            format!("transmute::<{repr}, {ty}>((*{pointer} % {variants}) as {repr} + {first})")
        }
        Type::Option(inner) => {
            let value = input_text(random, inner);
            format!("if *{pointer} & 6 == 0 {{ None }} else {{ Some({value}) }}")
        }
    }
}
