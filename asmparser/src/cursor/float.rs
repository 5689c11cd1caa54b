//! Floating-point literals.

use super::Cursor;
use crate::{Result, Token};

/// How a floating-point directive stores its values.
#[derive(Clone, Copy)]
pub(crate) enum FloatFormat {
    Half,
    Brain,
    Single,
    Double,
    /// The x87's 80 bits. Only a double's precision is kept.
    Extended,
}

impl FloatFormat {
    /// The value's bytes, least significant first.
    pub(crate) fn encode(self, value: f64) -> Vec<u8> {
        match self {
            Self::Half => narrow(value, 5, 10).to_le_bytes().to_vec(),
            Self::Brain => narrow(value, 8, 7).to_le_bytes().to_vec(),
            Self::Single => (value as f32).to_le_bytes().to_vec(),
            Self::Double => value.to_le_bytes().to_vec(),
            Self::Extended => {
                let (bits, sign) = (value.to_bits(), u128::from(value.is_sign_negative()) << 79);
                let (exponent, fraction) = ((bits >> 52) & 0x7ff, bits << 12 >> 1);
                let (exponent, significand) = match (exponent, fraction.leading_zeros()) {
                    (0, 64) => (0, 0),
                    (0, zeros) => (16_383 - 1022 - u64::from(zeros), fraction << zeros),
                    (0x7ff, _) => (0x7fff, 1 << 63 | fraction),
                    _ => (exponent + 16_383 - 1023, 1 << 63 | fraction),
                };
                (sign | u128::from(exponent) << 64 | u128::from(significand)).to_le_bytes()[..10]
                    .to_vec()
            }
        }
    }
}

/// Rounds to a 16-bit format.
fn narrow(value: f64, exponent_bits: i32, fraction_bits: i32) -> u16 {
    let sign = u16::from(value.is_sign_negative()) << 15;
    let infinity = ((1_u32 << exponent_bits) - 1) << fraction_bits;
    if value.is_nan() {
        return sign | 0x7fff;
    }
    let least = 2 - (1 << (exponent_bits - 1));
    let exponent = (((value.to_bits() >> 52) & 0x7ff) as i32 - 1023).clamp(least, 1 - least + 1);
    let significand = (value.abs() * 2_f64.powi(fraction_bits - exponent)).round_ties_even() as u32;
    // The significand's leading bit carries into the exponent field.
    let bits = (((exponent - least) as u32) << fraction_bits).saturating_add(significand);
    sign | bits.min(infinity) as u16
}

/// The length of the literal that `text` starts with.
fn length(text: &[u8]) -> usize {
    let continues = |(index, byte): &(usize, &u8)| match byte {
        b'+' | b'-' => {
            let after_prefix = *index == 2 && text[0] == b'0' && text[1].is_ascii_alphabetic();
            after_prefix || *index > 0 && b"eEpP".contains(&text[index - 1])
        }
        _ => byte.is_ascii_alphanumeric() || **byte == b'.',
    };
    text.iter().enumerate().take_while(continues).count()
}

fn parse(text: &str) -> Option<f64> {
    match text.to_ascii_lowercase().as_bytes() {
        b"qnan" | b"snan" => Some(f64::NAN),
        [b'0', b'x', ..] => hexadecimal(&text[2..]),
        // GNU as allows a letter that names the format, as in `0f1.5`.
        [b'0', b'a'..=b'z', _, ..] => text[2..].parse().ok(),
        _ => text.parse().ok(),
    }
}

/// `1.8p3`, after `0x`.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let scale = i32::try_from(fraction.len()).ok()?.checked_mul(4)?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(scale)?;
    // In two steps, so that neither factor overflows where the product does not.
    Some(significand as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2))
}

impl Cursor<'_> {
    /// Whether a number with a point or an exponent comes next, perhaps after a sign.
    pub fn at_float(&self) -> bool {
        let text = match self.rest() {
            [b'+' | b'-', rest @ ..] => rest,
            text => text,
        };
        if let [b'0', b'x' | b'X', rest @ ..] = text {
            return matches!(
                rest.iter().find(|it| !it.is_ascii_hexdigit()),
                Some(b'.' | b'p' | b'P')
            );
        }
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match &text[digits..] {
            [b'.', b'0'..=b'9', ..] => true,
            [b'.', ..] | [b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..] => digits > 0,
            _ => false,
        }
    }

    /// Takes a floating-point number, and gives its bytes, least significant first.
    ///
    /// GNU as also takes the bytes themselves, from the most significant on: `0f:3f80`.
    pub(crate) fn float_bytes(&mut self, format: FloatFormat) -> Result<Vec<u8>> {
        let (prefix, rest) = match self.rest() {
            [b'0', b'a'..=b'z' | b'A'..=b'Z', b':', rest @ ..] if self.is_gnu() => (3, rest),
            [b':', rest @ ..] if self.is_gnu() => (1, rest),
            _ => return Ok(format.encode(self.float()?)),
        };
        let text =
            &rest[..rest.iter().take_while(|it| it.is_ascii_hexdigit() || **it == b'_').count()];
        let mut digits = text.iter().filter_map(|&it| char::from(it).to_digit(16));
        let mut bytes = format.encode(0.0);
        for byte in bytes.iter_mut().rev() {
            *byte = (digits.next().unwrap_or(0) << 4 | digits.next().unwrap_or(0)) as u8;
        }
        let start = self.span();
        self.advance_bytes(prefix + text.len());
        match digits.next() {
            Some(_) => Err(self.error(
                self.span_from(start),
                format!("this is longer than {} bytes", bytes.len()),
            )),
            None => Ok(bytes),
        }
    }

    /// Takes a floating-point number, with any sign.
    pub fn float(&mut self) -> Result<f64> {
        let is_negative = self.eat(Token::Minus);
        self.eat(Token::Plus);
        let text = &self.rest()[..length(self.rest())];
        let value = str::from_utf8(text).ok().and_then(parse);
        let value = value.ok_or_else(|| self.expected("a floating-point number"))?;
        self.advance_bytes(text.len());
        Ok(if is_negative { -value } else { value })
    }
}
