//! Builds arrays, tuples, structs, enums and options, and takes them apart.

use super::Grammar;
use super::expressions::cast;
use crate::tree::Node;
use crate::types::{BOOL, Enum, Int, Type, U8};

impl Grammar<'_> {
    pub(super) fn aggregate(&mut self, ty: &Type) -> Node {
        match ty {
            Type::Array(element, length) if *length <= 3 => {
                self.operation(ty, &ty.construct(vec!["$"; *length]), &[element])
            }
            Type::Array(element, length) => {
                let template =
                    format!("{{ let (mut x, i, y) = ($, $, $); x[i as usize % {length}] = y; x }}");
                self.operation(ty, &template, &[ty, &U8, element])
            }
            Type::Enum(Enum { repr, first, variants, .. }) => {
                let template =
                    format!("transmute::<{repr}, {ty}>(($ % {variants}) as {repr} + {first})");
                self.operation(ty, &template, &[&U8])
            }
            Type::Option(inner) => {
                self.operation(ty, "if $ { Some($) } else { None }", &[&BOOL, inner])
            }
            _ => {
                let fields: Vec<&Type> = ty.fields().iter().collect();
                self.operation(ty, &ty.construct(vec!["$"; fields.len()]), &fields)
            }
        }
    }

    /// An integer from somewhere inside a value of a compound type.
    pub(super) fn part_of_aggregate(&mut self, int: Int) -> Node {
        let wanted = Type::Int(int);
        let mut ty = self.compound_type();
        let mut node = self.expression(&ty);
        while !ty.casts_to(&wanted) {
            (ty, node) = self.part_of(&ty, node);
        }
        cast(node, &wanted)
    }

    fn part_of(&mut self, ty: &Type, whole: Node) -> (Type, Node) {
        let (part, template, children) = match ty {
            Type::Array(element, length) | Type::Vector(element, length) => {
                (&**element, format!("$[$ as usize % {length}]"), vec![whole, self.expression(&U8)])
            }
            Type::Option(inner) => {
                (&**inner, "$.unwrap_or($)".to_owned(), vec![whole, self.constant(inner)])
            }
            _ => {
                // The braces copy the field, since a packed one cannot be borrowed.
                let index = self.random.below(ty.fields().len());
                (&ty.fields()[index], format!("{{ $.{index} }}"), vec![whole])
            }
        };
        (part.clone(), Node::expression(part, &template, children))
    }
}
