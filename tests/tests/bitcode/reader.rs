//! The module model, as a library user sees it.

use crate::llvm::Bench;
use asmlens_bitcode::{
    ArgumentValue, BitcodeFile, ComdatSelection, DllStorage, GlobalKind, Linkage, Visibility,
};

#[test]
fn globals_and_comdats() {
    let Some(bench) = Bench::new() else { return };
    bench.run("llvm-as-22 records.ll");
    let bytes = bench.read("records.bc");
    let module = &BitcodeFile::parse(&bytes).unwrap().modules[0];
    let id = |name: &str| module.find_global(name.as_bytes()).unwrap();

    assert_eq!(module.triple, "x86_64-unknown-linux-gnu");
    let member = &module[id("member")];
    assert_eq!((member.linkage, member.visibility), (Linkage::LinkOnceOdr, Visibility::Hidden));
    assert_eq!(module.comdats[member.comdat.unwrap() as usize].name, b"group");
    let alone = module[id("alone")].comdat.unwrap();
    assert_eq!(module.comdats[alone as usize].selection, ComdatSelection::Largest);
    assert_eq!(module[id("far")].address_space, 3);
    assert_eq!(module[id("exported")].dll_storage, DllStorage::Export);
    assert!(module[id("elsewhere")].is_declaration());
    assert!(matches!(module[id("offset")].kind, GlobalKind::Alias(_)));
    assert_eq!(module.base_object(id("offset")).unwrap(), Some(id("group")));
    assert_eq!(module.compiler_used().unwrap(), [id("tentative")]);

    let references = module.references(id("funclets")).unwrap();
    let calls = references.iter().filter(|it| it.is_call).map(|it| it.global);
    assert_eq!(calls.collect::<Vec<_>>(), [id("calls"); 2]);
}

#[test]
fn names_are_mangled_as_llvm_nm_shows_them() {
    let Some(bench) = Bench::new() else { return };
    let source = r#"struct big { char bytes[9]; };
        int plain, renamed asm("verbatim");
        void __stdcall popped(struct big a, double b) {}
        void __fastcall quick(char a) {}
        void __vectorcall wide(int a) {}"#;
    bench.write("a.c", source);
    for target in ["i686-pc-windows-msvc", "x86_64-pc-windows-msvc", "x86_64-apple-macos"] {
        // Only Windows has the conventions.
        let plain = "-D__stdcall= -D__fastcall= -D__vectorcall=";
        let flags = if target.contains("apple") { plain } else { "" };
        bench.run(&format!("clang-22 -w --target={target} {flags} -emit-llvm -c a.c"));
        let bytes = bench.read("a.bc");
        let module = &BitcodeFile::parse(&bytes).unwrap().modules[0];
        let name =
            |(id, _)| String::from_utf8(module.symbol_name(id).unwrap().into()).unwrap() + "\n";
        let mut names: Vec<_> =
            module.iter_globals().filter(|(_, it)| !it.is_intrinsic()).map(name).collect();
        names.sort();
        assert_eq!(names.concat(), bench.run("llvm-nm-22 -j a.bc"), "{target}");
    }
}

#[test]
fn asm_reads_the_same_from_old_and_new_clang() {
    let Some(bench) = Bench::new() else { return };
    let source = r#"asm("top:");
        int global;
        int f(int x) {
            asm volatile("add %2, %0" : "+r"(x) : "i"(&global), "i"(-5) : "cc");
            return x;
        }"#;
    bench.write("a.c", source);
    for clang in ["clang-14", "clang-22"] {
        bench.run(&format!("{clang} -O1 -g -emit-llvm -c a.c"));
        let bytes = bench.read("a.bc");
        let module = &BitcodeFile::parse(&bytes).unwrap().modules[0];
        assert_eq!(module.asm[0].text, b"top:\n");
        let [call] = &module.asm_calls().unwrap()[..] else { panic!("{clang}: one call") };
        assert_eq!(module[call.function].name, b"f");
        assert_eq!(call.asm.text, b"add $2, $0");
        assert!(call.asm.side_effects && call.asm.constraints.starts_with("=r,i,i,0,~{cc}"));
        let global = ArgumentValue::Global(module.find_global(b"global").unwrap());
        let values: Vec<_> = call.arguments.iter().map(|argument| argument.value).collect();
        assert_eq!(values, [global, ArgumentValue::Integer(-5), ArgumentValue::Computed]);
        assert!(call.results[0].is_used);
        assert_eq!(call.locations[0].line, 4);
    }
}

#[test]
fn a_file_may_hold_several_modules() {
    let Some(bench) = Bench::new() else { return };
    bench.assemble("a", "@a = global i8 0");
    bench.assemble("b", "@b = global i8 0");
    // One string table for both, one for each, and sections that a linker has joined.
    for join in ["llvm-cat-22 a.bc b.bc -o", "llvm-cat-22 -b a.bc b.bc -o", "cat a.bc b.bc >"] {
        let bytes = {
            bench.run(&format!("{join} both.bc"));
            bench.read("both.bc")
        };
        let file = BitcodeFile::parse(&bytes).unwrap();
        let names: Vec<_> = file.modules.iter().map(|module| module.globals[0].name).collect();
        assert_eq!(names, [b"a", b"b"], "{join}");
        bench.run("$ASMLENS internalize both.bc --keep b -o out.bc");
        assert!(
            bench
                .run("llvm-modextract-22 -n 0 out.bc -o - | llvm-dis-22")
                .contains("@a = internal")
        );
        assert!(
            bench.run("llvm-modextract-22 -n 1 out.bc -o - | llvm-dis-22").contains("@b = global")
        );
    }
}
