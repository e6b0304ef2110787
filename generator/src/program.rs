//! A generated program, and the one source file that serves both the host and the GPU.

use std::collections::HashSet;

use crate::tree::{Node, indented, listed};
use crate::types::Type;
use crate::values::INPUT_WORDS;

pub(crate) const KERNEL: &str = "k";

/// A function, static or type. It is in the source only while something there names it.
#[derive(Clone)]
pub(crate) struct Item {
    pub name: String,
    pub definition: Node,
}

/// A parameter of the kernel, after the buffer.
#[derive(Clone)]
pub(crate) struct Parameter {
    pub name: String,
    pub ty: Type,
    pub argument: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct Program {
    pub threads: usize,
    pub inputs: Vec<u64>,
    /// How many words each thread has to itself, after the inputs.
    pub output_words: usize,
    pub parameters: Vec<Parameter>,
    /// The kernel's statements.
    pub body: Node,
    pub items: Vec<Item>,
}

impl Program {
    /// What the buffer holds at the launch.
    pub(crate) fn buffer(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.inputs.iter().flat_map(|word| word.to_le_bytes()).collect();
        bytes.resize(self.buffer_words() * 8, 0);
        bytes
    }

    fn buffer_words(&self) -> usize {
        INPUT_WORDS + self.threads * self.output_words
    }

    /// How the source refers to a word of the buffer.
    pub(crate) fn describe_word(&self, word: usize) -> String {
        match word.checked_sub(INPUT_WORDS) {
            None => format!("`*data.add({word})`"),
            Some(output) => {
                let (thread, own) = (output / self.output_words, output % self.output_words);
                format!("`*out.add({own})` of thread {thread}")
            }
        }
    }

    /// Drops the items that the kernel does not reach.
    pub(crate) fn prune(&mut self) {
        let mut pending = vec![self.body.to_string()];
        pending.extend(self.parameters.iter().map(|parameter| parameter.ty.to_string()));
        let mut reached = HashSet::new();
        while let Some(text) = pending.pop() {
            let words: HashSet<&str> =
                text.split(|next: char| !next.is_alphanumeric() && next != '_').collect();
            for item in &self.items {
                if words.contains(item.name.as_str()) && reached.insert(item.name.clone()) {
                    pending.push(item.definition.to_string());
                }
            }
        }
        self.items.retain(|item| reached.contains(&item.name));
    }

    pub(crate) fn source(&self) -> String {
        let mut sections = vec![include_str!("frame.txt").to_owned(), indented(&self.kernel())];
        sections.extend(self.items.iter().map(|item| indented(&item.definition.to_string())));
        sections.push(indented(&self.launch()));
        sections.push(include_str!("host.txt").to_owned());
        sections.join("\n")
    }

    /// A macro gives the body both ABIs, since a wrapper would hide the parameters behind a call.
    fn kernel(&self) -> String {
        let Self { body, output_words, .. } = self;
        let mut parameters = vec!["data: *mut u64".to_owned()];
        for Parameter { name, ty, .. } in &self.parameters {
            parameters.push(format!("mut {name}: {ty}"));
        }
        format!(
            "macro_rules! kernel {{ ($abi:literal) => {{
                #[unsafe(no_mangle)]
                pub unsafe extern $abi fn {KERNEL}({parameters}) {{
                    let t = _thread_idx_x() as usize;
                    let out = data.add({INPUT_WORDS} + t * {output_words});
                    {body}
                }}
            }} }}
            #[cfg(target_os = \"cuda\")]
            kernel!(\"ptx-kernel\");
            #[cfg(not(target_os = \"cuda\"))]
            kernel!(\"Rust\");",
            parameters = listed(parameters),
        )
    }

    fn launch(&self) -> String {
        let mut arguments = vec!["data".to_owned()];
        for Parameter { argument, .. } in &self.parameters {
            arguments.push(format!("transmute::<[u8; {}], _>({argument:?})", argument.len()));
        }
        format!(
            "const THREADS: usize = {threads};
            const WORDS: usize = {words};
            #[cfg(not(target_os = \"cuda\"))]
            const INPUTS: [u64; {INPUT_WORDS}] = {inputs:?};
            #[cfg(not(target_os = \"cuda\"))]
            unsafe fn launch(data: *mut u64) {{
                {KERNEL}({arguments});
            }}",
            threads = self.threads,
            words = self.buffer_words(),
            inputs = self.inputs,
            arguments = listed(arguments),
        )
    }
}
