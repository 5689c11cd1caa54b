//! `mod` and `include!`: which file each names, by rustc's rules.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::visit::Visit;

use super::Walker;
use crate::block::Location;
use crate::rust::Error;
use crate::rust::cfg::{Attributes, Condition};
use crate::rust::limits::{MAX_FILE_DEPTH, MAX_FILE_USES};
use crate::rust::scope::ScopeKind;
use crate::rust::source::File;

/// Where the current module's children are.
#[derive(Debug, Default)]
pub(super) struct Folders {
    /// For `mod name;`.
    children: PathBuf,
    /// For `#[path]`.
    paths: PathBuf,
    /// The files being read, outermost first.
    open: Vec<Arc<File>>,
}

impl Walker<'_, '_> {
    pub(super) fn root(&mut self, path: &Path) {
        match self.krate.sources.load(path) {
            Ok(file) => self.file(&file, None),
            Err(error) => {
                let location = Location::new(path, 0, 0);
                self.krate.errors.push(Error { location, message: error.to_string() });
            }
        }
    }

    pub(super) fn module(&mut self, module: &syn::ItemMod) {
        let attributes = self.attributes(&module.attrs);
        let name = module.ident.unraw().to_string();
        self.context.names.locals = None;
        self.context.function = Rc::default();
        // Of several paths, the first that applies is taken.
        let mut untaken = Condition::ALWAYS;
        let paths = attributes.values("path").map(|(when, path)| (when, Some(path)));
        for (when, path) in paths.chain([(&Condition::ALWAYS, None)]) {
            if untaken == Condition::NEVER {
                break;
            }
            self.nested(|walker| {
                walker.require(&untaken.and(when));
                walker.enter_module(&name, &attributes);
                match &module.content {
                    Some((_, items)) => walker.inline_module(&name, path.as_deref(), items),
                    None => {
                        let must_exist = path.is_some() || !attributes.has("path");
                        walker.module_file(
                            &name,
                            path.as_deref(),
                            must_exist.then(|| module.ident.span()),
                        );
                    }
                }
            });
            untaken = untaken.and(&when.not());
        }
    }

    fn enter_module(&mut self, name: &str, attributes: &Attributes) {
        self.enter(ScopeKind::Module(name.to_owned()));
        if attributes.has("macro_use") {
            self.krate.scopes.leak_macros(self.context.names.scope);
        }
    }

    fn inline_module(&mut self, name: &str, path: Option<&str>, items: &[syn::Item]) {
        let outer = &self.context.folders;
        let folder = path.map_or_else(|| outer.children.join(name), |path| outer.paths.join(path));
        let folders = Folders { children: folder.clone(), paths: folder, open: outer.open.clone() };
        self.context.folders = Rc::new(folders);
        items.iter().for_each(|item| self.visit_item(item));
    }

    /// Reads the file of `mod name;`. A missing one is reported at `declaration`.
    fn module_file(&mut self, name: &str, path: Option<&str>, declaration: Option<Span>) {
        let folders = self.context.folders.clone();
        let own_folder = folders.children.join(name);
        let candidates = match path {
            Some(path) => vec![(folders.paths.join(path), None)],
            None => vec![
                (folders.children.join(format!("{name}.rs")), Some(own_folder.clone())),
                (own_folder.join("mod.rs"), None),
            ],
        };
        for (path, children) in &candidates {
            match self.krate.sources.load(path) {
                Ok(file) => return self.file(&file, children.clone()),
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => {
                    let location = Location::new(path.as_path(), 0, 0);
                    return self.report(Error { location, message: error.to_string() });
                }
            }
        }
        // Published crates leave out the files of their tests, and build scripts write others.
        if let Some(span) = declaration
            && self.solver.holds_by_default(&self.context.condition)
        {
            let location = self.krate.sources.extent(span).location();
            let message =
                format!("module `{name}` has no file: `{}` is missing", candidates[0].0.display());
            self.report(Error { location, message });
        }
    }

    /// `include!("path")`, written in `from`.
    pub(super) fn include(&mut self, path: &str, from: &File) {
        let path = from.path.parent().unwrap_or(Path::new("")).join(path);
        let Ok(file) = self.krate.sources.load(&path) else { return };
        let outer = self.context.folders.clone();
        if self.open(&file, None) {
            match self.krate.sources.lex(&file) {
                Ok(tokens) => self.statements(tokens),
                Err(error) => self.report(error),
            }
        }
        self.context.folders = outer;
    }

    fn file(&mut self, file: &Arc<File>, children: Option<PathBuf>) {
        if !self.open(file, children) {
            return;
        }
        let sources = &mut self.krate.sources;
        let parsed = sources.lex(file).and_then(|tokens| {
            syn::parse2::<syn::File>(tokens).map_err(|error| sources.error(file, &error))
        });
        let parsed = parsed.or_else(|_| {
            let tokens = crate::rust::respell::respell(sources.lex(file)?);
            let parsed = syn::parse2(tokens.clone()).or_else(|error| {
                syn::parse2(crate::rust::respell::respell_2015(tokens)).map_err(|_| error)
            });
            parsed.map_err(|error| sources.error(file, &error))
        });
        match parsed {
            Ok(parsed) => {
                if self.attributes(&parsed.attrs).has("macro_use") {
                    self.krate.scopes.leak_macros(self.context.names.scope);
                }
                parsed.items.iter().for_each(|item| self.visit_item(item));
            }
            Err(error) => {
                self.report(error);
                self.salvage_modules(file);
            }
        }
    }

    /// Makes `file` the current one, unless that would never end.
    fn open(&mut self, file: &Arc<File>, children: Option<PathBuf>) -> bool {
        let mut open = self.context.folders.open.clone();
        let uses = self.file_uses.entry(Arc::as_ptr(file)).or_default();
        *uses += 1;
        let message = if open.iter().any(|outer| Arc::ptr_eq(outer, file)) {
            "the file includes itself".to_owned()
        } else if open.len() == MAX_FILE_DEPTH {
            format!("files nest deeper than the limit of {MAX_FILE_DEPTH}")
        } else if *uses > MAX_FILE_USES {
            format!("the file is included more often than the limit of {MAX_FILE_USES}")
        } else {
            if *uses == 1 {
                self.budget.add_source(file.text.len());
            }
            open.push(file.clone());
            let paths = file.path.parent().unwrap_or(Path::new("")).to_owned();
            let children = children.unwrap_or_else(|| paths.clone());
            self.context.folders = Rc::new(Folders { children, paths, open });
            return true;
        };
        self.report(Error { location: Location::new(file.path.clone(), 0, 0), message });
        false
    }

    /// Finds the modules of a file that does not parse, so that one error hides no other file.
    fn salvage_modules(&mut self, file: &File) {
        let mut attributes = String::new();
        for line in file.text.lines().map(str::trim) {
            let is_module =
                line.ends_with(';') && line.split(' ').take(2).any(|word| word == "mod");
            if is_module
                && let Ok(tokens) = format!("{attributes}{line}").parse()
                && crate::rust::limits::check_nesting(&tokens).is_ok()
                && let Ok(module) = syn::parse2(tokens)
            {
                self.nested(|walker| walker.module(&module));
            }
            if line.starts_with("#[") {
                attributes.extend([line, "\n"]);
            } else if !line.starts_with("//") {
                attributes.clear();
            }
        }
    }

    /// Reports a file's first error, unless the file is never compiled.
    fn report(&mut self, error: Error) {
        let errors = &mut self.krate.errors;
        if !errors.iter().any(|known| known.location.path == error.location.path)
            && self.solver.is_possible(&self.context.condition)
        {
            errors.push(error);
        }
    }
}
