//! The directives that describe a frame to the exception-handling ABI.
//!
//! An entry that names no personality routine refers to one of the ABI's own: the first if its
//! unwinding takes at most three bytes to describe, else the second. So the bytes are counted.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Cause, Diagnostic, Flavor, ObjectFormat, Section, SectionFlags};

use super::ArmParser;
use super::operand::Reader;
use super::shape::is_numbered;
use crate::arm::register::{NamedRegister, RegisterKind, STACK};
use crate::arm_family::register_number;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Personality {
    #[default]
    ByLength,
    /// `__aeabi_unwind_cpp_pr0` and its like.
    Standard(u8),
    /// One of the user's own; or none, as the function cannot be unwound.
    Other,
}

/// What has been said of one function.
#[derive(Debug, Default)]
pub(super) struct Unwind {
    personality: Personality,
    /// The bytes of unwinding instructions so far.
    length: u64,
    /// How far the stack pointer has moved.
    frame_size: i64,
    /// The part of that for which there is no instruction yet.
    pending: i64,
    /// Where the frame pointer points, measured as `frame_size` is.
    frame_pointer: i64,
    uses_frame_pointer: bool,
    /// Whether the last instruction came from `.movsp ip`.
    stack_in_ip: bool,
    /// The function's section, once `.handlerdata` has left it.
    code: Option<Section>,
}

impl ArmParser {
    pub(super) fn unwind_directive(
        &mut self,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Option<Result<()>> {
        type Handler = fn(&mut Unwind, Reader<'_>, &mut Cursor<'_>) -> Result<()>;
        let handler: Handler = match name {
            ".fnstart" => |_, _, _| Ok(()),
            ".fnend" => |unwind, _, cursor| unwind.end(cursor),
            ".cantunwind" => |unwind, _, _| {
                unwind.personality = Personality::Other;
                Ok(())
            },
            ".personality" => |unwind, _, cursor| unwind.personality(cursor),
            ".personalityindex" => |unwind, _, cursor| unwind.personality_index(cursor),
            ".handlerdata" => |unwind, _, cursor| unwind.handler_data(cursor),
            ".save" => |unwind, reader, cursor| unwind.save(reader, false, cursor),
            ".vsave" => |unwind, reader, cursor| unwind.save(reader, true, cursor),
            ".pad" => |unwind, _, cursor| unwind.pad(cursor),
            ".setfp" => Unwind::set_frame_pointer,
            ".movsp" => Unwind::move_stack_pointer,
            ".unwind_raw" => |unwind, _, cursor| unwind.raw(cursor),
            ".pacspval" => |unwind, _, _| {
                unwind.add(1);
                Ok(())
            },
            _ => return None,
        };
        let span = cursor.statement_span();
        if cursor.context().format() != ObjectFormat::Elf {
            let message = format!("`{name}` is a directive for ELF, which the target does not use");
            return Some(Err(Diagnostic::error(Cause::UnknownDirective, span, message)
                .with_help("name the file's own target, as in `--target armv7-linux-gnueabihf`")));
        }
        if name == ".fnstart" && self.unwind.replace(Unwind::default()).is_some() {
            return Some(Err(cursor.error(span, "the last `.fnstart` has had no `.fnend`")));
        }
        let Some(unwind) = &mut self.unwind else {
            return Some(Err(cursor.error(span, format!("`{name}` needs a `.fnstart` before it"))));
        };
        let result = handler(unwind, Reader { aliases: &self.aliases }, cursor);
        self.unwind.take_if(|_| name == ".fnend");
        Some(result)
    }
}

impl Unwind {
    /// Counts an instruction, after one for any padding before it.
    fn add(&mut self, length: u64) {
        let padding = match std::mem::take(&mut self.pending) {
            0 => 0,
            // One byte, and then a LEB128 number of words.
            bytes @ 0x201.. => 1 + u64::from(((bytes - 0x201) >> 2 | 1).ilog2() / 7 + 1),
            bytes => bytes.unsigned_abs().div_ceil(0x100),
        };
        self.length = self.length.saturating_add(padding + length);
        self.stack_in_ip = false;
    }

    fn grow(&mut self, bytes: i64) {
        self.frame_size = self.frame_size.wrapping_add(bytes);
    }

    /// `.handlerdata`, after which data goes to the exception table for the function's section.
    fn handler_data(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let current = cursor.context().section(cursor.context().current_section());
        let code = self.code.get_or_insert_with(|| current.clone());
        let suffix = if code.name() == ".text" { &[] } else { code.name().as_bytes() };
        let mut table = Section::new([b".ARM.extab", suffix].concat(), SectionFlags::ALLOCATED);
        table.group = code.group;
        cursor.switch_section(table)
    }

    /// `.fnend`
    fn end(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        if let Some(code) = self.code.take() {
            cursor.switch_section(code)?;
        }
        if self.uses_frame_pointer {
            let above = self.frame_pointer.wrapping_sub(self.frame_size);
            self.pending = self.pending.wrapping_add(above);
        }
        self.add(self.uses_frame_pointer.into());
        let index = match self.personality {
            Personality::ByLength => u8::from(self.length > 3),
            Personality::Standard(index @ 0..3) => index,
            _ => return Ok(()),
        };
        let span = cursor.statement_span();
        let routine = cursor.intern(format!("__aeabi_unwind_cpp_pr{index}").as_bytes(), span);
        cursor.emit_reference(routine, span);
        Ok(())
    }

    /// `.personality symbol`
    fn personality(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (routine, span) = cursor.symbol()?;
        cursor.emit_reference(routine, span);
        self.personality = Personality::Other;
        Ok(())
    }

    /// `.personalityindex number`
    fn personality_index(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        cursor.eat(Token::Hash);
        self.personality = Personality::Standard(cursor.constant_as("a personality's index")?);
        Ok(())
    }

    /// `.save {registers}` or `.vsave {registers}`
    fn save(&mut self, reader: Reader<'_>, by_vpush: bool, cursor: &mut Cursor<'_>) -> Result<()> {
        if is_numbered(cursor.text(), "f") {
            return self.save_fpa(cursor);
        }
        cursor.expect(Token::LeftBrace)?;
        if let Some(prefix) = ["wr", "wcgr"].into_iter().find(|it| is_numbered(cursor.text(), it)) {
            return self.save_xscale(prefix, cursor);
        }
        let (mut core, mut doubles) = (0, 0);
        loop {
            if cursor.eat_word("ra_auth_code") {
                self.save_core(std::mem::take(&mut core));
                self.add(1);
                self.grow(4);
            } else {
                let first = reader.required_register(cursor)?;
                let is_range = cursor.eat(Token::Minus);
                let last = if is_range { reader.required_register(cursor)? } else { first };
                for number in first.number..=last.number {
                    match first.kind {
                        RegisterKind::R => core |= 1 << number,
                        RegisterKind::S => doubles |= 1 << (number / 2),
                        RegisterKind::D => doubles |= 1 << number,
                        RegisterKind::Q => doubles |= 3 << (number % 16 * 2),
                    }
                }
                // Since 2.40, GNU as starts a new instruction after each range.
                if is_range && cursor.context().flavor() == Flavor::Gnu {
                    self.save_core(std::mem::take(&mut core));
                }
            }
            if !cursor.eat(Token::Comma) {
                break;
            }
        }
        self.save_core(core);
        self.save_doubles(doubles, by_vpush);
        cursor.expect(Token::RightBrace)
    }

    /// `.save f4, count`
    fn save_fpa(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let first = numbered("f", cursor)?;
        cursor.expect(Token::Comma)?;
        let count: u8 = cursor.constant_as("the number of registers")?;
        self.add(if first == 4 { 1 } else { 2 });
        self.grow(i64::from(count) * 12);
        Ok(())
    }

    /// The rest of `.save {wr10-wr12}` or `.save {wcgr0}`.
    fn save_xscale(&mut self, prefix: &str, cursor: &mut Cursor<'_>) -> Result<()> {
        loop {
            let first = numbered(prefix, cursor)?;
            let last = if cursor.eat(Token::Minus) { numbered(prefix, cursor)? } else { first };
            self.add(if first == 10 { 1 } else { 2 });
            self.grow(
                i64::from(last.saturating_sub(first) + 1) * if prefix == "wr" { 8 } else { 4 },
            );
            if !cursor.eat(Token::Comma) {
                return cursor.expect(Token::RightBrace);
            }
        }
    }

    fn save_core(&mut self, mut mask: u32) {
        // `mov ip, sp; push {ip}` is described as a push of `sp`.
        if self.stack_in_ip && mask & 0x3000 == 0x1000 {
            (self.length, self.pending, mask) = (self.length - 1, 0, mask ^ 0x3000);
        }
        if mask != 0 {
            self.add(core_length(mask));
            self.grow(i64::from(mask.count_ones()) * 4);
        }
    }

    fn save_doubles(&mut self, mask: u32, by_vpush: bool) {
        if mask == 0 {
            return;
        }
        self.grow(i64::from(mask.count_ones()) * 8);
        if by_vpush {
            self.add(2 * (u64::from(mask >> 16 != 0) + u64::from(mask & 0xffff != 0)));
        } else {
            // The old `fstmx`, which stores a word more.
            self.add(if mask.trailing_zeros() == 8 { 1 } else { 2 });
            self.grow(4);
        }
    }

    /// `.pad #bytes`
    fn pad(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let bytes = constant(cursor)?;
        self.grow(bytes);
        self.pending = self.pending.wrapping_add(bytes);
        Ok(())
    }

    /// `.setfp register, from [, #offset]`
    fn set_frame_pointer(&mut self, reader: Reader<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        reader.required_register(cursor)?;
        cursor.expect(Token::Comma)?;
        let from_stack = reader.required_register(cursor)? == NamedRegister::core(STACK);
        let base = if from_stack { self.frame_size } else { self.frame_pointer };
        self.frame_pointer = base.wrapping_sub(optional_offset(cursor)?);
        self.uses_frame_pointer = true;
        Ok(())
    }

    /// `.movsp register [, #offset]`
    fn move_stack_pointer(&mut self, reader: Reader<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let register = reader.required_register(cursor)?;
        self.frame_pointer = self.frame_size.wrapping_sub(optional_offset(cursor)?);
        self.add(1);
        self.stack_in_ip = register == NamedRegister::core(12);
        Ok(())
    }

    /// `.unwind_raw bytes_moved, byte, ...`
    fn raw(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let bytes = constant(cursor)?;
        self.grow(bytes);
        while cursor.eat(Token::Comma) {
            constant(cursor)?;
            self.add(1);
        }
        Ok(())
    }
}

/// The bytes that it takes to pop these core registers.
fn core_length(mask: u32) -> u64 {
    // One byte serves for a run from `r4` up, with or without `lr`.
    let run = (mask >> 4).trailing_ones().min(8);
    let upper = match mask & 0xfff0 {
        0 => 0,
        upper if run > 0 && upper & !(1 << 14) == ((1 << run) - 1) << 4 => 1,
        _ => 2,
    };
    upper + if mask & 0xf == 0 { 0 } else { 2 }
}

/// Takes a register whose name is `prefix` and a number, and gives the number.
fn numbered(prefix: &str, cursor: &mut Cursor<'_>) -> Result<u8> {
    let name = Some(cursor.text()).filter(|name| is_numbered(name, prefix));
    let number = name.and_then(|name| register_number(&name[prefix.len()..]));
    number.ok_or_else(|| cursor.expected("a register")).inspect(|_| cursor.advance())
}

fn optional_offset(cursor: &mut Cursor<'_>) -> Result<i64> {
    if cursor.eat(Token::Comma) { constant(cursor) } else { Ok(0) }
}

fn constant(cursor: &mut Cursor<'_>) -> Result<i64> {
    _ = cursor.eat(Token::Hash) || cursor.eat(Token::Dollar);
    cursor.constant()
}
