//! GCC's own table of a unit's symbols, as `lto-dump` prints it.
//!
//! It is asked for only when a hazard hangs on the answer, since starting the program takes a while.

use rustc_hash::FxHashMap;

use super::{Code, Unit};
use crate::gcc::{self, Node};
use crate::link::toolchain;
use crate::{DumpRequest, Name};

/// For each unit.
const MAX_LTO_DUMP_RUNS: usize = 5;

/// What `lto-dump` said, by its arguments.
pub(super) type Answers = FxHashMap<Vec<String>, Option<Vec<u8>>>;

pub(super) type Graph = FxHashMap<Name, Node>;

impl Unit<'_> {
    pub(super) fn gcc_graph(&self) -> Option<&Graph> {
        let read = || {
            let nodes = gcc::nodes(self.ask_lto_dump("-fdump-ipa-lto-link=stdout")?.as_bytes());
            Some(nodes.into_iter().map(|node| (node.name[..].into(), node)).collect())
        };
        self.graph.get_or_init(read).as_ref()
    }

    pub(super) fn gcc_node(&self, name: &[u8]) -> Option<&Node> {
        self.gcc_graph()?.get(name)
    }

    /// The function's statements, as text. Overloads come with it.
    pub(super) fn gcc_body(&self, function: &[u8]) -> Option<String> {
        self.ask_lto_dump(&format!("-dump-body={}", self.gcc_node(function)?.source_name))
    }

    fn ask_lto_dump(&self, question: &str) -> Option<String> {
        let Code::Gcc(bytes, object, index) = &self.code else { return None };
        let request = DumpRequest {
            object: bytes,
            triple: &object.triple,
            version: object.units[*index].version(),
            arguments: vec![question.into(), "-fno-pie".into()],
            compiler: None,
        };
        Some(String::from_utf8_lossy(&self.cached_dump(&request)?).into_owned())
    }

    /// Answers as `lto-dump` would. That program prints one function in each run, so after a few
    /// runs, or if it is missing, the compiler is asked for all of them at once.
    pub(super) fn cached_dump(&self, request: &DumpRequest<'_>) -> Option<Vec<u8>> {
        let mut answers = self.answers.borrow_mut();
        let asks_tool = answers.len() < MAX_LTO_DUMP_RUNS && self.compiler_dump.get().is_none();
        let compiler = Some(self.command.tool_word().to_string_lossy().into_owned());
        let answer = answers.entry(request.arguments.clone()).or_insert_with(|| {
            let by_tool = || self.host.lto_dump(&DumpRequest { compiler, ..request.clone() });
            asks_tool.then(by_tool).flatten().or_else(|| self.ask_compiler(request))
        });
        answer.clone()
    }

    fn ask_compiler(&self, request: &DumpRequest<'_>) -> Option<Vec<u8>> {
        let dump = self.compiler_dump.get_or_init(|| {
            let dumps = toolchain::gcc_dumps(self.command, self.host, request.object);
            let unread =
                |cause| format!("`lto-dump` is missing or fails, and so does GCC: {cause}");
            self.or_warn(dumps.map_err(unread)).map(CompilerDump::new)
        });
        let dump = dump.as_ref()?;
        Some(match request.arguments[0].strip_prefix("-dump-body=") {
            Some(name) => dump.functions.get(name).cloned().unwrap_or_default().into(),
            None => dump.symbols.clone(),
        })
    }
}

/// All that `lto-dump` could be asked about a unit.
pub(super) struct CompilerDump {
    symbols: Vec<u8>,
    /// By source name, which overloads share.
    functions: FxHashMap<String, String>,
}

impl CompilerDump {
    fn new([symbols, text]: [Vec<u8>; 2]) -> Self {
        let text = String::from_utf8_lossy(&text);
        let bodies: FxHashMap<_, _> =
            gcc::functions(&text).map(|it| (it.0.as_bytes(), it.1)).collect();
        let mut functions = FxHashMap::<_, String>::default();
        for node in gcc::defined_nodes(&symbols) {
            *functions.entry(node.source_name).or_default() +=
                bodies.get(&*node.name).unwrap_or(&"");
        }
        Self { symbols, functions }
    }
}
