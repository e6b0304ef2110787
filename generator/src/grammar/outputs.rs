//! Turns values into words of the buffer, where the host's and the GPU's are compared.

use super::Grammar;
use super::expressions::cast;
use crate::tree::Node;
use crate::types::{Float, Type, U64};

impl Grammar<'_> {
    pub(super) fn define_helpers(&mut self) {
        // A change to either argument alone always changes the result.
        let mix = "#[inline]
            fn mix(a: u64, b: u64) -> u64 {
                (a.rotate_left(23) ^ b).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            }";
        self.define("mix", mix, Vec::new());
        for float in Float::ALL {
            let name = format!("canonical_{float}");
            let definition = format!(
                "#[inline]
                fn {name}(x: {float}) -> {float} {{
                    if x != x {{ 12345.0 }} else {{ x }}
                }}"
            );
            self.define(&name, &definition, Vec::new());
        }
        self.define_region_helpers();
    }

    /// Takes words of each thread's own, aligned to their size, and returns the first.
    pub(super) fn allocate_output(&mut self, words: usize) -> usize {
        let first = self.output_words.next_multiple_of(words);
        self.output_words = first + words;
        first
    }

    /// A statement that records the value in a word that no other statement writes.
    pub(super) fn output(&mut self, value: Node) -> Node {
        let word = format!("*out.add({})", self.allocate_output(1));
        // In a block the statement may run many times, and each of its values counts.
        let template = match self.block_depth {
            0 => format!("{word} = $;"),
            _ => format!("{word} = mix({word}, $);"),
        };
        Node::statement(&template, vec![self.digest(value)])
    }

    /// Records the variables in scope, from this one on.
    pub(super) fn output_variables(&mut self, first: usize) -> Vec<Node> {
        let variables = self.variables[first..].to_vec();
        variables.iter().map(|each| self.output(Node::leaf(&each.ty, &each.name))).collect()
    }

    /// A `u64` that depends on all of the value.
    pub(super) fn digest(&mut self, value: Node) -> Node {
        let ty = value.ty().expect("only expressions have values");
        let template = match ty {
            Type::Int(int) if int.bits > 64 => {
                "{ let x = $; mix(x as u64, (x >> 64) as u64) }".into()
            }
            Type::Bool | Type::Int(_) | Type::Enum(_) => return cast(value, &U64),
            Type::Float(float) => format!("canonical_{float}($).to_bits() as u64"),
            _ => format!("{}($)", self.digest_function(ty)),
        };
        Node::expression(&U64, &template, vec![value])
    }

    fn digest_function(&mut self, ty: &Type) -> String {
        if let Some((_, name)) = self.digests.iter().find(|(digested, _)| digested == ty) {
            return name.clone();
        }
        let mut step = |part: &Type, text: &str| {
            format!("sum = mix(sum, {});\n", self.digest(Node::leaf(part, text)))
        };
        let steps = match ty {
            Type::Array(part, length) | Type::Vector(part, length) => {
                let step = step(part, "x[i]");
                let array = if let Type::Vector(..) = ty { "x.to_array()" } else { "x" };
                format!("let (x, mut i) = ({array}, 0);\nwhile i < {length} {{\n{step}i += 1;\n}}")
            }
            Type::Option(inner) => format!("if let Some(x) = x {{\n{}}}", step(inner, "x")),
            _ => {
                let fields = ty.fields().iter().enumerate();
                fields.map(|(index, field)| step(field, &format!("x.{index}"))).collect()
            }
        };
        let name = self.name("digest");
        let definition =
            format!("fn {name}(x: {ty}) -> u64 {{\nlet mut sum = 1;\n{steps}\nsum\n}}");
        self.define(&name, &definition, Vec::new());
        self.digests.push((ty.clone(), name.clone()));
        name
    }
}
