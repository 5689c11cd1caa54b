//! Where a convention puts the parameters and the result of a signature.

use asmlens_inline::block::{Signature, Type, TypeKind};
use asmlens_targets::Os;
use asmlens_targets::convention::{CallingConvention, Cleanup};
use asmlens_targets::effects::{Machine, TargetMachine};

/// What a general register holds on entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Slot {
    /// No argument.
    Empty,
    /// The parameter with this index, which fills only so many bytes.
    Narrow(usize, u64),
    /// An argument, or perhaps one.
    Full,
}

#[derive(Debug)]
pub(crate) struct Arguments {
    pub registers: [Slot; 32],
    /// How many bytes above the frame address are the callee's, if that is known.
    pub stack_size: Option<u64>,
    /// How many bytes the callee pops, if that is known.
    pub popped: Option<i32>,
    /// The general registers that the result fills.
    pub results: &'static [u8],
    pub result_size: u64,
    /// Whether the result goes in a floating-point register that no parameter comes in.
    pub has_fresh_float_result: bool,
}

/// The size of a type that is passed as an integer.
fn integer_size(ty: &Type, word: u64) -> Option<u64> {
    match ty.kind {
        TypeKind::Integer => ty.size.filter(|&it| it <= 2 * word),
        TypeKind::Pointer | TypeKind::Function => Some(word),
        _ => None,
    }
}

impl Arguments {
    /// Follows scalars exactly. From the first other parameter on, anything may be an argument.
    pub(crate) fn new(
        machine: &TargetMachine,
        convention: &CallingConvention,
        signature: &Signature,
    ) -> Self {
        let (passing, word) = (&convention.passing, u64::from(machine.stack_pointer().bits / 8));
        let is_float = |ty: &Type| ty.kind == TypeKind::Float && ty.size.is_some_and(|it| it <= 8);
        let result = signature.result.as_ref();
        let is_plain_result = result.is_none_or(|it| {
            is_float(it)
                || integer_size(it, word)
                    .is_some_and(|it| it <= word * passing.integer_results.len() as u64)
        });
        let (mut registers, mut stack) =
            ([Slot::Empty; 32], u64::from(passing.shadow_space + passing.linkage_area));
        let (mut integers, mut floats, mut is_exact) =
            (0, 0, is_plain_result && !convention.is_private);
        for (index, ty) in signature.parameters.iter().enumerate() {
            let left = passing.integer_arguments.len().saturating_sub(integers);
            match integer_size(ty, word) {
                _ if !is_exact => break,
                Some(size) if size <= word && left > 0 => {
                    let is_narrow = size <= 4 && word == 8 && !passing.extends_integers;
                    registers[usize::from(passing.integer_arguments[integers])] =
                        if is_narrow { Slot::Narrow(index, size) } else { Slot::Full };
                    integers += 1;
                    floats += usize::from(passing.is_positional);
                }
                // A pair of words may need padding, except on i686.
                Some(size) if left == 0 && (size <= word || word == 4 && !passing.aligns_pairs) => {
                    stack += size.next_multiple_of(word);
                }
                None if is_float(ty)
                    && floats < passing.float_arguments.min(8).into()
                    && !signature.is_variadic =>
                {
                    floats += 1;
                    integers += usize::from(passing.is_positional);
                }
                None if is_float(ty) && passing.integer_arguments.is_empty() => {
                    stack += ty.size.unwrap_or(0)
                }
                _ => is_exact = false,
            }
        }
        is_exact &= !signature.is_variadic;
        let open = passing.integer_arguments.iter().skip(integers).chain(passing.hidden_arguments);
        open.filter(|_| !is_exact).for_each(|&it| registers[usize::from(it)] = Slot::Full);
        let is_struct = result.is_some_and(|it| it.kind == TypeKind::Aggregate)
            && machine.target().os() == Os::Linux;
        let popped = match passing.cleanup {
            Cleanup::Arguments => is_exact.then_some(stack as i32),
            Cleanup::ResultAddress if is_struct => Some(word as i32),
            Cleanup::ResultAddress => is_plain_result.then_some(0),
            Cleanup::Nothing => Some(0),
        };
        let words = result
            .and_then(|it| integer_size(it, word))
            .filter(|_| is_plain_result)
            .map_or(0, |it| it.div_ceil(word));
        let has_float_parameter =
            signature.parameters.iter().any(|it| integer_size(it, word).is_none());
        Self {
            registers,
            // Where the linkage area is followed by homes for all arguments, their size is not known.
            stack_size: (is_exact && !(passing.is_positional && passing.linkage_area > 0))
                .then_some(stack),
            popped,
            result_size: result.and_then(|it| it.size).unwrap_or(0),
            results: &passing.integer_results[..words as usize],
            has_fresh_float_result: result.is_some_and(is_float)
                && passing.float_result.is_some()
                && !has_float_parameter
                && is_exact,
        }
    }
}
