//! GCC's own table of a unit's symbols, as `lto-dump` prints it.
//!
//! It is asked for only when a hazard hangs on the answer, since starting the program takes a while.

use rustc_hash::FxHashMap;

use super::{Code, Unit};
use crate::gcc::{self, Node};
use crate::{DumpRequest, Name};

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

    pub(super) fn cached_dump(&self, request: &DumpRequest<'_>) -> Option<Vec<u8>> {
        let compiler = Some(self.command.tool_word().to_string_lossy().into_owned());
        let mut answers = self.answers.borrow_mut();
        answers
            .entry(request.arguments.clone())
            .or_insert_with(|| self.host.lto_dump(&DumpRequest { compiler, ..request.clone() }))
            .clone()
    }
}
