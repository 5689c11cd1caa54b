//! Tells the kinds of statement apart, and recovers from errors.

use asmlens_mc::{Cause, Diagnostic, ObjectFormat};

use super::{Assignment, Cursor, Quoted};
use crate::bytes::is_blank;
use crate::directives::{self, Handler};
use crate::{Result, TargetParser, Token, binary, macros};

/// What the loop must do after a statement.
enum Next {
    /// Announce its text, and read the next.
    Announce,
    /// Read the next, which may be on the same line with no separator.
    AfterLabel,
    /// Look at the state again: the statement may have changed what is read next.
    Reconsider,
}

impl Cursor<'_> {
    /// Reads from `offset` to the end of the text, or else until another text must be read first.
    ///
    /// In that case, gives the offset at which to go on.
    pub(crate) fn read_statements(
        &mut self,
        mut offset: usize,
        target: &mut (impl TargetParser + ?Sized),
    ) -> Option<usize> {
        let depth = self.state.sources.len();
        loop {
            if self.state.stopped || self.state.sources.len() != depth {
                return Some(offset);
            }
            offset = if self.state.capture.is_some() {
                macros::capture(self, offset)?
            } else if self.state.conditionals.is_skipping() {
                directives::skip_branch(self, offset)?
            } else {
                self.read_plain_statements(offset, target)?
            };
        }
    }

    /// Reads until the text ends, or until the statement that gives an offset.
    fn read_plain_statements(
        &mut self,
        offset: usize,
        target: &mut (impl TargetParser + ?Sized),
    ) -> Option<usize> {
        let (table, is_plain) = (self.state.directives, self.has_plain_directives());
        self.seek_statement(offset);
        loop {
            let outcome = if !self.at_end() {
                self.statement_start = self.at.start;
                self.statement(target)
            } else if self.at.end == self.bytes.len() {
                return None;
            } else if is_plain
                && let Some((handler, length)) = table.find_commonest(&self.bytes[self.at.end..])
            {
                self.begin_statement(self.at.end + 1, self.at.end + length);
                self.run(handler, target)
            } else {
                self.seek_statement(self.at.end);
                continue;
            };
            let error = match outcome {
                Ok(Next::AfterLabel) => {
                    self.announce();
                    continue;
                }
                Ok(_) if !self.at_end() => self.expected(Token::End.description()),
                Ok(Next::Announce) => {
                    self.announce();
                    continue;
                }
                Ok(Next::Reconsider) => return Some(self.at.end),
                Err(error) => error,
            };
            return Some(self.recover(*error));
        }
    }

    #[inline]
    fn announce(&mut self) {
        let text = &self.bytes[self.statement_start..self.at.previous_end];
        self.out.statement(&self.state.context, text, self.statement_span());
    }

    /// Starts a statement that the main loop did not find.
    #[inline]
    pub(crate) fn begin_statement(&mut self, start: usize, name_end: usize) {
        self.statement_start = start;
        self.seek(name_end);
    }

    /// Reports an error, and gives the start of the next statement.
    #[cold]
    pub(crate) fn recover(&mut self, mut error: Diagnostic) -> usize {
        if binary::is_binary(&self.bytes[self.statement_start..]) {
            let span = self.span_of(self.statement_start, self.statement_start);
            error =
                *self.state.fatal(Cause::Foreign, span, "this is binary data, not assembly".into());
        }
        self.state.report(error);
        self.next_statement()
    }

    /// Where the next statement starts.
    #[inline]
    pub(crate) fn next_statement(&mut self) -> usize {
        if self.at_end() { self.at.end } else { self.statement_end(self.at.start).1 }
    }

    #[inline]
    fn statement(&mut self, target: &mut (impl TargetParser + ?Sized)) -> Result<Next> {
        if self.token() != Token::Identifier {
            return self.unusual_statement(target);
        }
        let name = self.text();
        let mut after = self.at.end;
        while self.bytes.get(after).is_some_and(|&byte| is_blank(byte)) {
            after += 1;
        }
        match self.bytes.get(after) {
            Some(b':' | b'=')
                if name[0] != b'.' && (self.state.dialect.starts_instruction)(name) => {}
            Some(b':') if name != b"." => {
                let span = self.span();
                let symbol = self.state.context.intern(name, span);
                self.seek(after + 1);
                if self.text().eq_ignore_ascii_case(b".macro") && self.is_gnu() {
                    return macros::define_by_label(self, symbol, span).map(|()| Next::Reconsider);
                }
                self.define_label(symbol, span);
                return Ok(Next::AfterLabel);
            }
            Some(b'=') => return self.definition(),
            Some(b'@' | b'?' | b'/') if self.is_definition() => return self.definition(),
            _ => {}
        }
        if name[0] == b'.' {
            return self.directive(target);
        }
        if let Some(definition) = self.find_macro() {
            return macros::call(self, &definition).map(|()| Next::Reconsider);
        }
        target.statement(self).map(|()| Next::Announce)
    }

    fn unusual_statement(&mut self, target: &mut (impl TargetParser + ?Sized)) -> Result<Next> {
        if self.is_line_comment(self.at.start) {
            (self.at.token, self.at.end) = (Token::End, self.next_line(self.at.start));
            return Ok(Next::Reconsider);
        }
        if self.token() == Token::Number && self.peek() == Token::Colon {
            self.define_numeric_label()?;
            return Ok(Next::AfterLabel);
        }
        if self.is_definition() {
            return self.definition();
        }
        target.statement(self).map(|()| Next::Announce)
    }

    /// Whether a symbol's name comes next, and then `:` or `=`.
    fn is_definition(&mut self) -> bool {
        let start = self.checkpoint();
        let is_name = self.symbol_name().is_ok();
        let is_definition =
            is_name && matches!(self.token(), Token::Colon | Token::Equal | Token::EqualEqual);
        self.rewind(start);
        is_definition
    }

    /// `symbol:`, `symbol = value` or `symbol == value`
    fn definition(&mut self) -> Result<Next> {
        if self.text() == b"." {
            self.advance();
            self.expect(Token::Equal)?;
            return directives::origin(self).map(|()| Next::Announce);
        }
        let (symbol, span) = self.symbol()?;
        if self.eat(Token::Colon) {
            self.define_label(symbol, span);
            return Ok(Next::AfterLabel);
        }
        let kind = if self.token() == Token::Equal { Assignment::Set } else { Assignment::Lazy };
        self.advance();
        self.read_assignment(symbol, span, kind).map(|()| Next::Announce)
    }

    #[inline]
    fn directive(&mut self, target: &mut (impl TargetParser + ?Sized)) -> Result<Next> {
        let length = self.at.end - self.at.start;
        match self.state.directives.find(self.rest(), length) {
            Some(handler) if self.has_plain_directives() => {
                self.advance();
                self.run(handler, target)
            }
            handler => self.unusual_directive(handler, target),
        }
    }

    /// Whether nothing can have taken the place of a built-in directive.
    fn has_plain_directives(&self) -> bool {
        self.state.custom_directives.is_empty() && !self.state.macros.has_dotted()
    }

    /// Reads a directive's operands.
    #[inline(always)]
    fn run(&mut self, handler: Handler, target: &mut (impl TargetParser + ?Sized)) -> Result<Next> {
        match handler {
            Handler::Plain(read) => read(self).map(|()| Next::Announce),
            Handler::Frame(read) => directives::frame(self, read, target).map(|()| Next::Announce),
            Handler::Control(read) | Handler::Conditional(read) => {
                read(self).map(|()| Next::Reconsider)
            }
            Handler::Overridden(index) => self.overridden(index, target),
        }
    }

    #[inline(never)]
    fn overridden(
        &mut self,
        index: usize,
        target: &mut (impl TargetParser + ?Sized),
    ) -> Result<Next> {
        let (name, usual) = self.state.directives.overridden[index];
        match target.directive(name, self) {
            Some(result) => result.map(|()| Next::Announce),
            None => self.run(usual, target),
        }
    }

    #[inline(never)]
    fn unusual_directive(
        &mut self,
        handler: Option<Handler>,
        target: &mut (impl TargetParser + ?Sized),
    ) -> Result<Next> {
        let (start, span, spelling) = (self.checkpoint(), self.span(), self.text());
        let name = String::from_utf8_lossy(spelling).to_ascii_lowercase();
        if let Some(custom) = self.state.custom_directives.get(&name).cloned() {
            self.advance();
            return custom(self).map(|()| Next::Announce);
        }
        if let Some(definition) = self.find_macro() {
            return macros::call(self, &definition).map(|()| Next::Reconsider);
        }
        self.advance();
        if let Some(handler) = handler {
            return self.run(handler, target);
        }
        if let Some(result) = target.directive(&name, self) {
            return result.map(|()| Next::Announce);
        }
        // `.alias .req r0`
        if self.text().eq_ignore_ascii_case(b".req") {
            self.rewind(start);
            return target.statement(self).map(|()| Next::Announce);
        }
        let format_name = |format| match format {
            ObjectFormat::MachO => ("Mach-O", "apple-darwin"),
            ObjectFormat::Coff => ("COFF", "pc-windows-gnu"),
            _ => ("ELF", "linux-gnu"),
        };
        let Some((other, system)) = directives::format_with(spelling).map(format_name) else {
            let message = format!("unknown directive {}", Quoted(spelling));
            return Err(Diagnostic::error(Cause::UnknownDirective, span, message));
        };
        let (own, _) = format_name(self.context().format());
        let message = format!("`{name}` is a directive for {other}, but the target uses {own}");
        Err(Diagnostic::error(Cause::UnknownDirective, span, message)
            .with_help(format!("name the file's own target, as in `--target ARCH-{system}`")))
    }

    #[inline]
    fn find_macro(&mut self) -> Option<std::sync::Arc<macros::Macro>> {
        let (name, is_gnu) = (self.text(), self.is_gnu());
        self.state.macros.find(name, is_gnu)
    }
}
