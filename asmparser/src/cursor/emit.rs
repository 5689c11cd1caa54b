//! Passes what was read to the streamer, and moves the position on.

use asmlens_mc::{Attribute, Data, Definition, Expr, Instruction, Mode, Operand, Span, Symbol};

use super::Cursor;
use crate::{Result, Token};

impl Cursor<'_> {
    /// Checks that the statement is over, and announces its instruction.
    ///
    /// This fills in the span and the mode. Afterwards `instruction` is empty, and keeps its
    /// allocations for the next statement.
    #[inline]
    pub fn emit_instruction(&mut self, instruction: &mut Instruction) -> Result<()> {
        self.expect_end()?;
        instruction.span = self.statement_span();
        let (state, out) = (&mut *self.state, &mut *self.out);
        instruction.mode = state.context.mode();
        let mut has_trees = false;
        for expr in instruction.operands.iter().filter_map(Operand::expr) {
            if !matches!(expr, Expr::Constant(_)) {
                has_trees |= !expr.operands().is_empty();
                expr.for_each_symbol(&mut |it| out.reference(&state.context, it.symbol, it.span));
            }
        }
        out.instruction(&state.context, instruction);
        match instruction.size {
            None if state.dialect.measure.is_some() => {
                state.layout.defer(&mut state.context, instruction, has_trees);
            }
            size => state.layout.advance(&mut state.context, size.map(u64::from)),
        }
        instruction.prefixes.clear();
        instruction.operands.clear();
        instruction.size = None;
        Ok(())
    }

    /// Announces one item of data, and the symbols that it uses.
    #[inline]
    pub fn emit_data(&mut self, data: &Data<'_>, span: Span) {
        let size = match data {
            Data::Integer { size, value } => {
                self.emit_references(value);
                Some(u64::from(*size))
            }
            Data::Leb128 { signed, value } => {
                self.emit_references(value);
                value.as_constant().map(|value| leb128_size(value, *signed))
            }
            _ => self.prepare_unusual_data(data),
        };
        self.out.data(&self.state.context, data, span);
        self.state.layout.advance(&mut self.state.context, size);
    }

    /// Announces the symbols that `data` uses, and gives its size.
    fn prepare_unusual_data(&mut self, data: &Data<'_>) -> Option<u64> {
        let mut count = |count: &Expr| {
            self.emit_references(count);
            self.evaluate(count).map(|count| count.max(0).unsigned_abs())
        };
        match data {
            Data::Bytes(bytes) => Some(bytes.len() as u64),
            Data::File { size, .. } => *size,
            Data::Nops(size) => count(size),
            Data::Fill { count: copies, size, value } => {
                let copies = count(copies);
                self.emit_references(value);
                copies?.checked_mul(u64::from(*size))
            }
            Data::Instruction { size, value } => {
                self.emit_references(value);
                size.map(u64::from)
            }
            Data::Align { alignment, .. } => match self.absolute_offset() {
                Some(offset) => (offset as u64).wrapping_neg().checked_rem(*alignment),
                None => (*alignment <= 1).then_some(0),
            },
            Data::Origin(place) => {
                self.emit_references(place);
                let padding =
                    Expr::binary(asmlens_mc::BinaryOp::Subtract, place.clone(), self.here());
                self.evaluate(&padding).map(|padding| padding as u64)
            }
            _ => None,
        }
    }

    /// Announces a use of each symbol in `expr`.
    #[inline]
    pub fn emit_references(&mut self, expr: &Expr) {
        if !matches!(expr, Expr::Constant(_)) {
            let (context, out) = (&self.state.context, &mut *self.out);
            expr.for_each_symbol(&mut |it| out.reference(context, it.symbol, it.span));
        }
    }

    /// Announces a use of one symbol.
    pub fn emit_reference(&mut self, symbol: Symbol, span: Span) {
        self.out.reference(&self.state.context, symbol, span);
    }

    /// Announces a use of each symbol in an expression that gives rise to no relocation.
    pub fn emit_resolved_references(&mut self, expr: &Expr) {
        let (context, out) = (&self.state.context, &mut *self.out);
        expr.for_each_symbol(&mut |it| out.resolved_reference(context, it.symbol, it.span));
    }

    /// Announces a symbol's name that adds nothing to the symbol table.
    pub(crate) fn emit_mention(&mut self, name: &[u8], span: Span) {
        self.out.mention(&self.state.context, name, span);
    }

    /// Takes a symbol's name, and announces it as no more than a mention.
    pub(crate) fn mention(&mut self) -> Result<()> {
        let start = self.span();
        let name = self.symbol_name()?;
        self.emit_mention(&name, self.span_from(start));
        Ok(())
    }

    /// Announces a name whose value is asked for, and gives whether it is defined.
    pub(crate) fn emit_inquiry(&mut self, name: &[u8], span: Span) -> bool {
        let context = &self.state.context;
        let symbol =
            context.find(name).filter(|&it| context.definition(it) != Definition::Undefined);
        match symbol {
            Some(symbol) => self.out.resolved_reference(context, symbol, span),
            None => self.emit_mention(name, span),
        }
        symbol.is_some()
    }

    /// Takes the rest of a directive whose values change nothing, and announces the names in it.
    pub fn skip_values(&mut self) -> Result<()> {
        let mut has_sigil = false;
        while !self.at_end() {
            match self.token() {
                Token::UnterminatedString => return Err(self.expected("a string")),
                Token::Identifier if !has_sigil => _ = self.emit_inquiry(self.text(), self.span()),
                _ => {}
            }
            has_sigil = matches!(self.token(), Token::Percent | Token::At);
            self.advance();
        }
        Ok(())
    }

    /// The same, where other words may stand among the values: only a constant's name is announced.
    pub fn skip_constants(&mut self) {
        while !self.at_end() {
            if self.at_constant() {
                self.emit_inquiry(self.text(), self.span());
            }
            self.advance();
        }
    }

    /// Whether the current token is a name that has been assigned a value.
    pub fn at_constant(&self) -> bool {
        let context = self.context();
        self.token() == Token::Identifier
            && context.find(self.text()).is_some_and(|it| context.has_value(it))
    }

    /// Announces something about a symbol.
    pub fn emit_attribute(&mut self, symbol: Symbol, attribute: Attribute, span: Span) {
        self.out.attribute(&self.state.context, symbol, attribute, span);
    }

    /// Announces a symbol's size, as `.size` does.
    pub fn emit_size(&mut self, symbol: Symbol, size: &Expr, span: Span) {
        self.out.symbol_size(&self.state.context, symbol, size, span);
    }

    /// Gives an attribute to whichever label comes next, as `.thumb_func` does.
    pub fn mark_next_label(&mut self, attribute: Attribute) {
        self.state.next_label_attribute = Some(attribute);
    }

    /// Changes the syntax or instruction set, and announces it.
    pub fn set_mode(&mut self, mode: Mode) {
        self.state.context.set_mode(mode);
        self.out.mode(&self.state.context, mode, self.statement_span());
    }

    /// Notes that the assembler puts an unknown number of bytes here, such as a literal pool.
    pub fn skip_unknown_bytes(&mut self) {
        self.state.layout.advance(&mut self.state.context, None);
    }
}

#[inline]
fn leb128_size(value: i64, signed: bool) -> u64 {
    let bits = match signed {
        true => 65 - (value ^ (value >> 63)).leading_zeros(),
        false => 64 - (value | 1).leading_zeros(),
    };
    bits.div_ceil(7).into()
}
