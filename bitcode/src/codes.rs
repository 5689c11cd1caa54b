//! The numbers of blocks and records, which LLVM lists in `LLVMBitCodes.h`.

/// Block ids.
pub(crate) mod block {
    pub(crate) const MODULE: u32 = 8;
    pub(crate) const ATTRIBUTE_LISTS: u32 = 9;
    pub(crate) const ATTRIBUTE_GROUPS: u32 = 10;
    pub(crate) const CONSTANTS: u32 = 11;
    pub(crate) const FUNCTION: u32 = 12;
    pub(crate) const IDENTIFICATION: u32 = 13;
    pub(crate) const VALUE_NAMES: u32 = 14;
    pub(crate) const METADATA: u32 = 15;
    pub(crate) const ATTACHMENTS: u32 = 16;
    pub(crate) const TYPES: u32 = 17;
    pub(crate) const USE_LISTS: u32 = 18;
    pub(crate) const THIN_SUMMARY: u32 = 20;
    pub(crate) const BUNDLE_TAGS: u32 = 21;
    pub(crate) const METADATA_KINDS: u32 = 22;
    pub(crate) const STRING_TABLE: u32 = 23;
    pub(crate) const FULL_SUMMARY: u32 = 24;
    pub(crate) const SYMBOL_TABLE: u32 = 25;
    pub(crate) const SYNC_SCOPES: u32 = 26;
}

/// Records of the identification block.
pub(crate) mod identification {
    pub(crate) const PRODUCER: u32 = 1;
    pub(crate) const EPOCH: u32 = 2;
}

/// Records of the module block.
pub(crate) mod module {
    pub(crate) const VERSION: u32 = 1;
    pub(crate) const TRIPLE: u32 = 2;
    pub(crate) const DATA_LAYOUT: u32 = 3;
    pub(crate) const ASM: u32 = 4;
    pub(crate) const SECTION_NAME: u32 = 5;
    pub(crate) const DEPENDENT_LIBRARY: u32 = 6;
    pub(crate) const VARIABLE: u32 = 7;
    pub(crate) const FUNCTION: u32 = 8;
    pub(crate) const GC_NAME: u32 = 11;
    pub(crate) const COMDAT: u32 = 12;
    pub(crate) const VALUE_NAMES_OFFSET: u32 = 13;
    pub(crate) const ALIAS: u32 = 14;
    pub(crate) const SOURCE_FILENAME: u32 = 16;
    pub(crate) const HASH: u32 = 17;
    pub(crate) const IFUNC: u32 = 18;
    pub(crate) const ASM_PROPERTY: u32 = 19;
}

/// The record of the string table's block.
pub(crate) mod string_table {
    pub(crate) const BLOB: u32 = 1;
}

/// Records of the two attribute blocks.
pub(crate) mod attribute {
    pub(crate) const LIST: u32 = 2;
    pub(crate) const GROUP: u32 = 3;
}

/// Records of the type block.
pub(crate) mod types {
    pub(crate) const COUNT: u32 = 1;
    pub(crate) const VOID: u32 = 2;
    pub(crate) const FLOAT: u32 = 3;
    pub(crate) const DOUBLE: u32 = 4;
    pub(crate) const LABEL: u32 = 5;
    pub(crate) const OPAQUE: u32 = 6;
    pub(crate) const INTEGER: u32 = 7;
    pub(crate) const TYPED_POINTER: u32 = 8;
    pub(crate) const HALF: u32 = 10;
    pub(crate) const ARRAY: u32 = 11;
    pub(crate) const VECTOR: u32 = 12;
    pub(crate) const X86_FP80: u32 = 13;
    pub(crate) const FP128: u32 = 14;
    pub(crate) const PPC_FP128: u32 = 15;
    pub(crate) const METADATA: u32 = 16;
    pub(crate) const X86_MMX: u32 = 17;
    pub(crate) const STRUCT: u32 = 18;
    pub(crate) const NAME: u32 = 19;
    pub(crate) const NAMED_STRUCT: u32 = 20;
    pub(crate) const FUNCTION: u32 = 21;
    pub(crate) const TOKEN: u32 = 22;
    pub(crate) const BFLOAT: u32 = 23;
    pub(crate) const X86_AMX: u32 = 24;
    pub(crate) const POINTER: u32 = 25;
    pub(crate) const TARGET: u32 = 26;
}

/// Records of a constants block.
pub(crate) mod constant {
    pub(crate) const SET_TYPE: u32 = 1;
    pub(crate) const NULL: u32 = 2;
    pub(crate) const UNDEF: u32 = 3;
    pub(crate) const INTEGER: u32 = 4;
    pub(crate) const WIDE_INTEGER: u32 = 5;
    pub(crate) const FLOAT: u32 = 6;
    pub(crate) const AGGREGATE: u32 = 7;
    pub(crate) const STRING: u32 = 8;
    pub(crate) const C_STRING: u32 = 9;
    pub(crate) const BINARY: u32 = 10;
    pub(crate) const CAST: u32 = 11;
    pub(crate) const GEP_OLD: u32 = 12;
    pub(crate) const SELECT: u32 = 13;
    pub(crate) const EXTRACT_ELEMENT: u32 = 14;
    pub(crate) const INSERT_ELEMENT: u32 = 15;
    pub(crate) const SHUFFLE: u32 = 16;
    pub(crate) const COMPARE: u32 = 17;
    pub(crate) const SHUFFLE_TYPED: u32 = 19;
    pub(crate) const GEP_INBOUNDS: u32 = 20;
    pub(crate) const BLOCK_ADDRESS: u32 = 21;
    pub(crate) const DATA: u32 = 22;
    pub(crate) const INLINE_ASM_5: u32 = 23;
    pub(crate) const GEP_INRANGE_INDEX: u32 = 24;
    pub(crate) const UNARY: u32 = 25;
    pub(crate) const POISON: u32 = 26;
    pub(crate) const DSO_LOCAL_EQUIVALENT: u32 = 27;
    pub(crate) const INLINE_ASM_13: u32 = 28;
    pub(crate) const NO_CFI: u32 = 29;
    pub(crate) const INLINE_ASM: u32 = 30;
    pub(crate) const GEP_INRANGE: u32 = 31;
    pub(crate) const GEP: u32 = 32;
    pub(crate) const POINTER_AUTH: u32 = 33;
    pub(crate) const POINTER_AUTH_2: u32 = 34;
}

/// Records of a function block.
pub(crate) mod function {
    pub(crate) const DECLARE_BLOCKS: u32 = 1;
    pub(crate) const BINARY: u32 = 2;
    pub(crate) const CAST: u32 = 3;
    pub(crate) const EXTRACT_ELEMENT: u32 = 6;
    pub(crate) const INSERT_ELEMENT: u32 = 7;
    pub(crate) const SHUFFLE: u32 = 8;
    pub(crate) const RETURN: u32 = 10;
    pub(crate) const BRANCH: u32 = 11;
    pub(crate) const SWITCH: u32 = 12;
    pub(crate) const INVOKE: u32 = 13;
    pub(crate) const UNREACHABLE: u32 = 15;
    pub(crate) const PHI: u32 = 16;
    pub(crate) const ALLOCA: u32 = 19;
    pub(crate) const LOAD: u32 = 20;
    pub(crate) const VA_ARG: u32 = 23;
    pub(crate) const EXTRACT_VALUE: u32 = 26;
    pub(crate) const INSERT_VALUE: u32 = 27;
    pub(crate) const COMPARE: u32 = 28;
    pub(crate) const SELECT: u32 = 29;
    pub(crate) const INDIRECT_BRANCH: u32 = 31;
    pub(crate) const LOCATION_AGAIN: u32 = 33;
    pub(crate) const CALL: u32 = 34;
    pub(crate) const LOCATION: u32 = 35;
    pub(crate) const FENCE: u32 = 36;
    pub(crate) const ATOMIC_RMW_OLD: u32 = 38;
    pub(crate) const RESUME: u32 = 39;
    pub(crate) const LOAD_ATOMIC: u32 = 41;
    pub(crate) const GEP: u32 = 43;
    pub(crate) const STORE: u32 = 44;
    pub(crate) const STORE_ATOMIC: u32 = 45;
    pub(crate) const COMPARE_EXCHANGE: u32 = 46;
    pub(crate) const LANDING_PAD: u32 = 47;
    pub(crate) const CLEANUP_RETURN: u32 = 48;
    pub(crate) const CATCH_RETURN: u32 = 49;
    pub(crate) const CATCH_PAD: u32 = 50;
    pub(crate) const CLEANUP_PAD: u32 = 51;
    pub(crate) const CATCH_SWITCH: u32 = 52;
    pub(crate) const OPERAND_BUNDLE: u32 = 55;
    pub(crate) const UNARY: u32 = 56;
    pub(crate) const CALL_BRANCH: u32 = 57;
    pub(crate) const FREEZE: u32 = 58;
    pub(crate) const ATOMIC_RMW: u32 = 59;
    pub(crate) const BLOCK_ADDRESS_USERS: u32 = 60;
    pub(crate) const DEBUG_VALUE: u32 = 61;
    pub(crate) const DEBUG_DECLARE: u32 = 62;
    pub(crate) const DEBUG_ASSIGN: u32 = 63;
    pub(crate) const DEBUG_VALUE_SIMPLE: u32 = 64;
    pub(crate) const DEBUG_LABEL: u32 = 65;
    pub(crate) const DEBUG_DECLARE_VALUE: u32 = 66;
}

/// Records of the metadata, metadata-kind and attachment blocks.
pub(crate) mod metadata {
    pub(crate) const STRING: u32 = 1;
    pub(crate) const VALUE: u32 = 2;
    pub(crate) const NODE: u32 = 3;
    pub(crate) const NAME: u32 = 4;
    pub(crate) const DISTINCT_NODE: u32 = 5;
    pub(crate) const KIND: u32 = 6;
    pub(crate) const LOCATION: u32 = 7;
    pub(crate) const NAMED_NODE: u32 = 10;
    pub(crate) const ATTACHMENT: u32 = 11;
    pub(crate) const GENERIC_DEBUG: u32 = 12;
    pub(crate) const SUBRANGE: u32 = 13;
    pub(crate) const ENUMERATOR: u32 = 14;
    pub(crate) const BASIC_TYPE: u32 = 15;
    pub(crate) const FILE: u32 = 16;
    pub(crate) const DERIVED_TYPE: u32 = 17;
    pub(crate) const COMPOSITE_TYPE: u32 = 18;
    pub(crate) const SUBROUTINE_TYPE: u32 = 19;
    pub(crate) const COMPILE_UNIT: u32 = 20;
    pub(crate) const SUBPROGRAM: u32 = 21;
    pub(crate) const LEXICAL_BLOCK: u32 = 22;
    pub(crate) const LEXICAL_BLOCK_FILE: u32 = 23;
    pub(crate) const NAMESPACE: u32 = 24;
    pub(crate) const TEMPLATE_TYPE: u32 = 25;
    pub(crate) const TEMPLATE_VALUE: u32 = 26;
    pub(crate) const GLOBAL_VARIABLE: u32 = 27;
    pub(crate) const LOCAL_VARIABLE: u32 = 28;
    pub(crate) const EXPRESSION: u32 = 29;
    pub(crate) const OBJC_PROPERTY: u32 = 30;
    pub(crate) const IMPORTED_ENTITY: u32 = 31;
    pub(crate) const MODULE: u32 = 32;
    pub(crate) const MACRO: u32 = 33;
    pub(crate) const MACRO_FILE: u32 = 34;
    pub(crate) const STRINGS: u32 = 35;
    pub(crate) const GLOBAL_ATTACHMENT: u32 = 36;
    pub(crate) const GLOBAL_VARIABLE_EXPRESSION: u32 = 37;
    pub(crate) const INDEX_OFFSET: u32 = 38;
    pub(crate) const INDEX: u32 = 39;
    pub(crate) const LABEL: u32 = 40;
    pub(crate) const STRING_TYPE: u32 = 41;
    pub(crate) const COMMON_BLOCK: u32 = 44;
    pub(crate) const GENERIC_SUBRANGE: u32 = 45;
    pub(crate) const ARGUMENT_LIST: u32 = 46;
    pub(crate) const ASSIGN_ID: u32 = 47;
    pub(crate) const SUBRANGE_TYPE: u32 = 48;
    pub(crate) const FIXED_POINT_TYPE: u32 = 49;
}

/// Records of a value-names block (LLVM's "value symbol table").
pub(crate) mod value_name {
    pub(crate) const VALUE: u32 = 1;
    pub(crate) const BASIC_BLOCK: u32 = 2;
    pub(crate) const FUNCTION_OFFSET: u32 = 3;
}

/// Records of a use-list block.
pub(crate) mod use_list {
    pub(crate) const VALUE: u32 = 1;
    pub(crate) const BASIC_BLOCK: u32 = 2;
}

/// Records of a summary block.
pub(crate) mod summary {
    pub(crate) const FUNCTION: u32 = 1;
    pub(crate) const FUNCTION_PROFILE: u32 = 2;
    pub(crate) const VARIABLE: u32 = 3;
    pub(crate) const ALIAS: u32 = 7;
    pub(crate) const VERSION: u32 = 10;
    pub(crate) const TYPE_TESTS: u32 = 11;
    pub(crate) const CHECKED_LOAD_CONST_CALL: u32 = 15;
    pub(crate) const VALUE_GUID: u32 = 16;
    pub(crate) const CFI_DEFINITIONS: u32 = 17;
    pub(crate) const CFI_DECLARATIONS: u32 = 18;
    pub(crate) const FUNCTION_FREQUENCY: u32 = 19;
    pub(crate) const FLAGS: u32 = 20;
    pub(crate) const TYPE_ID_METADATA: u32 = 22;
    pub(crate) const VTABLE: u32 = 23;
    pub(crate) const BLOCK_COUNT: u32 = 24;
    pub(crate) const PARAMETER_ACCESS: u32 = 25;
    pub(crate) const CALL_SITE: u32 = 26;
    pub(crate) const ALLOCATION: u32 = 27;
    pub(crate) const STACK_IDS: u32 = 30;
    pub(crate) const CONTEXT_TREE: u32 = 32;
}

/// A block's name, for messages.
pub(crate) fn describe_block(id: u32) -> String {
    let name = match id {
        block::MODULE => "module",
        block::ATTRIBUTE_LISTS | block::ATTRIBUTE_GROUPS => "attribute",
        block::CONSTANTS => "constants",
        block::FUNCTION => "function",
        block::VALUE_NAMES => "value symbol table",
        block::METADATA => "metadata",
        block::ATTACHMENTS => "metadata attachment",
        block::TYPES => "type",
        block::USE_LISTS => "use-list",
        block::THIN_SUMMARY | block::FULL_SUMMARY => "summary",
        _ => return format!("block {id}"),
    };
    format!("the {name} block")
}
