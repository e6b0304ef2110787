//! The symbol table, and the walk that reads only the functions that it reaches.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::graph::{Reference, references};
use crate::input::{Input, Object};
use crate::llvm::{Context, Global, Linkage, Module, guard};
use crate::symbol::demangle;

/// A module that has been opened.
pub(super) struct Unit<'c> {
    pub(super) module: Module<'c>,
    pub(super) input: &'c Input,
    pub(super) object: &'c Object,
}

/// A position in `Resolver::units`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct UnitId(usize);

#[derive(Clone, Copy)]
struct Definition<'c> {
    unit: UnitId,
    global: Global<'c>,
}

pub(crate) struct Resolver<'c> {
    pub(super) context: &'c Context,
    pub(super) units: Vec<Unit<'c>>,
    /// Archives whose members are opened only when their index offers a symbol that is needed.
    libraries: Vec<(&'c Input, FxHashSet<usize>)>,
    /// The strongest definition of each name, and the first among equals.
    definitions: FxHashMap<String, Definition<'c>>,
    /// Strong definitions that came after another.
    duplicates: Vec<Definition<'c>>,

    pub(super) live: FxHashSet<Global<'c>>,
    /// Live definitions whose references have not been followed yet.
    pending: Vec<Definition<'c>>,
    /// Live definitions that assembly names, which must keep their names and their form.
    pub(super) pinned: FxHashSet<Global<'c>>,
    /// Definitions that live code refers to, but that one in another unit has won over.
    pub(super) overridden: FxHashSet<Global<'c>>,
    undefined: BTreeSet<String>,
}

impl<'c> Resolver<'c> {
    pub(crate) fn new(context: &'c Context) -> Self {
        Self {
            context,
            units: Vec::new(),
            libraries: Vec::new(),
            definitions: FxHashMap::default(),
            duplicates: Vec::new(),
            live: FxHashSet::default(),
            pending: Vec::new(),
            pinned: FxHashSet::default(),
            overridden: FxHashSet::default(),
            undefined: BTreeSet::new(),
        }
    }

    /// Opens every module of `input`, since only a module can tell whether it holds a kernel.
    pub(super) fn read(&mut self, input: &'c Input) -> Result<()> {
        input.objects.iter().try_for_each(|object| self.open(input, object))
    }

    /// Takes from `input` what is undefined now or later.
    pub(crate) fn search(&mut self, input: &'c Input) -> Result<()> {
        if input.index.is_empty() {
            self.read(input)?;
        } else {
            self.libraries.push((input, FxHashSet::default()));
        }
        for name in std::mem::take(&mut self.undefined) {
            self.require(&name)?;
        }
        Ok(())
    }

    fn open(&mut self, input: &'c Input, object: &'c Object) -> Result<()> {
        let (module, unit) = (object.load(self.context)?, UnitId(self.units.len()));
        let shared =
            module.globals().filter(|it| !it.is_declaration() && it.linkage() != Linkage::Local);
        for global in shared {
            let definition = Definition { unit, global };
            match self.definitions.entry(global.name()) {
                Entry::Vacant(entry) => _ = entry.insert(definition),
                // Lists such as `llvm.used` come in every module.
                Entry::Occupied(entry) if entry.key().starts_with("llvm.") => {}
                Entry::Occupied(mut entry) => {
                    match (entry.get().global.linkage(), global.linkage()) {
                        (Linkage::Strong, Linkage::Strong) => self.duplicates.push(definition),
                        (old, new) if new > old && !self.live.contains(&entry.get().global) => {
                            entry.insert(definition);
                        }
                        _ => {}
                    }
                }
            }
        }
        self.units.push(Unit { module, input, object });
        Ok(())
    }

    pub(super) fn take_assembly(&self) -> String {
        self.units.iter().map(|unit| unit.module.take_assembly()).collect()
    }

    pub(super) fn globals(&self) -> Vec<(UnitId, Global<'c>)> {
        let units = self.units.iter().enumerate();
        units.flat_map(|(id, unit)| unit.module.globals().map(move |it| (UnitId(id), it))).collect()
    }

    /// Marks the definition of `name` as live, and returns it.
    pub(crate) fn require(&mut self, name: &str) -> Result<Option<Global<'c>>> {
        let definition = self.look_up(name)?;
        if definition.is_none() {
            self.undefined.insert(name.to_owned());
        }
        Ok(definition.map(|definition| self.keep(definition)))
    }

    /// Marks what `global` stands for when `unit` refers to it, and returns that.
    pub(super) fn mark(&mut self, unit: UnitId, global: Global<'c>) -> Result<Option<Global<'c>>> {
        if global.linkage() == Linkage::Local || self.live.contains(&global) {
            return Ok(Some(self.keep(Definition { unit, global })));
        }
        let winner = self.require(&global.name())?;
        if !global.is_declaration() && winner != Some(global) {
            self.overridden.insert(global);
        }
        Ok(winner)
    }

    /// Marks the symbol, if any, that a word of assembly names. It may be private to `unit`, or
    /// to any unit if none is given.
    pub(super) fn pin(&mut self, unit: Option<UnitId>, word: &str) -> Result<()> {
        let units = unit.map_or(0..self.units.len(), |UnitId(id)| id..id + 1);
        let private = units.into_iter().find_map(|id| {
            let global = self.units[id].module.global(word)?;
            (global.linkage() == Linkage::Local).then_some(Definition { unit: UnitId(id), global })
        });
        if let Some(definition) = private.or(self.look_up(word)?) {
            let global = self.keep(definition);
            self.pinned.insert(global);
        }
        Ok(())
    }

    fn look_up(&mut self, name: &str) -> Result<Option<Definition<'c>>> {
        if self.definition(name).is_none_or(|global| global.linkage() != Linkage::Strong) {
            let offer = self.libraries.iter_mut().find_map(|(input, opened)| {
                let &member = input.index.get(name)?;
                opened.insert(member).then_some((*input, member))
            });
            if let Some((input, member)) = offer {
                self.open(input, &input.objects[member])?;
            }
        }
        Ok(self.definitions.get(name).copied())
    }

    fn keep(&mut self, definition: Definition<'c>) -> Global<'c> {
        if self.live.insert(definition.global) {
            self.pending.push(definition);
        }
        definition.global
    }

    /// Marks all that the marked definitions reach.
    pub(crate) fn propagate(&mut self) -> Result<()> {
        while let Some(Definition { unit, global }) = self.pending.pop() {
            let Unit { module, object, .. } = &self.units[unit.0];
            let activity = guard::activity(format!("reading {}", object.name));
            if let Some(function) = global.as_function() {
                module.load_body(function);
            }
            let references = references(global);
            drop(activity);
            for reference in references {
                match reference {
                    Reference::Global(target) => _ = self.mark(unit, target)?,
                    Reference::Word(word) => self.pin(Some(unit), &word)?,
                }
            }
        }
        Ok(())
    }

    pub(crate) fn definition(&self, name: &str) -> Option<Global<'c>> {
        self.definitions.get(name).map(|definition| definition.global)
    }

    /// In no particular order.
    pub(super) fn live(&self) -> impl Iterator<Item = Global<'c>> {
        self.live.iter().copied()
    }

    pub(super) fn undefined(&self) -> impl Iterator<Item = &str> {
        self.undefined.iter().map(String::as_str)
    }

    /// As in any linker, objects may not clash at all, and archives not over what is used.
    pub(super) fn check_duplicates(&self) -> Result<()> {
        Error::all(self.duplicates.iter().filter_map(|second| {
            let name = second.global.name();
            let first = self.definitions.get(&name)?;
            let units = [first, second].map(|definition| &self.units[definition.unit.0]);
            let matters =
                self.live.contains(&first.global) || units.iter().all(|it| !it.input.is_archive);
            let [first, second] = units.map(|unit| unit.object.name.clone());
            matters.then(|| Error::Duplicate { symbol: demangle(&name), first, second })
        }))
    }

    /// The defined name that `name` is most likely a misspelling of.
    pub(super) fn near_miss(&self, name: &str) -> Option<String> {
        let tolerance = (name.len() / 4).min(2);
        let candidates =
            self.definitions.keys().filter(|it| it.len().abs_diff(name.len()) <= tolerance);
        let distance =
            |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
        let (distance, nearest) = candidates.map(|other| (distance(other), other)).min()?;
        (distance <= tolerance).then(|| demangle(nearest))
    }
}
