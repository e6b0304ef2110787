//! Functions, and calls of them: direct, recursive, through pointers and through `dyn`.

use std::mem;

use super::{Context, DEEPEST_EXPRESSION, Grammar, MOST_THREADS};
use crate::tree::{Node, listed};
use crate::types::{BOOL, Type, U8, U64};

const DEEPEST_CALL: usize = 2;

struct Signature {
    abi: &'static str,
    parameters: Vec<Type>,
    result: Type,
}

impl Signature {
    fn pointer(&self) -> String {
        let Self { abi, parameters, result } = self;
        format!("unsafe {abi}fn({}, *mut u64, usize) -> {result}", listed(parameters))
    }

    /// The template of a call's arguments.
    fn arguments(&self) -> String {
        format!("{}data, t", "$, ".repeat(self.parameters.len()))
    }
}

/// A function's parameter list, and its body with the holes that `children` fill.
struct Body {
    parameters: String,
    template: String,
    children: Vec<Node>,
}

impl Grammar<'_> {
    pub(super) fn may_call(&self) -> bool {
        self.call_depth < DEEPEST_CALL
    }

    pub(super) fn call(&mut self, result: &Type) -> Node {
        let signature = self.signature(result);
        let (callee, mut children) = match self.random.below(8) {
            0 | 1 => self.function_pointer(&signature),
            2 => return self.dynamic_call(&signature),
            3 => return self.recursive_call(result),
            _ => (self.function(&signature, 0), Vec::new()),
        };
        children.extend(signature.parameters.iter().map(|ty| self.expression(ty)));
        Node::expression(result, &format!("{callee}({})", signature.arguments()), children)
    }

    fn signature(&mut self, result: &Type) -> Signature {
        let mut parameters = vec![self.compound_type()];
        for _ in 0..self.random.below(3) {
            parameters.push(self.any_type());
        }
        let suits_c = parameters.iter().all(Type::suits_c_abi) && result.suits_c_abi();
        let abi = if suits_c && self.random.one_in(2) { "extern \"C\" " } else { "" };
        Signature { abi, parameters, result: result.clone() }
    }

    /// The greater the `simplicity`, the fewer operations the body nests.
    fn body(&mut self, signature: &Signature, simplicity: usize) -> Body {
        let variables = mem::take(&mut self.variables);
        let context = mem::replace(&mut self.context, Context::Function);
        let expression_depth = mem::replace(&mut self.expression_depth, simplicity);
        self.call_depth += 1;

        // Every part of every argument counts towards the result, so none can be passed wrongly.
        let mut parameters = Vec::new();
        let mut digest = Node::leaf(&U64, "0u64");
        for ty in &signature.parameters {
            let name = self.declare(ty);
            parameters.push(format!("mut {name}: {ty}"));
            let argument = self.digest(Node::leaf(ty, &name));
            digest = Node::expression(&U64, "mix($, $)", vec![digest, argument]);
        }
        let digest_name = self.declare(&U64);
        let statements = if simplicity == 0 { self.random.below(2) } else { 0 };
        let statements = (0..statements).map(|_| self.statement()).collect();
        let result = self.result(&signature.result, &digest_name);

        self.call_depth -= 1;
        (self.variables, self.context) = (variables, context);
        self.expression_depth = expression_depth;
        Body {
            parameters: format!("{}, data: *mut u64, t: usize", listed(parameters)),
            template: format!("let mut {digest_name} = $;\n$\n$"),
            children: vec![digest, Node::block(statements), result],
        }
    }

    /// A value that depends on the variable `digest`.
    fn result(&mut self, ty: &Type, digest: &str) -> Node {
        let template = match ty {
            Type::Int(_) => format!("$ ^ {digest} as {ty}"),
            _ => format!("if {digest}.count_ones() % 2 == 0 {{ $ }} else {{ $ }}"),
        };
        self.expression_depth += 1;
        self.operation(ty, &template, &[ty])
    }

    /// Defines a function, and returns its name.
    fn function(&mut self, signature: &Signature, simplicity: usize) -> String {
        let Signature { abi, result, .. } = signature;
        let Body { parameters, template, children } = self.body(signature, simplicity);
        let name = self.name("function");
        let inline = self.random.weighted(&[(6, "#[inline(never)]"), (1, "#[inline(always)]")]);
        let definition =
            format!("{inline}\nunsafe {abi}fn {name}({parameters}) -> {result} {{\n{template}\n}}");
        self.define(&name, &definition, children);
        name
    }

    /// The template of a pointer to one of several functions, and what fills its hole.
    fn function_pointer(&mut self, signature: &Signature) -> (String, Vec<Node>) {
        // With more than eight targets, the linker leaves the call indirect.
        let count = self.random.weighted(&[(6, 2), (3, 3), (1, 9)]);
        let simplicity = if count == 2 { 1 } else { DEEPEST_EXPRESSION };
        let functions = listed((0..count).map(|_| self.function(signature, simplicity)));
        let table_type = format!("[{}; {count}]", signature.pointer());
        let table = match self.random.below(3) {
            0 => format!("black_box::<{table_type}>([{functions}])"),
            1 => format!("([{functions}] as {table_type})"),
            _ => self.read_only_static(&table_type, &format!("[{functions}]")),
        };
        (format!("{table}[$ as usize % {count}]"), vec![self.expression(&U8)])
    }

    fn dynamic_call(&mut self, signature: &Signature) -> Node {
        let (name, result) = (self.name("Trait"), &signature.result);
        let types = listed(signature.parameters.iter().map(|ty| format!("_: {ty}")));
        let mut definition = format!(
            "trait {name} {{
                unsafe fn call(&self, {types}, _: *mut u64, _: usize) -> {result};
            }}"
        );
        let mut children = Vec::new();
        // One of them uses `self` to read another thread's inputs.
        let as_other_thread = format!("let t = (t + *self as usize) % {MOST_THREADS};");
        for (implementor, prelude) in [("()", ""), ("u8", as_other_thread.as_str())] {
            let Body { parameters, template, children: body } = self.body(signature, 1);
            definition += &format!(
                "\nimpl {name} for {implementor} {{
                    unsafe fn call(&self, {parameters}) -> {result} {{
                        {prelude}
                        {template}
                    }}
                }}"
            );
            children.extend(body);
        }
        self.define(&name, &definition, children);

        let template = format!(
            "{{ let x = $; (if $ {{ &x as &dyn {name} }} else {{ &() }}).call({}) }}",
            signature.arguments()
        );
        let mut operands = vec![&U8, &BOOL];
        operands.extend(&signature.parameters);
        self.operation(result, &template, &operands)
    }

    /// A function that applies another to a value some times over, on its way out of a recursion.
    fn recursive_call(&mut self, ty: &Type) -> Node {
        let signature = Signature { abi: "", parameters: vec![ty.clone()], result: ty.clone() };
        let (step, name) = (self.function(&signature, 1), self.name("recursive"));
        let definition = format!(
            "unsafe fn {name}(depth: u8, x: {ty}, data: *mut u64, t: usize) -> {ty} {{
                if depth == 0 {{ x }} else {{ {step}({name}(depth - 1, x, data, t), data, t) }}
            }}"
        );
        self.define(&name, &definition, Vec::new());
        self.operation(ty, &format!("{name}($ % 4, $, data, t)"), &[&U8, ty])
    }
}
