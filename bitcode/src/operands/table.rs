//! The layout of every record that LLVM 22 writes, in the letters of [`pattern`](super::pattern).
//!
//! Each function scans the irregular start of a record, if it has one, and returns the pattern of
//! the rest. `None` means that the record is unknown.

use super::{Call, Context, Scanner};
use crate::codes::{self, block};
use crate::module::{Attribute, Type, Types, range_length, take_attribute};

/// The newest version of the summary whose records are listed here.
pub(crate) const SUMMARY_VERSION: u64 = 12;
/// In an operand bundle, says that metadata follows in place of a value.
const BUNDLE_METADATA: u64 = 0x8000_0000;

pub(super) fn layout(
    context: Context<'_>,
    code: u32,
    scanner: &mut Scanner<'_>,
) -> Option<&'static str> {
    let length = scanner.rest().len();
    Some(match (context.block, code) {
        (block::FUNCTION, _) => function(code, context.types, scanner)?,
        (block::METADATA, _) => metadata(code, scanner)?,
        (block::CONSTANTS, _) => constant(code, scanner)?,
        (block::MODULE, _) => module(code)?,
        (block::TYPES, _) => types(code, scanner)?,
        (block::THIN_SUMMARY | block::FULL_SUMMARY, _) => {
            summary(code, context.summary_version, scanner)?
        }
        (block::ATTRIBUTE_GROUPS, codes::attribute::GROUP) => attribute_group(scanner)?,
        // Groups carry their own numbers, so nothing can move them.
        (block::ATTRIBUTE_LISTS, codes::attribute::LIST) => "*.",
        (block::ATTACHMENTS, codes::metadata::ATTACHMENT) if length % 2 == 1 => "i*.m",
        (block::ATTACHMENTS, codes::metadata::ATTACHMENT) => "*.m",
        (block::VALUE_NAMES, codes::value_name::VALUE | codes::value_name::FUNCTION_OFFSET) => {
            "v*."
        }
        (block::VALUE_NAMES, codes::value_name::BASIC_BLOCK) => "b*.",
        (block::USE_LISTS, codes::use_list::VALUE | codes::use_list::BASIC_BLOCK) => {
            scanner.skip(length.checked_sub(1)?);
            if code == codes::use_list::VALUE { "v" } else { "b" }
        }
        _ => return None,
    })
}

fn module(code: u32) -> Option<&'static str> {
    use codes::module::*;
    Some(match code {
        VARIABLE => "nt.V........CA.n..",
        FUNCTION => "nt...A.....V.CVV..n",
        ALIAS => "nt.v......n",
        IFUNC => "nt.v...n",
        COMDAT => "n.",
        VERSION | TRIPLE | DATA_LAYOUT | ASM | ASM_PROPERTY | SECTION_NAME | DEPENDENT_LIBRARY
        | GC_NAME | VALUE_NAMES_OFFSET | SOURCE_FILENAME | HASH => "*.",
        _ => return None,
    })
}

fn types(code: u32, scanner: &mut Scanner<'_>) -> Option<&'static str> {
    use codes::types::*;
    Some(match code {
        VOID | FLOAT | DOUBLE | LABEL | HALF | X86_FP80 | FP128 | PPC_FP128 | METADATA
        | X86_MMX | TOKEN | BFLOAT | X86_AMX => "",
        COUNT | OPAQUE | INTEGER | POINTER => ".",
        NAME => "*.",
        TYPED_POINTER => "t.",
        ARRAY | VECTOR => ".t.",
        STRUCT | NAMED_STRUCT | FUNCTION => ".*t",
        TARGET => {
            let count = scanner.number()?;
            scanner.repeat("t", count);
            "*."
        }
        _ => return None,
    })
}

fn attribute_group(scanner: &mut Scanner<'_>) -> Option<&'static str> {
    scanner.scan("..");
    while let mut rest @ [_, ..] = scanner.rest() {
        match take_attribute(&mut rest)? {
            Attribute::Type(..) => scanner.scan("..t"),
            _ => scanner.skip(scanner.rest().len() - rest.len()),
        }
    }
    Some("")
}

fn constant(code: u32, scanner: &mut Scanner<'_>) -> Option<&'static str> {
    use codes::constant::*;
    Some(match code {
        SET_TYPE => "t",
        NULL | UNDEF | POISON => "",
        INTEGER | WIDE_INTEGER | FLOAT | STRING | C_STRING | DATA => "*.",
        INLINE_ASM_5 | INLINE_ASM_13 => "*.",
        INLINE_ASM => "t*.",
        AGGREGATE | SELECT | SHUFFLE | POINTER_AUTH | POINTER_AUTH_2 => "*v",
        UNARY => ".v.",
        BINARY => ".vv.",
        CAST => ".tv",
        COMPARE => "tvv.",
        EXTRACT_ELEMENT => "tvtv",
        INSERT_ELEMENT => "vvtv",
        SHUFFLE_TYPED => "tvvv",
        // The block is another function's, so it is outside the numbering of this one.
        BLOCK_ADDRESS => "tv.",
        DSO_LOCAL_EQUIVALENT | NO_CFI => "tv",
        GEP_OLD | GEP_INBOUNDS => "t*tv",
        GEP | GEP_INRANGE_INDEX => "t.*tv",
        GEP_INRANGE => {
            scanner.scan("t.");
            let bits = scanner.number()?;
            scanner.skip(range_length(bits, scanner.rest())?);
            "*tv"
        }
        _ => return None,
    })
}

fn function(code: u32, types: &Types, scanner: &mut Scanner<'_>) -> Option<&'static str> {
    use codes::function::*;
    Some(match code {
        LOCATION => "..MM...",
        LOCATION_AGAIN | UNREACHABLE => "",
        DEBUG_VALUE | DEBUG_DECLARE | DEBUG_DECLARE_VALUE => "mmmm",
        DEBUG_VALUE_SIMPLE => "mmmr",
        DEBUG_ASSIGN => "mmmmmmm",
        DEBUG_LABEL => "mm",
        DECLARE_BLOCKS => ".",
        BLOCK_ADDRESS_USERS => "*v",
        CALL | INVOKE | CALL_BRANCH => call(code, types, scanner)?,
        OPERAND_BUNDLE => {
            scanner.skip(1);
            while let [next, ..] = scanner.rest() {
                scanner.scan(if *next == BUNDLE_METADATA { ".x" } else { "R" });
            }
            ""
        }
        UNARY => "R..",
        BINARY | COMPARE => "Rr..",
        CAST | LOAD => "Rt..",
        GEP => ".t*R",
        SELECT => "RrR.",
        FREEZE | RETURN | RESUME => "R",
        EXTRACT_VALUE => "R*.",
        INSERT_VALUE => "RR*.",
        EXTRACT_ELEMENT => "RR",
        INSERT_ELEMENT | SHUFFLE => "RrR",
        PHI => {
            scanner.scan("t");
            scanner.repeat("sb", scanner.rest().len() as u64 / 2);
            "."
        }
        ALLOCA => "ttv..",
        LOAD_ATOMIC => "Rt....",
        STORE => "RR..",
        STORE_ATOMIC => "RR....",
        COMPARE_EXCHANGE => "RRr......",
        ATOMIC_RMW => "RR.....",
        ATOMIC_RMW_OLD => "Rr.....",
        FENCE => "..",
        VA_ARG => "trt",
        BRANCH => "bbr",
        SWITCH => "trb*vb",
        INDIRECT_BRANCH => "tr*b",
        LANDING_PAD => "t..*.R",
        CLEANUP_RETURN | CATCH_RETURN => "rb",
        CATCH_PAD | CLEANUP_PAD => "r.*R",
        CATCH_SWITCH => "r.*b",
        _ => return None,
    })
}

fn call(code: u32, types: &Types, scanner: &mut Scanner<'_>) -> Option<&'static str> {
    let call = Call::parse(code, scanner.rest())?;
    let (_, parameters, _) = types.signature(call.signature).ok()?;
    scanner.scan("A.");
    match code {
        codes::function::INVOKE => scanner.scan("bb"),
        codes::function::CALL_BRANCH => {
            scanner.scan("b");
            let labels = scanner.number()?;
            scanner.repeat("b", labels);
        }
        _ => scanner.skip(call.callee - 3),
    }
    scanner.scan("tR");
    for &parameter in parameters.iter().take(scanner.rest().len()) {
        scanner.scan(match types.get(parameter).ok()? {
            Type::Label => "b",
            Type::Metadata => "x",
            _ => "r",
        });
    }
    Some("*R")
}

fn metadata(code: u32, scanner: &mut Scanner<'_>) -> Option<&'static str> {
    use codes::metadata::*;
    let length = scanner.rest().len();
    // Bit 0 says `distinct`; the bits above it are the record's version.
    let version = scanner.rest().first().map_or(0, |flags| flags >> 1);
    // Since LLVM 21, sizes and offsets are metadata and no longer numbers.
    let sized = |bit: u64, new, old| if version & bit != 0 { new } else { old };
    Some(match code {
        STRING | NAME | KIND | INDEX | INDEX_OFFSET | EXPRESSION => "*.",
        VALUE => "tv",
        NODE | DISTINCT_NODE => "*M",
        NAMED_NODE | ARGUMENT_LIST => "*m",
        GLOBAL_ATTACHMENT => "v*.m",
        LOCATION => "...mM...",
        GENERIC_DEBUG => "...*M",
        SUBRANGE => *["...", ".M.", ".MMMM"].get(version as usize)?,
        GENERIC_SUBRANGE => ".MMMM",
        ENUMERATOR => "..M*.",
        BASIC_TYPE => sized(1, "..MM.....M.M", "..M......"),
        DERIVED_TYPE => sized(1, "..MM.MMM.M.M.M.", "..MM.MM....M.M."),
        COMPOSITE_TYPE => sized(2, "..MM.MMM.M.M.MMMMMMMMM.M.M", "..MM.MM....M.MMMMMMMMM.M.M"),
        SUBRANGE_TYPE => sized(1, ".MM.MM..MMMMM", ".MM.M...MMMMM"),
        STRING_TYPE if length <= 8 => "..MMM...",
        STRING_TYPE => sized(1, "..MMMMM..", "..MMMM..."),
        FIXED_POINT_TYPE => {
            scanner.scan(sized(1, "..MM.....", "..M......"));
            for _numerator_then_denominator in 0..2 {
                let words = scanner.number()? >> 32;
                scanner.skip(words as usize);
            }
            "M.M"
        }
        SUBROUTINE_TYPE => "..M.",
        FILE => ".MM.MM",
        COMPILE_UNIT => "..MM.M.M.MMMMM.M....MM..",
        SUBPROGRAM if version & 2 != 0 => ".MMMM.M.M...MMMM.MMM.",
        SUBPROGRAM if version & 1 != 0 => ".MMMM.M...M....MMMM.M",
        LEXICAL_BLOCK => ".MM..",
        LEXICAL_BLOCK_FILE | TEMPLATE_TYPE => ".MM.",
        NAMESPACE | GLOBAL_VARIABLE_EXPRESSION => ".MM",
        TEMPLATE_VALUE if length <= 5 => "..MMM",
        TEMPLATE_VALUE => "..MM.M",
        GLOBAL_VARIABLE if version == 2 => ".MMMM.M..MM.M",
        LOCAL_VARIABLE => ".MMM.M...M",
        LABEL => ".MMM...",
        OBJC_PROPERTY => ".MM.MM.M",
        IMPORTED_ENTITY => "..MM.MMM",
        MODULE => ".MMMMMM..",
        MACRO | MACRO_FILE => "...MM",
        COMMON_BLOCK => ".MMMM.",
        ASSIGN_ID => ".",
        _ => return None,
    })
}

fn summary(code: u32, version: u64, scanner: &mut Scanner<'_>) -> Option<&'static str> {
    use codes::summary::*;
    Some(match code {
        VERSION => ".",
        _ if version > SUMMARY_VERSION => return None,
        FUNCTION | FUNCTION_PROFILE | FUNCTION_FREQUENCY => {
            scanner.scan(if version >= 4 { "g..." } else { "g.." });
            let references = scanner.number()?;
            // How many of them only read, and how many only write.
            scanner.skip(usize::from(version >= 5) + usize::from(version >= 7));
            scanner.repeat("g", references);
            if code == FUNCTION { "*g" } else { "*g." }
        }
        VARIABLE if version >= 5 => "g..*g",
        VARIABLE => "g.*g",
        VTABLE => {
            scanner.scan("g..");
            let references = scanner.number()?;
            scanner.repeat("g", references);
            "*g."
        }
        ALIAS => "g.g",
        VALUE_GUID | CALL_SITE => "g*.",
        CFI_DEFINITIONS | CFI_DECLARATIONS => "*n",
        TYPE_ID_METADATA => "n*.g",
        PARAMETER_ACCESS => {
            while !scanner.rest().is_empty() {
                scanner.scan("...");
                let calls = scanner.number()?;
                scanner.repeat(".g..", calls);
            }
            ""
        }
        TYPE_TESTS..=CHECKED_LOAD_CONST_CALL | FLAGS | BLOCK_COUNT | ALLOCATION => "*.",
        STACK_IDS..=CONTEXT_TREE => "*.",
        _ => return None,
    })
}
