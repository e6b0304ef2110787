//! The PTX that users wrote in `global_asm!`.

use rustc_hash::FxHashMap;

use super::declarations;

#[derive(Clone, Copy)]
pub(crate) enum Space {
    Shared,
    Constant,
    /// Global memory, or code.
    Other,
}

#[derive(Default)]
pub(crate) struct Assembly {
    text: String,
    symbols: FxHashMap<String, Space>,
    has_kernel: bool,
    has_code: bool,
}

impl Assembly {
    pub(crate) fn new(text: String) -> Self {
        let space = |sort| match sort {
            ".shared" => Space::Shared,
            ".const" => Space::Constant,
            _ => Space::Other,
        };
        let symbols = declarations(&text).map(|(name, sort)| (name.into(), space(sort))).collect();
        let has_kernel = declarations(&text).any(|(_, sort)| sort == ".entry");
        let has_code = has_kernel || declarations(&text).any(|(_, sort)| sort == ".func");
        Self { text, symbols, has_kernel, has_code }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn has_kernel(&self) -> bool {
        self.has_kernel
    }

    pub(crate) fn has_code(&self) -> bool {
        self.has_code
    }

    pub(crate) fn declares(&self, name: &str) -> bool {
        self.symbols.contains_key(name)
    }

    /// Where a symbol that the assembly declares lives.
    pub(crate) fn space_of(&self, name: &str) -> Option<Space> {
        self.symbols.get(name).copied()
    }
}
