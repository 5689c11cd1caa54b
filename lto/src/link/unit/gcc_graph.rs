//! GCC's own table of a unit's symbols, as `lto-dump` prints it.
//!
//! It is asked for only when a hazard hangs on the answer, since starting the program takes a while.

use std::ffi::OsString;

use rustc_hash::FxHashMap;

use super::{Code, Unit, Usage};
use crate::link::host;
use crate::{DumpRequest, Name};

/// What `lto-dump` said, by its arguments.
pub(super) type Answers = FxHashMap<Vec<String>, Option<Vec<u8>>>;

pub(super) type Graph = FxHashMap<Name, Node>;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Node {
    /// What the source calls it.
    pub(super) source_name: String,
    pub(super) is_static: bool,
    /// `__attribute__((used))`
    pub(super) is_forced: bool,
    pub(super) users: Vec<(Name, Usage)>,
}

impl Unit<'_> {
    pub(super) fn gcc_graph(&self) -> Option<&Graph> {
        let read = || parse(&self.ask_lto_dump("-fdump-ipa-lto-link=stdout")?);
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
        };
        Some(String::from_utf8_lossy(&self.lto_dump(&request)?).into_owned())
    }

    pub(super) fn lto_dump(&self, request: &DumpRequest<'_>) -> Option<Vec<u8>> {
        let mut answers = self.answers.borrow_mut();
        answers
            .entry(request.arguments.clone())
            .or_insert_with(|| self.run_lto_dump(request))
            .clone()
    }

    fn run_lto_dump(&self, request: &DumpRequest<'_>) -> Option<Vec<u8>> {
        // It leaves a file beside its input.
        let copy = host::stash(self.host, "unit.o".as_ref(), request.object).ok()?;
        let driver = self.command.tool_word().to_string_lossy();
        let sibling = driver.rsplit_once("gcc").or(driver.rsplit_once("g++"));
        let sibling = sibling.map(|(before, after)| format!("{before}lto-dump{after}"));
        sibling.into_iter().chain(request.programs()).find_map(|program| {
            let mut words: Vec<OsString> = vec![host::locate(self.host, program.as_ref())?.into()];
            words.extend(request.arguments.iter().map(OsString::from));
            words.push(copy.clone().into());
            let output = host::run(self.host, &words, copy.parent()).ok()?;
            Some([output.stdout, output.stderr].concat())
        })
    }
}

/// Each symbol has a line `NAME/ORDER (SOURCE NAME)`, then indented lines `Key: values`.
fn parse(dump: &str) -> Option<Graph> {
    let (_, table) = dump.split_once("Symbol table:")?;
    let (mut graph, mut current) = (Graph::default(), Name::default());
    for line in table.lines() {
        if let Some((key, values)) = line.strip_prefix("  ").and_then(|line| line.split_once(':')) {
            let Some(node) = graph.get_mut(&current) else { continue };
            match key {
                "Visibility" => {
                    node.is_forced = values.split(' ').any(|word| word == "force_output");
                    node.is_static = !values.split(' ').any(|word| word == "public");
                }
                "Referring" => node.users.extend(edges(values).map(|it| (it.0, Usage::Address))),
                "Called by" => node.users.extend(edges(values)),
                _ => {}
            }
        } else if let Some((name, rest)) = line.split_once(" (")
            && let Some(name) = symbol(name)
        {
            let source_name = rest.rsplit_once(')').map_or(rest, |(name, _)| name).into();
            current = name.clone();
            graph.insert(name, Node { source_name, ..Node::default() });
        }
    }
    Some(graph)
}

/// `NAME/ORDER`. A star marks a name that the source gave with `asm("NAME")`.
fn symbol(word: &str) -> Option<Name> {
    let (name, order) = word.rsplit_once('/')?;
    order.parse::<u32>().ok().map(|_| name.trim_start_matches('*').into())
}

/// `main/3 (805306369 (estimated locally),3.00 per call) other/4 ...`
fn edges(list: &str) -> impl Iterator<Item = (Name, Usage)> {
    let mut edges: Vec<(Name, Usage)> = Vec::new();
    for word in list.split(' ') {
        let frequency = word.rsplit([',', '(']).next().filter(|it| it.contains('.'));
        if let Some(name) = symbol(word) {
            edges.push((name, Usage::Call));
        } else if frequency.and_then(|it| it.parse::<f64>().ok()).is_some_and(|it| it > 1.0)
            && let Some((_, usage)) = edges.last_mut()
        {
            *usage = Usage::CallInLoop;
        }
    }
    edges.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_has_its_flags_and_users() {
        let graph = parse(
            "Before merging:\nSymbol table:\n\n_ZL1fi/4 (f) @0x7f\n  Type: function\n  \
            Visibility: force_output prevailing_def_ironly\n  Referring: p/5 (addr) \n  \
            Called by: a/6 (8053 (estimated locally),3.00 per call) *b/7 (1.00 per call) \n",
        );
        let users = [("p", Usage::Address), ("a", Usage::CallInLoop), ("b", Usage::Call)];
        let users = users.map(|(name, usage)| (name.into(), usage)).into();
        let expected = Node { source_name: "f".into(), is_static: true, is_forced: true, users };
        assert_eq!(graph.unwrap()[&b"_ZL1fi"[..]], expected);
    }
}
