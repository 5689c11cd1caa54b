//! The output of `lto-dump`, which tells asm from string literals, and statics from other names.

/// A function or variable that a unit knows, static or not.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Node {
    /// As the assembler knows it, without the platform's leading underscore.
    pub(crate) name: Vec<u8>,
    /// What `-dump-body` knows it by. In C++, several functions may share it.
    pub(crate) source_name: String,
    pub(crate) is_defined: bool,
    pub(crate) is_function: bool,
    pub(crate) is_read_only: bool,
    pub(crate) is_static: bool,
    /// `__attribute__((used))`
    pub(crate) is_forced: bool,
    /// `__attribute__((section))`
    pub(crate) section: Option<String>,
    /// Each use, with the function or variable that makes it.
    pub(crate) users: Vec<(Vec<u8>, Usage)>,
}

/// How one global uses another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Address,
    /// A call that is made whenever its caller runs.
    Call,
    ConditionalCall,
    /// A call that unrolling may repeat.
    CallInLoop,
}

/// Reads the output of `-fdump-ipa-lto-link`: `NAME/NUMBER (SOURCE NAME)`, then indented lines.
pub(crate) fn nodes(dump: &[u8]) -> Vec<Node> {
    let dump = String::from_utf8_lossy(dump);
    let lines: Vec<_> = dump.lines().collect();
    let node = |lines: &[&str]| {
        let (numbered, rest) = lines[0].split_once(" (")?;
        let field = |label| lines.iter().find_map(|line| line.trim_start().strip_prefix(label));
        let has = |label, flag| field(label).is_some_and(|it| it.split(' ').any(|it| it == flag));
        let addresses = edges(field("Referring:").unwrap_or_default());
        let addresses = addresses.into_iter().map(|(user, _)| (user, Usage::Address));
        Some(Node {
            name: unnumbered(numbered)?,
            source_name: rest.rsplit_once(')')?.0.into(),
            is_defined: has("Type:", "definition"),
            is_function: has("Type:", "function"),
            is_read_only: has("Varpool flags:", "read-only"),
            is_static: !has("Visibility:", "public"),
            is_forced: has("Visibility:", "force_output"),
            section: field("Visibility:")
                .and_then(|it| it.split(' ').find_map(|it| it.strip_prefix("section:")))
                .map(Into::into),
            users: addresses.chain(edges(field("Called by:").unwrap_or_default())).collect(),
        })
    };
    lines.chunk_by(|_, next| next.starts_with(' ')).filter_map(node).collect()
}

/// Those of the [`nodes`] that the unit defines.
pub(crate) fn defined_nodes(dump: &[u8]) -> Vec<Node> {
    nodes(dump).into_iter().filter(|node| node.is_defined).collect()
}

/// `NAME/NUMBER`. A star marks a name that `asm("name")` gave.
fn unnumbered(word: &str) -> Option<Vec<u8>> {
    let (name, number) = word.rsplit_once('/')?;
    number.parse::<u32>().ok().map(|_| name.trim_start_matches('*').into())
}

/// `main/3 (805306369 (estimated locally),3.00 per call) other/4 ...`
fn edges(list: &str) -> Vec<(Vec<u8>, Usage)> {
    let mut edges = Vec::new();
    for word in list.split(' ') {
        let frequency = word.rsplit([',', '(']).next().filter(|it| it.contains('.'));
        if let Some(name) = unnumbered(word) {
            edges.push((name, Usage::Call));
        } else if let Some(frequency) = frequency.and_then(|it| it.parse::<f64>().ok())
            && let Some((_, usage)) = edges.last_mut()
        {
            *usage = match frequency.total_cmp(&1.0) {
                std::cmp::Ordering::Less => Usage::ConditionalCall,
                std::cmp::Ordering::Equal => Usage::Call,
                std::cmp::Ordering::Greater => Usage::CallInLoop,
            };
        }
    }
    edges
}

/// An asm statement in a dump.
#[derive(Debug)]
pub(crate) struct AsmStatement<'d> {
    /// `__asm__`, and any `__volatile__` or `goto`.
    pub(crate) qualifiers: &'d [u8],
    /// Outputs, inputs, clobbers and labels: each item's last string, and the text after it.
    pub(crate) lists: [Vec<(String, String)>; 4],
}

impl AsmStatement<'_> {
    /// The value of each operand that is a number.
    pub(crate) fn values(&self) -> Vec<Option<i64>> {
        self.lists[..2].iter().flatten().map(|(_, value)| value.parse().ok()).collect()
    }
}

/// The functions in a dump by one of GCC's passes, each with its assembler name.
pub(crate) fn functions(dump: &str) -> impl Iterator<Item = (&str, &str)> {
    dump.split("\n;; Function ").filter_map(|function| {
        let (head, _) = function.split_once(", funcdef_no=")?;
        let name = head.rsplit_once('(')?.1.trim_start_matches('*');
        Some((name.split(".lto_priv").next()?, function))
    })
}

/// The statements with this template in `dump`, the body of a function.
///
/// A template is printed without escapes, so its end cannot be found; but a given one can be sought.
/// A string literal's quotes are escaped, so none can pass for a statement.
pub(crate) fn asm_statements<'d>(dump: &'d [u8], template: &[u8]) -> Vec<AsmStatement<'d>> {
    let statement = |start: usize| {
        let statement = &dump[start..];
        let open = memchr::memchr2(b'(', b'\n', statement)?;
        let after = statement[open..].strip_prefix(b"(\"")?.strip_prefix(template)?;
        let line = after.strip_prefix(b"\"")?.split(|&byte| byte == b'\n').next()?;
        (line.starts_with(b")") || line.starts_with(b" :"))
            .then(|| AsmStatement { qualifiers: &statement[..open], lists: operand_lists(line) })
    };
    memchr::memmem::find_iter(dump, b"  __asm__").filter_map(statement).collect()
}

/// ` : "=r" x_4 : "name" "i" -4, "m" *p_2(D) : "memory");`
fn operand_lists(line: &[u8]) -> [Vec<(String, String)>; 4] {
    let (mut lists, mut start, mut colons) = (<[Vec<_>; 4]>::default(), 0, 0_usize);
    let (mut depth, mut in_string, mut escaped) = (0, false, false);
    for (at, &byte) in line.iter().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth > 0 => depth -= 1,
            b',' | b':' | b')' if depth == 0 => {
                let operand = String::from_utf8_lossy(&line[start..at]);
                if let Some((head, value)) = operand.rsplit_once('"')
                    && let Some(list) = lists.get_mut(colons.wrapping_sub(1))
                {
                    let string = head.rsplit('"').next().unwrap_or_default();
                    list.push((string.into(), value.trim().into()));
                }
                colons += usize::from(byte == b':');
                start = at + 1;
            }
            _ => {}
        }
    }
    lists
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_not_nodes() {
        let dump = b"Symbol table:\n\n_ZL1t/8 (t) @0x7f\n  Type: variable definition analyzed\n  \
            Varpool flags: initialized read-only\nputs/2 (puts) @0x7e\n  Type: function\n\
            _ZN1SclEv/3 (operator())\n  Type: function definition analyzed\n";
        let nodes = defined_nodes(dump);
        let rows =
            nodes.iter().map(|it| (&*it.name, &*it.source_name, it.is_function, it.is_read_only));
        let expected: [(&[u8], _, _, _); 2] =
            [(b"_ZL1t", "t", false, true), (b"_ZN1SclEv", "operator()", true, false)];
        assert_eq!(rows.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_node_has_its_flags_and_users() {
        let dump = b"_ZL1fi/4 (f) @0x7f\n  Visibility: force_output\n  Referring: p/5 (addr) \n  \
            Called by: a/6 (8053 (estimated locally),3.00 per call) *b/7 (1.00 per call) \n";
        let [node] = &nodes(dump)[..] else { panic!("one node") };
        let users = [("p", Usage::Address), ("a", Usage::CallInLoop), ("b", Usage::Call)];
        assert_eq!(node.users, users.map(|(name, usage)| (name.into(), usage)));
        assert!(node.is_static && node.is_forced);
    }

    #[test]
    fn a_literal_is_not_asm() {
        let dump =
            b"  puts (\"call fake\");\n  __asm__ __volatile__ goto(\"jmp %l0\n call f\" : );";
        assert_eq!(asm_statements(dump, b"jmp %l0\n call f").len(), 1);
        assert!(asm_statements(dump, b"call fake").is_empty());
        assert!(asm_statements(dump, b"jmp %l0").is_empty());
    }

    #[test]
    fn constant_operands_are_read() {
        let dump = br#"  __asm__("f" : "=m" MEM[(int *)p_2(D), 4] : "i" "a, b : \"1", "k" "i" -4 : "cc");"#;
        assert_eq!(asm_statements(dump, b"f")[0].values(), [None, None, Some(-4)]);
    }
}
