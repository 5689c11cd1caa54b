/* The module functions of LLVM's libLTO, as asmlens offers them.
 *
 * Signatures and attribute values are those of <llvm-c/lto.h>, so a program that was compiled
 * against either header links with this library. There is no code generator.
 *
 * Any thread may call any function. A module may be read by several at once. Strings that a
 * module returns last until it is disposed of.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */

#ifndef ASMLENS_LTO_H
#define ASMLENS_LTO_H

#include <stddef.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#else
#include <stdbool.h>
#endif

#define LTO_API_VERSION 30

typedef bool lto_bool_t;
typedef struct LLVMOpaqueLTOModule *lto_module_t;
typedef struct LLVMOpaqueLTOCodeGenerator *lto_code_gen_t;

/* Mask a symbol's attributes, then compare the result with the values that follow the mask. */
typedef enum {
    /* The base-2 logarithm of the alignment. */
    LTO_SYMBOL_ALIGNMENT_MASK = 0x1F,

    LTO_SYMBOL_PERMISSIONS_MASK = 0xE0,
    LTO_SYMBOL_PERMISSIONS_RODATA = 0x80,
    LTO_SYMBOL_PERMISSIONS_CODE = 0xA0,
    LTO_SYMBOL_PERMISSIONS_DATA = 0xC0,

    LTO_SYMBOL_DEFINITION_MASK = 0x700,
    LTO_SYMBOL_DEFINITION_REGULAR = 0x100,
    LTO_SYMBOL_DEFINITION_TENTATIVE = 0x200,
    LTO_SYMBOL_DEFINITION_WEAK = 0x300,
    LTO_SYMBOL_DEFINITION_UNDEFINED = 0x400,
    LTO_SYMBOL_DEFINITION_WEAKUNDEF = 0x500,

    LTO_SYMBOL_SCOPE_MASK = 0x3800,
    LTO_SYMBOL_SCOPE_INTERNAL = 0x800,
    LTO_SYMBOL_SCOPE_HIDDEN = 0x1000,
    LTO_SYMBOL_SCOPE_DEFAULT = 0x1800,
    LTO_SYMBOL_SCOPE_PROTECTED = 0x2000,
    LTO_SYMBOL_SCOPE_DEFAULT_CAN_BE_HIDDEN = 0x2800,

    /* Single bits. */
    LTO_SYMBOL_COMDAT = 0x4000,
    LTO_SYMBOL_ALIAS = 0x8000
} lto_symbol_attributes;

/* "asmlens version X.Y.Z" */
const char *lto_get_version(void);

/* The LTO_API_VERSION of the library. */
unsigned int lto_api_version(void);

/* Why this thread's last failed call failed, or "". It lasts until the thread's next failure. */
const char *lto_get_error_message(void);

/* Whether the input is bitcode, or an object with bitcode in it; with a prefix, also whether its
 * target triple starts so. */
lto_bool_t lto_module_is_object_file(const char *path);
lto_bool_t lto_module_is_object_file_for_target(const char *path, const char *target_triple_prefix);
lto_bool_t lto_module_is_object_file_in_memory(const void *mem, size_t length);
lto_bool_t lto_module_is_object_file_in_memory_for_target(const void *mem, size_t length,
                                                          const char *target_triple_prefix);

/* Whether the bitcode has an Objective-C category or Swift metadata, which `-ObjC` must load. */
lto_bool_t lto_module_has_objc_category(const void *mem, size_t length);

/* Read a module. They return NULL if it cannot be read, or if its asm has errors: see
 * lto_get_error_message(). The memory or descriptor is not needed afterwards. Beside these,
 * `path` names the module in messages, and its folder is searched for `.include` files. */
lto_module_t lto_module_create(const char *path);
lto_module_t lto_module_create_from_memory(const void *mem, size_t length);
lto_module_t lto_module_create_from_memory_with_path(const void *mem, size_t length,
                                                     const char *path);
lto_module_t lto_module_create_in_local_context(const void *mem, size_t length, const char *path);
/* `cg` is ignored. */
lto_module_t lto_module_create_in_codegen_context(const void *mem, size_t length, const char *path,
                                                  lto_code_gen_t cg);
#ifndef _WIN32
/* The descriptor stays open, and keeps its position. */
lto_module_t lto_module_create_from_fd(int fd, const char *path, size_t file_size);
lto_module_t lto_module_create_from_fd_at_offset(int fd, const char *path, size_t file_size,
                                                 size_t map_size, off_t offset);
#endif

/* Frees a module. NULL is allowed. */
void lto_module_dispose(lto_module_t mod);

/* Setting the triple ends the life of the string that was returned for it. It does not change the
 * symbols, and no other thread may use the module meanwhile. */
const char *lto_module_get_target_triple(lto_module_t mod);
void lto_module_set_target_triple(lto_module_t mod, const char *triple);

/* The symbols: the defined ones by name, then the undefined ones by name. This is not the order of
 * libLTO. An index that is out of range gives NULL or 0. */
unsigned int lto_module_get_num_symbols(lto_module_t mod);
const char *lto_module_get_symbol_name(lto_module_t mod, unsigned int index);
lto_symbol_attributes lto_module_get_symbol_attribute(lto_module_t mod, unsigned int index);

/* The asm-undefined list: the names that the module's asm needs and does not itself define, at
 * file scope or inside functions. The optimiser must be told to keep their definitions. */
unsigned int lto_module_get_num_asm_undef_symbols(lto_module_t mod);
const char *lto_module_get_asm_undef_symbol_name(lto_module_t mod, unsigned int index);

/* The options that the module asks the linker for, each after a space. */
const char *lto_module_get_linkeropts(lto_module_t mod);

/* Stores the CPU's numbers for a Mach-O header. Returns TRUE ON FAILURE. */
lto_bool_t lto_module_get_macho_cputype(lto_module_t mod, unsigned int *out_cputype,
                                        unsigned int *out_cpusubtype);

/* Whether the module has llvm.global_ctors or llvm.global_dtors. */
lto_bool_t lto_module_has_ctor_dtor(lto_module_t mod);

/* Whether the module was compiled for ThinLTO. */
lto_bool_t lto_module_is_thinlto(lto_module_t mod);

#ifdef __cplusplus
}
#endif

#endif
