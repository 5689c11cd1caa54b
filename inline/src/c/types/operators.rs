//! What casts and operators make of values.

use super::value::Expr;
use super::{Evaluator, Integer, Ty};

impl Evaluator<'_> {
    pub(super) fn cast(&mut self, ty: Ty, value: Expr) -> Expr {
        let holds_address = match ty.plain() {
            Ty::Integer(integer) => integer.size >= self.model.pointer,
            other => matches!(other, Ty::Pointer(_) | Ty::Unknown),
        };
        let points_to = value.points_to.filter(|_| holds_address);
        Expr { points_to, ..Expr::constant(ty, value.number) }
    }

    /// `size_t`, or `ptrdiff_t`.
    pub(super) fn word(&self, is_signed: bool) -> Ty {
        Ty::integer(self.model.pointer, is_signed)
    }

    pub(super) fn truth(&self, value: Option<bool>) -> Expr {
        Expr::constant(if self.cursor.is_cxx { Ty::Bool } else { Ty::INT }, value.map(i128::from))
    }

    /// `-`, `+`, `~` and `!`
    pub(super) fn apply_unary(&self, operator: &[u8], value: &Expr) -> Option<Expr> {
        let number = match operator {
            b"!" => return Some(self.truth(value.number.map(|number| number == 0))),
            b"-" => value.number.map(i128::wrapping_neg),
            b"~" => value.number.map(|number| !number),
            b"+" => value.number,
            _ => return None,
        };
        Some(Expr::constant(common_type(&value.ty, &value.ty), number))
    }

    pub(super) fn apply(&mut self, operator: &[u8], left: Expr, right: Expr) -> Expr {
        let (left, right) = (left.loaded(), right.loaded());
        match (operator, &left.ty, &right.ty) {
            (b"&&" | b"||", ..) => {
                let decisive = operator == b"||";
                let sides = [left.number, right.number].map(|side| side.map(|number| number != 0));
                let both = sides[0].and(sides[1]);
                self.truth(if sides.contains(&Some(decisive)) { Some(decisive) } else { both })
            }
            (b"-", Ty::Pointer(_), Ty::Pointer(_)) => Expr::of(self.word(true)),
            (b"-", Ty::Pointer(_), Ty::Unknown) => Expr::default(),
            (b"+" | b"-", Ty::Pointer(_), _) => self.advance(left, operator, right.number),
            (b"+", _, Ty::Pointer(_)) => self.advance(right, operator, left.number),
            _ => self.arithmetic(operator, &left, &right),
        }
    }

    /// Pointer arithmetic.
    fn advance(&mut self, pointer: Expr, operator: &[u8], count: Option<i128>) -> Expr {
        let stride = match &pointer.ty {
            _ if count == Some(0) => Some(0),
            Ty::Pointer(to) if *to.plain() == Ty::Void => Some(1),
            Ty::Pointer(to) => self.size_of(to),
            _ => None,
        };
        let sign = if operator == b"-" { -1 } else { 1 };
        let bytes = count.zip(stride).and_then(|(n, size)| n.checked_mul(sign * i128::from(size)));
        Expr {
            number: pointer.number.zip(bytes).map(|(base, bytes)| base.wrapping_add(bytes)),
            points_to: pointer.points_to.map(|address| address.plus(bytes)),
            ..pointer
        }
    }

    fn arithmetic(&self, operator: &[u8], left: &Expr, right: &Expr) -> Expr {
        let is_shift = matches!(operator, b"<<" | b">>");
        let ty = common_type(&left.ty, if is_shift { &left.ty } else { &right.ty });
        let converted = |value: &Expr| Expr::constant(ty.clone(), value.number).number;
        let numbers = converted(left).zip(converted(right));
        let compare = |test: fn(&i128, &i128) -> bool| match ty {
            Ty::Vector(..) => Expr::of(ty.clone()),
            _ => self.truth(numbers.map(|(a, b)| test(&a, &b))),
        };
        let compute: fn(i128, i128) -> Option<i128> = match operator {
            b"==" => return compare(i128::eq),
            b"!=" => return compare(i128::ne),
            b"<" => return compare(i128::lt),
            b">" => return compare(i128::gt),
            b"<=" => return compare(i128::le),
            b">=" => return compare(i128::ge),
            b"+" => i128::checked_add,
            b"-" => i128::checked_sub,
            b"*" => |a, b| Some(a.wrapping_mul(b)),
            b"/" => i128::checked_div,
            b"%" => i128::checked_rem,
            b"&" => |a, b| Some(a & b),
            b"|" => |a, b| Some(a | b),
            b"^" => |a, b| Some(a ^ b),
            b"<<" => |a, b| a.checked_shl(b.try_into().ok()?),
            b">>" => |a, b| a.checked_shr(b.try_into().ok()?),
            _ => return Expr::default(),
        };
        // An address kept in an integer.
        let points_to = match (operator, right.number) {
            (b"+", Some(bytes)) => left.points_to.map(|address| address.plus(Some(bytes))),
            (b"-", Some(bytes)) => left.points_to.map(|address| address.plus(bytes.checked_neg())),
            _ => None,
        };
        let points_to = points_to.filter(|_| matches!(ty, Ty::Integer(_)));
        Expr { points_to, ..Expr::constant(ty, numbers.and_then(|(a, b)| compute(a, b))) }
    }

    /// `condition ? yes : no`
    pub(super) fn choose(&mut self, condition: Option<i128>, yes: Expr, no: Expr) -> Expr {
        let (yes, no) = (yes.loaded(), no.loaded());
        let ty = match (&yes.ty, &no.ty) {
            (a, b) if a == b && (self.cursor.is_cxx || !matches!(a, Ty::Bool | Ty::Integer(_))) => {
                a.clone()
            }
            (pointer @ Ty::Pointer(_), Ty::Integer(_))
            | (Ty::Integer(_), pointer @ Ty::Pointer(_)) => pointer.clone(),
            (Ty::Pointer(a), Ty::Pointer(b)) if a.plain() == b.plain() => {
                Ty::clone(a).const_if(b.is_const()).pointer()
            }
            (Ty::Pointer(_), Ty::Pointer(_)) => Ty::Unknown.pointer(),
            (a, b) => common_type(a, b),
        };
        match condition {
            Some(0) => self.cast(ty, no),
            Some(_) => self.cast(ty, yes),
            None => Expr::of(ty),
        }
    }
}

/// The usual arithmetic conversions.
fn common_type(left: &Ty, right: &Ty) -> Ty {
    let promoted = |ty: &Ty| match ty.plain() {
        Ty::Bool | Ty::Integer(Integer { size: ..4, .. }) => Ty::INT,
        other => other.clone(),
    };
    match (promoted(left), promoted(right)) {
        (Ty::Integer(a), Ty::Integer(b)) => {
            Ty::Integer(std::cmp::max_by_key(a, b, |integer| (integer.size, !integer.is_signed)))
        }
        (Ty::Float(a), Ty::Float(b)) => Ty::Float(a.max(b)),
        (vector @ Ty::Vector(..), _) | (_, vector @ Ty::Vector(..)) => vector,
        (float @ Ty::Float(_), Ty::Integer(_)) | (Ty::Integer(_), float @ Ty::Float(_)) => float,
        _ => Ty::Unknown,
    }
}
