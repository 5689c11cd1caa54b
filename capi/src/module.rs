//! What an `lto_module_t` points at: every answer, worked out when the module is created.

use std::collections::HashSet;
use std::ffi::CString;
use std::path::PathBuf;

use asmlens_bitcode::{BitcodeFile, SummaryKind};
use asmlens_lto::{Host, Reader, file};
use asmlens_targets::asmparser::SearchPath;
use asmlens_targets::{Assembler, Triple};

use crate::{attributes, linker_options};

pub(crate) struct Module {
    pub(crate) triple: CString,
    /// Each name with its `lto_symbol_attributes`.
    pub(crate) symbols: Vec<(CString, u32)>,
    pub(crate) asm_undefined: Vec<CString>,
    pub(crate) linker_options: CString,
    pub(crate) has_constructors: bool,
    pub(crate) is_thin: bool,
}

/// Finds `.include` and `.incbin` files here, or beside the module.
struct Files;

impl Host for Files {
    fn assembler(&self, triple: &Triple, folders: &[PathBuf]) -> Assembler {
        let mut assembler = Assembler::new(triple);
        assembler.set_loader(SearchPath::new(folders));
        assembler
    }
}

pub(crate) fn parse(bytes: &[u8]) -> Result<BitcodeFile<'_>, String> {
    let bitcode = file::bitcode(bytes).ok_or("not bitcode, nor an object with bitcode in it")?;
    BitcodeFile::parse(bitcode).map_err(|error| error.to_string())
}

pub(crate) fn has_objc_category(file: &BitcodeFile<'_>) -> bool {
    let mut sections = file.modules.iter().flat_map(|module| &module.sections);
    sections.any(|name| {
        let name = String::from_utf8_lossy(name).replace(' ', "");
        ["__DATA,__objc_catlist", "__OBJC,__category", "__TEXT,__swift"]
            .iter()
            .any(|it| name.starts_with(it))
    })
}

impl Module {
    /// The two modules of a split ThinLTO unit count as one.
    pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Self, String> {
        let at = |cause: &dyn ToString| format!("{name}: {}", cause.to_string());
        let file = parse(bytes).map_err(|cause| at(&cause))?;
        let (mut symbols, mut asm_undefined, mut options) = (Vec::new(), Vec::new(), Vec::new());
        for ir in &file.modules {
            let module = Reader::new(&Files).bitcode(name, ir).map_err(|cause| at(&cause))?;
            if !module.is_complete() {
                return Err(errors(&module));
            }
            asm_undefined.extend(module.asm_undefined().into_iter().map(|name| c_string(name)));
            symbols.extend(module.symbols);
            options.extend(linker_options::of(ir).map_err(|cause| at(&cause))?);
        }
        symbols.sort_by(|a, b| (!a.is_defined(), &a.name).cmp(&(!b.is_defined(), &b.name)));
        let mut seen = HashSet::new();
        symbols.retain(|symbol| seen.insert(symbol.name.clone()));
        asm_undefined.sort();
        asm_undefined.dedup();

        let mut modules = file.modules.iter();
        let mut globals = modules.clone().flat_map(|ir| &ir.globals);
        let triple = modules.clone().map(|ir| ir.triple.clone()).find(|triple| !triple.is_empty());
        let triple = triple.or_else(|| Some(Triple::host().ok()?.to_string())).unwrap_or_default();
        Ok(Self {
            triple: c_string(triple.as_bytes()),
            symbols: symbols.iter().map(|it| (c_string(&it.name), attributes::bits(it))).collect(),
            asm_undefined,
            linker_options: c_string(&options),
            has_constructors: globals
                .any(|global| matches!(global.name, b"llvm.global_ctors" | b"llvm.global_dtors")),
            is_thin: modules.any(|ir| ir.summary_kind() == Some(SummaryKind::Thin)),
        })
    }
}

/// A line for each error in a module's asm.
fn errors(module: &asmlens_lto::Module) -> String {
    let lines = module.diagnostics.iter().filter(|it| it.is_error()).map(|error| {
        match module.sources.place(error.span) {
            Some(at) => format!("{}:{}:{}: {}", at.file, at.line, at.column, error.message),
            None => format!("{}: {}", module.name, error.message),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// As in an object file, a name ends at its first zero byte.
fn c_string(bytes: &[u8]) -> CString {
    CString::new(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
}
