//! Finds the asm in preprocessed C and C++.
//!
//! | Layer | Job |
//! | --- | --- |
//! | `lexer` | Tokens, and a quick way past what holds no asm |
//! | `outline` | One pass that finds each asm statement, and notes where names are declared |
//! | `types` | The types and values of operands, from the declarations that they lead to |
//! | `context` | What the code around a statement does with those operands |
//! | `signatures` | The functions that are declared, for the asm that defines them |
//! | `lower` | From a statement to an [`Asm`](crate::block::Asm) |
//! | `trace`, `origin` | From there back through the macros, to what the user typed |
//! | `rewrite` | Fixes, spelled in that text |
//!
//! Running the preprocessor is the caller's job. With `-dD` the way back is exact; without, macros
//! are sought in the files that the line markers name.
//!
//! ```
//! use asmlens_inline::block::{Place, Settings};
//! use asmlens_inline::c::{Extractor, Preprocessed};
//!
//! let text = r#"typedef unsigned short port;
//!     void out(port *p) { asm volatile("outb %%al, %0" : : "Nd"(p[1]), "a"(0)); }"#;
//! let extractor = Extractor::new(|path| std::fs::read(path));
//! let settings = Settings::new("x86_64-linux-gnu".parse()?);
//! let unit = extractor.extract(Preprocessed::new("io.i", text), Ok(settings)).unit;
//!
//! let block = &unit.blocks[0];
//! assert_eq!(block.asm.operands[0].value.ty.size, Some(2));
//! assert_eq!(block.origin.locate(&Place::Operand(0)).line, 2);
//! # Ok::<(), asmlens_inline::targets::UnknownTarget>(())
//! ```

mod context;
mod function;
mod lexer;
mod literal;
mod lower;
mod origin;
mod outline;
mod pragma;
mod rewrite;
mod settings;
mod signatures;
mod statement;
mod template;
mod trace;
mod types;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use asmlens_targets::mc::Contents;

use self::function::DeclAttributes;
use self::lexer::Cursor;
use self::lower::Lowering;
use self::origin::{COrigin, TranslationUnit};
use self::outline::AsmSite;
pub use self::settings::settings;
use self::trace::{File, Files, Markers, Tracer};
use crate::block::{Block, Kind, Location, Settings, Signatures, SkipReason, Skipped, Unit};

/// The preprocessor's output for one translation unit.
#[derive(Debug)]
#[non_exhaustive]
pub struct Preprocessed {
    /// Its name, for the places that no line marker accounts for.
    pub path: PathBuf,
    /// The text.
    pub text: Contents,
    /// Where the preprocessor ran: line markers are relative to it.
    pub folder: PathBuf,
    /// Whether it is C++.
    pub is_cxx: bool,
    /// Whether to keep the asm in the functions of system headers.
    pub with_system_headers: bool,
    /// Whether to fill in [`Extraction::signatures`].
    pub with_signatures: bool,
}

impl Preprocessed {
    /// C that was preprocessed in the current folder.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<Contents>) -> Self {
        let (path, text) = (path.into(), text.into());
        let (folder, is_cxx, with_system_headers, with_signatures) = Default::default();
        Self { path, text, folder, is_cxx, with_system_headers, with_signatures }
    }
}

/// What [`Extractor::extract`] finds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Extraction {
    /// The asm.
    pub unit: Unit,
    /// The files that the line markers name.
    pub files: Vec<SourceFile>,
    /// If asked for, the functions that are declared outside system headers.
    pub signatures: Signatures,
    /// The templates of the statements in system headers that `unit` leaves out.
    pub system_templates: Vec<String>,
}

/// A file that went into a translation unit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// As a [`Location`] in it has it.
    pub path: Arc<Path>,
    /// Whether the compiler took it for a system header.
    pub is_system: bool,
}

/// Extracts translation units. Share one between them: it remembers the headers that it reads.
pub struct Extractor {
    files: Arc<Files>,
    is_own_header: Box<dyn Fn(&Path) -> bool + Send + Sync>,
}

/// A translation unit's text.
struct Text {
    file: Arc<File>,
    is_cxx: bool,
}

impl Text {
    fn bytes(&self) -> &[u8] {
        &self.file.bytes
    }

    fn cursor(&self, offset: u32) -> Cursor<'_> {
        Cursor::new(self.bytes(), offset.max(self.file.start()), self.is_cxx)
    }
}

impl Extractor {
    /// `loader` reads a source file when a place in it is asked for.
    pub fn new(loader: impl Fn(&Path) -> io::Result<Vec<u8>> + Send + Sync + 'static) -> Self {
        Self { files: Arc::new(Files::new(Box::new(loader))), is_own_header: Box::new(|_| false) }
    }

    /// Takes the headers for which `is_own` holds for the project's, even under `-isystem`.
    #[must_use]
    pub fn with_own_headers(self, is_own: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self { is_own_header: Box::new(is_own), ..self }
    }

    /// The asm of `input`. In place of `settings`, a reason makes every statement a skipped one, as
    /// for a CPU that is not supported.
    pub fn extract(&self, input: Preprocessed, settings: Result<Settings, String>) -> Extraction {
        let Some(file) = File::new(input.path.as_path().into(), input.text).map(Arc::new) else {
            let reason = SkipReason::Limit("the file is larger than the limit of 4 GiB".into());
            let skipped = vec![Skipped::because(Location::new(input.path, 0, 0), reason)];
            return Extraction { unit: Unit { skipped, ..Unit::default() }, ..Default::default() };
        };
        let settings = settings.map(|it| settings::follow_predefined(it, &file.bytes));
        let mut markers = Markers::read(&file, &input.folder);
        for file in &mut markers.files {
            file.is_system = file.is_system && !(self.is_own_header)(&file.path);
        }
        let files = markers.files.clone();
        let text = Text { file: file.clone(), is_cxx: input.is_cxx };
        let (outline, mut sites) = outline::scan(text.cursor(0), input.with_signatures);
        // File-scope asm stays, for the macros that it defines.
        let left_out = sites.extract_if(.., |site| {
            !input.with_system_headers
                && site.function.is_some()
                && markers.in_system_header(site.keyword.start)
        });
        let system_templates = left_out
            .filter_map(|site| {
                let bytes = site.statement.ok()?.template.bytes(text.bytes());
                Some(bytes.iter().map(|it| char::from(it.0)).collect())
            })
            .collect();
        let tracer = Tracer::new(file, markers, self.files.clone());
        let (mentions, declared) = Default::default();
        let unit = Arc::new(TranslationUnit { text, outline, tracer, mentions, declared });
        let signatures = match &settings {
            Ok(settings) if input.with_signatures => unit.signatures(&settings.target),
            _ => Signatures::default(),
        };
        Extraction { unit: lower_all(&unit, sites, settings), files, signatures, system_templates }
    }
}

fn lower_all(
    unit: &Arc<TranslationUnit>,
    sites: Vec<AsmSite>,
    settings: Result<Settings, String>,
) -> Unit {
    let TranslationUnit { text, outline, .. } = &**unit;
    let statements = sites.iter().flat_map(|site| &site.statement);
    let inputs = statements.flat_map(|it| &it.operands[it.output_count..]).map(|it| it.expression);
    let mut lowering = settings.map(|it| Lowering::new(text, outline, it, inputs.collect()));
    let mut blocks: Vec<COrigin> = Vec::new();
    let mut skipped = Vec::new();
    let (mut function, mut attributes) = (None, None);
    for AsmSite { keyword, statement, scope, function: around, guards, is_in_branch } in sites {
        let is_reached = lowering.as_mut().map_or(Some(true), |it| it.is_reached(&guards));
        if is_reached == Some(false) {
            continue;
        }
        let in_same_function = std::mem::replace(&mut function, around) == around;
        if !in_same_function {
            attributes = around.map(|around| DeclAttributes::of_function(text, outline, around));
        }
        let (whole, head) =
            statement.as_ref().map_or((keyword, keyword), |s| (s.span(), keyword.to(s.open)));
        let lowered =
            statement.map_err(|why| SkipReason::Malformed(why.into())).and_then(|statement| {
                let lowering = lowering.as_mut().map_err(|why| SkipReason::Other(why.clone()))?;
                let mut asm = lowering
                    .statement(&statement, scope, attributes.as_ref())
                    .map_err(SkipReason::Malformed)?;
                if is_in_branch && !asm.settings.assembler_options.isa.is_empty() {
                    // A constant condition may keep it from a CPU that lacks its instructions.
                    Arc::make_mut(&mut asm.settings).assembler_options.isa.clear();
                }
                if is_reached.is_none() {
                    // It may be meant for other sizes than those that its operands have here.
                    asm.operands.iter_mut().for_each(|operand| operand.value.ty.size = None);
                }
                if let Some(id) = around.and_then(|it| it.entry).filter(|_| asm.kind == Kind::Naked)
                {
                    asm.function.signature = unit.signature(id, &asm.settings.target);
                }
                Ok((asm, statement))
            });
        match (lowered, blocks.last_mut()) {
            (Ok((asm, statement)), Some(block))
                if in_same_function && asm.kind == Kind::Naked && block.asm.kind == Kind::Naked =>
            {
                Arc::make_mut(&mut block.asm).append(asm);
                block.statements.push(statement);
            }
            (Ok((asm, statement)), _) => blocks.push(COrigin {
                unit: unit.clone(),
                asm: Arc::new(asm),
                statements: vec![statement],
                scope,
                function: around.and_then(|around| around.entry),
                function_head: around.map(|around| around.head),
                template: OnceLock::new(),
            }),
            (Err(reason), _) => {
                skipped.push(Skipped::because(unit.locate_keyword(whole, head), reason));
            }
        }
    }
    let block = |origin: COrigin| Block::new(origin.asm.clone(), origin);
    Unit { blocks: blocks.into_iter().map(block).collect(), skipped }
}
