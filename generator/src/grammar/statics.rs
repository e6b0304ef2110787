//! Statics of every type, in global, shared and constant memory.

use super::Grammar;
use super::expressions::cast;
use crate::tree::{Node, listed};
use crate::types::{Int, Type, U8};
use crate::values::literal;

/// On the host, a static in any of the GPU's spaces is an ordinary one.
const IN_CONST: &str = "#[cfg_attr(target_os = \"cuda\", unsafe(link_section = \".const\"))]";
const IN_SHARED: &str = "#[cfg_attr(target_os = \"cuda\", unsafe(link_section = \".shared\"))]";

const STRINGS: &[&str] = &["a", "GPU", "kernel", "warp\\0size", "größe", "a longer string"];

impl Grammar<'_> {
    /// Defines a static that nothing writes, and returns its name.
    pub(super) fn read_only_static(&mut self, ty: &str, value: &str) -> String {
        let name = self.name("TABLE");
        let section = self.random.pick(&["", IN_CONST]);
        // rustc cannot fold a read of a `mut` one, so the linker gets to.
        let mutability = self.random.pick(&["", "mut "]);
        let definition = format!("{section}\nstatic {mutability}{name}: {ty} = {value};");
        self.define(&name, &definition, Vec::new());
        name
    }

    /// Defines an uninitialised static in shared memory, and returns its name.
    pub(super) fn shared_static(&mut self, ty: &str) -> String {
        self.common_static(IN_SHARED, ty, "uninit")
    }

    /// The same in global memory, where it starts as zeros.
    pub(super) fn global_static(&mut self, ty: &str) -> String {
        self.common_static("", ty, "zeroed")
    }

    fn common_static(&mut self, section: &str, ty: &str, value: &str) -> String {
        let name = self.name("COMMON");
        // Without `#[used]`, rustc's optimiser may give each thread a copy of its own.
        let used = self.build.rustc_optimises() || self.random.one_in(3);
        let used = if used { "#[used]" } else { "" };
        let definition = format!(
            "{used}\n{section}\nstatic mut {name}: MaybeUninit<{ty}> = MaybeUninit::{value}();"
        );
        self.define(&name, &definition, Vec::new());
        name
    }

    pub(super) fn static_read(&mut self, ty: &Type) -> Node {
        let length = self.random.between(1, 3);
        let values: Vec<String> = (0..length).map(|_| literal(&mut self.random, ty)).collect();
        if length == 1 {
            let name = self.read_only_static(&ty.to_string(), &values[0]);
            let read = self.random.pick(&["{ NAME }", "ptr::read_volatile(&raw const NAME)"]);
            return Node::leaf(ty, &read.replace("NAME", &name));
        }
        let (element, values, dereference) = match self.random.one_in(3) {
            true => (format!("&{ty}"), listed(values.iter().map(|value| format!("&{value}"))), "*"),
            false => (ty.to_string(), listed(values), ""),
        };
        let name = self.read_only_static(&format!("[{element}; {length}]"), &format!("[{values}]"));
        self.operation(ty, &format!("{{ {dereference}{name}[$ as usize % {length}] }}"), &[&U8])
    }

    /// One thread reads and writes a static that has an initial value.
    pub(super) fn mutable_static(&mut self) -> Node {
        let (name, ty) = (self.name("STATE"), self.any_type());
        let value = literal(&mut self.random, &ty);
        self.define(&name, &format!("static mut {name}: {ty} = {value};"), Vec::new());
        let read = Node::leaf(&ty, &format!("{{ {name} }}"));
        let children = vec![self.output(read.clone()), self.expression(&ty), self.output(read)];
        Node::statement(&format!("if t == 0 {{\n$\n{name} = $;\n$\n}}"), children)
    }

    /// rustc makes a table of pointers, or of offsets, from a `match` of strings.
    pub(super) fn string_byte(&mut self, int: Int) -> Node {
        let arms = listed((0..4).map(|arm| format!("{arm} => \"{}\"", self.random.pick(STRINGS))));
        let template = format!(
            "{{ let (i, j) = ($, $); let s = match i % 5 {{ {arms}, _ => \"other\" }}; \
            s.as_bytes()[j as usize % s.len()] }}"
        );
        cast(self.operation(&U8, &template, &[&U8]), &Type::Int(int))
    }
}
