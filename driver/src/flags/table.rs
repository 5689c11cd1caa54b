//! Lists of options, separated by spaces. Tests compare them with the installed compilers.

/// Options of either compiler whose value is the next word.
pub(super) const ONE_VALUE: &str = "-A -B -D -F -G -Hd -Hf -I -J -L -MF -MJ -MQ -MT -T -Tbss \
    -Tdata -Ttext -U -V -Xanalyzer -Xassembler -Xclang -Xclangas -Xcuda-fatbinary -Xcuda-ptxas -Xf \
    -Xlinker -Xmicrosoft-visualc-tools-root -Xmicrosoft-visualc-tools-version \
    -Xmicrosoft-windows-sdk-root -Xmicrosoft-windows-sdk-version -Xmicrosoft-windows-sys-root \
    -Xpreprocessor -Zlinker-input -alias_list -allowable_client -arch -arch_only \
    -arcmt-migrate-report-output -aux-info -b -bundle_loader -ccc-arcmt-migrate -ccc-gcc-name \
    -ccc-install-dir -ccc-objcmt-migrate -client_name -compatibility_version -current_version \
    -cxx-isystem -darwin-target-variant -darwin-target-variant-triple -dependency-dot \
    -dependency-file -dsym-dir -dumpbase -dumpbase-ext -dumpdir -dylib_file -dylinker_install_name \
    -e -exported_symbols_list -fdebug-compilation-dir -fexperimental-openacc-macro-override \
    -filelist -fintrinsic-modules-path -fmodule-implementation-of -fmodules-user-build-path \
    -fnew-alignment -force_load -framework -ftrapv-handler -fxray-instruction-threshold \
    -gcc-toolchain -gen-cdb-fragment-path -gnatO -h -hlsl-entry -iapinotes-modules -idirafter \
    -iframework -iframeworkwithsysroot -imacros -image_base -imultiarch -imultilib -include \
    -include-pch -index-store-path -index-unit-output-path -init -install_name -iprefix -iquote \
    -isysroot -isystem -isystem-after -ivfsoverlay -ivfsstatcache -iwithprefix -iwithprefixbefore \
    -iwithsysroot -l -lazy_framework -lazy_library -meabi -mllvm -mmlir -module-dependency-dir \
    -mthread-model -multiply_defined -multiply_defined_unused -o -object-file-name -pagezero_size \
    -read_only_relocs -reexport_framework -reexport_library -resource-dir -rpath -seg1addr \
    -seg_addr_table -seg_addr_table_filename -segs_read_only_addr -segs_read_write_addr \
    -serialize-diagnostics -specs -stdlib++-isystem -sub_library -sub_umbrella -target -u \
    -umbrella -undefined -unexported_symbols_list -validator-version -vfsoverlay -weak_framework \
    -weak_library -weak_reference_mismatches -working-directory -wrapper -x -z --CLASSPATH \
    --analyzer-output --assert --bootclasspath --classpath --config --define-macro --dump \
    --dumpbase --dumpbase-ext --dumpdir --dyld-prefix --encoding --entry --extdirs \
    --for-assembler --for-linker --force-link --imacros --include --include-directory \
    --include-directory-after --include-prefix --include-with-prefix --include-with-prefix-after \
    --include-with-prefix-before --language --library-directory --machine --mhwdiv \
    --no-system-header-prefix --output --output-class-directory --output-pch --param --prefix \
    --print-file-name --print-prog-name --resource --rtlib --serialize-diagnostics --specs --std \
    --stdlib --sysroot --system-header-prefix --undefine-macro --vfsoverlay";

/// Prefixes of options that have one value joined to them, and a second in the next word.
pub(super) const JOINED_AND_SEPARATE: &str = "-Xarch_ -Xoffload- -Xopenmp-target";

pub(super) const TWO_VALUES: &str = "-sectobjectsymbols -segaddr";
pub(super) const THREE_VALUES: &str = "-sectalign -sectcreate -sectorder -segcreate -segprot";

/// Options that choose what the compiler makes, or change the form of what `-E` prints.
pub(super) const ACTIONS: &str = "-c -S -E -P -C -CC -H -v -### -pipe -g3 -ggdb3 -fsyntax-only \
    -fdirectives-only -fpch-preprocess -frewrite-includes -frewrite-imports -fuse-line-directives \
    -fminimize-whitespace -fkeep-system-includes -fdebug-cpp -fdriver-only -fmodules -fmodules-ts \
    -extract-api -module-file-info -verify-pch -rewrite-objc -rewrite-legacy-objc -wrapper \
    --analyze --assemble --comments --comments-in-macros --compile --no-line-commands --pipe \
    --precompile --preprocess --target-help --trace-includes --verbose --version";

/// Prefixes of options that write a file, print a report or load a plugin.
pub(super) const OUTPUT_PREFIXES: &str = "-o -M -x -aux-info -ccc-print -dependency- -dump -emit- \
    -gen-cdb -gen-reproducer -header-include-file -index- -module-dependency-dir -print- -save- \
    -serialize-diagnostic -stats-file -time -fcallgraph-info -fcolor-diagnostics -fcompare-debug \
    -fcrash-diagnostics -fdeps- -fdiagnostics- -fdump- -fmodule-header -fmodule-mapper \
    -fmodule-only -fmodule-output -fmodules-cache-path -fopt-info -foptimization-record -fplugin \
    -fproc-stat-report -fprofile-note -fsave-optimization-record -fstack-usage -ftest-coverage \
    -fthin-link-bitcode -ftime- --coverage --dependencies --dump --emit- --help --language \
    --output --print- --save- --serialize-diagnostics --symbol-graph --time --user-dependencies \
    --write-";

/// Prefixes of options that put off code generation until the link, or that require it.
pub(crate) const LTO_PREFIXES: &str = "-flto -ffat-lto -fwhole-program-vtables -fsplit-lto-unit \
    -funified-lto -fvirtual-function-elimination -fsanitize=cfi -fsanitize-cfi";

/// Prefixes of options that GCC and clang both take, for every target.
pub(super) const PORTABLE_PREFIXES: &str = "-I -D -U -O -include -imacros -isystem -iquote \
    -idirafter -std -ansi -nostdinc -ffreestanding -fPIC -fpic -fPIE -fpie -fno-pic -fno-PIE \
    -fno-pie -m32 -m64 -mthumb -march= -mcpu= -mfpu= -mfloat-abi= -mabi= -pthread --define-macro \
    --undefine-macro --include --imacros --std";

/// Options that name a header or a folder of headers. A name comes before its own prefixes.
pub(super) const HEADER_PATHS: &str = "-I -iquote -isystem-after -isystem -cxx-isystem -idirafter \
    -include-pch -include -imacros --include-directory --include-directory-after --include \
    --imacros";

/// The extensions of files that a driver compiles.
pub(super) const SOURCES: &str = "c i cc cp cxx cpp CPP c++ C ii cppm m mi mm M mii s S sx ll cu \
    f for ftn F FOR f90 f95 f03 f08 F90 F95 F03 F08 d";

pub(super) const HEADERS: &str = "h hh hpp hxx h++ H HPP";
