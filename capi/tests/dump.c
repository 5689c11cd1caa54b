/* Prints all that the module functions say about each file. It builds against either library. */

#include LTO_HEADER

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Neither library promises the other's order. */
static void print_sorted(char **lines, unsigned count) {
    qsort(lines, count, sizeof *lines, by_text);
    for (unsigned i = 0; i < count; i++) {
        puts(lines[i]);
        free(lines[i]);
    }
    free(lines);
}

static void print_module(lto_module_t module) {
    unsigned cpu = 0, subtype = 0;
    printf("triple %s\n", lto_module_get_target_triple(module));
    printf("options%s\n", lto_module_get_linkeropts(module));
    printf("constructors %d\n", lto_module_has_ctor_dtor(module));
    if (!lto_module_get_macho_cputype(module, &cpu, &subtype))
        printf("cpu %x %x\n", cpu, subtype);

    unsigned count = lto_module_get_num_symbols(module);
    char **lines = calloc(count + 1, sizeof *lines);
    for (unsigned i = 0; i < count; i++) {
        const char *name = lto_module_get_symbol_name(module, i);
        lines[i] = malloc(strlen(name) + 32);
        sprintf(lines[i], "symbol %s %04x", name, lto_module_get_symbol_attribute(module, i));
    }
    print_sorted(lines, count);

#ifdef ASMLENS_LTO_H
    for (unsigned i = 0; i < lto_module_get_num_asm_undef_symbols(module); i++)
        printf("asm-undefined %s\n", lto_module_get_asm_undef_symbol_name(module, i));
#endif
    lto_module_set_target_triple(module, "i386-apple-darwin");
    printf("then %s\n", lto_module_get_target_triple(module));
}

static void count_and_dispose(const char *way, lto_module_t module) {
    printf("%s %u\n", way, lto_module_get_num_symbols(module));
    lto_module_dispose(module);
}

static void print_file(const char *path) {
    printf("file %s %d %d\n", path, lto_module_is_object_file(path),
           lto_module_is_object_file_for_target(path, "x86_64"));
    lto_module_t module = lto_module_create(path);
    if (!module) {
        printf("error %s\n", lto_get_error_message());
        return;
    }
    print_module(module);
    lto_module_dispose(module);

    int fd = open(path, O_RDONLY);
    size_t size = lseek(fd, 0, SEEK_END);
    char *bytes = malloc(size);
    if (pread(fd, bytes, size, 0) != (ssize_t)size)
        exit(1);
    printf("memory %d %d\n", lto_module_is_object_file_in_memory(bytes, size),
           lto_module_is_object_file_in_memory_for_target(bytes, size, "arm"));
    if (memcmp(bytes, "\177ELF", 4) != 0)
        printf("category %d\n", lto_module_has_objc_category(bytes, size));
    /* libLTO reads the input again for this, so it must still be there. */
    module = lto_module_create_from_memory(bytes, size);
    printf("thin %d\n", lto_module_is_thinlto(module));
    count_and_dispose("from memory", module);
    count_and_dispose("with path", lto_module_create_from_memory_with_path(bytes, size, path));
    count_and_dispose("local", lto_module_create_in_local_context(bytes, size, path));
    count_and_dispose("from fd", lto_module_create_from_fd(fd, path, size));

    /* As a member of an archive. */
    FILE *padded = tmpfile();
    fputs("12345678", padded);
    fwrite(bytes, 1, size, padded);
    fputs("and more", padded);
    fflush(padded);
    count_and_dispose("at offset",
                      lto_module_create_from_fd_at_offset(fileno(padded), path, size + 16, size, 8));
    fclose(padded);
    free(bytes);
    if (close(fd) != 0)
        exit(1);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        print_file(argv[i]);
    return 0;
}
