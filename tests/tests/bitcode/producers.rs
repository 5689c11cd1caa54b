//! Every command on what each compiler writes: at `-O0` and `-O2`, with and without debug info,
//! for full and thin LTO.

use crate::llvm::{Bench, LINK, assert_same};
use asmlens_bitcode::{BitcodeFile, Edits, SummaryKind};

/// `compile` takes the level, and whether to have debug info and ThinLTO; it writes `in.bc`.
fn check_producer(version: u8, compile: impl Fn(u8, bool, bool) -> String, libraries: &str) {
    let Some(bench) = Bench::judged_by(version) else { return };
    for variant in 0..8 {
        let (level, debug, thin) = (variant & 2, variant & 1 != 0, variant & 4 != 0);
        let line = compile(level, debug, thin);
        println!("{line}");
        bench.run(&line);
        let check = Check { bench: &bench, libraries, thin };
        check.round_trip();
        check.strip(debug);
        check.internalize();
        check.protect();
    }
}

struct Check<'a> {
    bench: &'a Bench,
    libraries: &'a str,
    thin: bool,
}

impl Check<'_> {
    fn round_trip(&self) {
        let bytes = self.bench.read("in.bc");
        let file = BitcodeFile::parse(&bytes).unwrap();
        assert_eq!(file.modules[0].summary_kind() == Some(SummaryKind::Thin), self.thin);
        assert!(file.write(&[]).unwrap() == bytes, "an unchanged module must keep its bytes");
    }

    fn strip(&self, has_debug_info: bool) {
        self.bench.same_as_opt("in.bc", "strip --mode all", "-passes=strip");
        self.works("ours.bc");
        assert!(!self.bench.contains("ours.bc", "secret"));
        self.bench.same_as_opt("in.bc", "strip --mode names", "-passes=strip-nondebug");
        self.works("ours.bc");
        if has_debug_info {
            self.bench.same_as_opt("in.bc", "strip --mode debug", "-strip-debug");
            self.works("ours.bc");
            let dead = "-passes=strip-dead-debug-info";
            self.bench.same_as_opt("in.bc", "strip --mode dead-debug", dead);
            self.works("ours.bc");
            self.bench.run("$ASMLENS strip --mode debug-declare in.bc -o ours.bc");
            assert!(!self.bench.text("ours.bc").replace('.', "_").contains("dbg_declare"));
            self.works("ours.bc");
        }
    }

    fn internalize(&self) {
        // LLVM's pass overlooks `llvm.used` for the members of comdats. It also hides the members
        // of sections, profile counters among them, and what its own runtime reads.
        let used = self.bench.members("in.bc", "@llvm.used").join(",");
        let kept = format!("main,placed,__prof*,__llvm_*,{used}");
        let pass = &format!("-passes=internalize -internalize-public-api-list='{kept}'");
        self.bench.same_as_opt("in.bc", "internalize --keep main --keep _main", pass);
        self.works("ours.bc");
        self.has_true_summary("ours.bc");
    }

    /// Another module's asm names every visible definition; then the library protects the statics.
    fn protect(&self) {
        let listing = self.bench.run("llvm-nm-22 --defined-only --extern-only -j in.bc");
        let text = self.bench.text("in.bc");
        let is_ifunc = |name: &str| {
            text.lines().any(|it| it.starts_with(&format!("@{name} =")) && it.contains(" ifunc "))
        };
        let mut names: Vec<_> = listing.lines().filter(|name| !is_ifunc(name)).collect();
        names.sort_unstable();
        let asm: String = names.iter().map(|it| format!("module asm \".quad {it}\"\n")).collect();
        self.bench.assemble("asm", &asm);
        self.bench.run("$ASMLENS protect in.bc asm.bc -o out");
        let before = self.bench.compiler_used("in.bc");
        let mut added = self.bench.compiler_used("out/in.bc");
        added.retain(|name| !before.contains(name));
        assert_eq!(added, names);

        let bytes = self.bench.read("out/in.bc");
        let (file, mut edits) = (BitcodeFile::parse(&bytes).unwrap(), Edits::default());
        for (id, _) in file.modules[0].iter_globals().filter(|(_, it)| it.linkage.is_local()) {
            if !file.modules[0][id].name.is_empty() {
                edits.protect(id);
            }
        }
        self.bench.write("all.bc", file.write(&[edits]).unwrap());
        let rest = |file| -> String {
            let text = self.bench.text(file);
            let is_other = |it: &&str| *it != "\n" && !it.starts_with("@llvm.compiler.used");
            text.split_inclusive('\n').filter(is_other).collect()
        };
        assert_same(&rest("all.bc"), &rest("in.bc"), "protect");
        self.works("out/in.bc");
        self.has_true_summary("all.bc");
    }

    fn has_true_summary(&self, file: &str) {
        if self.thin {
            self.bench.assert_true_summary(file);
        }
    }

    /// The verifier ignores summaries, so a link has to judge them.
    fn works(&self, file: &str) {
        if self.thin {
            let line = format!("cp {file} link.o && {LINK} link.o {} && ./a.out", self.libraries);
            assert_eq!(self.bench.run(&line), "ok\n");
        }
    }
}

fn check_clang(version: u8, source: &str) {
    let compile = |level, debug, thin| {
        let debug = if debug { "-g" } else { "" };
        let kind = if thin { "thin" } else { "full" };
        format!(
            "clang-{version} -w -fno-discard-value-names -O{level} {debug} -flto={kind} -c {source} -o in.bc"
        )
    };
    check_producer(version, compile, "");
}

#[test]
fn c_from_clang_14() {
    check_clang(14, "features.c");
}

#[test]
fn c_from_clang_22() {
    check_clang(22, "features.c");
}

#[test]
fn cpp_from_clang_14() {
    check_clang(14, "classes.cpp");
}

#[test]
fn cpp_from_clang_22() {
    check_clang(22, "classes.cpp");
}

#[test]
fn rust() {
    let compile = |level, debug, thin| {
        let debug = if debug { "-g" } else { "" };
        let rustc = format!("rustc --edition 2024 -Cprefer-dynamic -Copt-level={level} {debug}");
        let line = format!("{rustc} -Clinker-plugin-lto --emit=obj traits.rs -o in.bc");
        // rustc always adds a summary.
        if thin { line } else { format!("{line} && opt-22 in.bc -o in.bc") }
    };
    let folder = "$(rustc --print target-libdir)";
    check_producer(22, compile, &format!("{folder}/libstd-*.so -Wl,-rpath,{folder}"));
}

/// Other targets and features, for which there is nothing to link against.
#[test]
fn other_dialects() {
    let Some(bench) = Bench::new() else { return };
    for compile in [
        "clang-22 --target=arm64-apple-macos -O1 -flto=thin -c classes.cpp",
        "clang-14 --target=x86_64-apple-macos -O1 -flto -c classes.cpp",
        "clang-22 --target=i686-pc-windows-msvc -gcodeview -O1 -flto=thin -c classes.cpp",
        "clang-22 --target=wasm32 -fwasm-exceptions -flto -c classes.cpp",
        "clang-22 -O1 -flto=thin -fprofile-generate -c classes.cpp",
        "clang-22 -O1 -emit-llvm -Xclang -emit-llvm-uselists -c features.c",
        "clang-14 -O1 -emit-llvm -Xclang -emit-llvm-uselists -c features.c",
    ] {
        println!("{compile}");
        bench.run(&format!("{compile} -w -g -o in.bc"));
        let bytes = bench.read("in.bc");
        assert!(BitcodeFile::parse(&bytes).unwrap().write(&[]).unwrap() == bytes);
        bench.same_as_opt("in.bc", "strip --mode debug", "-strip-debug");
        assert_eq!(bench.read("ours.bc")[..4], bytes[..4], "the wrapper must stay");
        Check { bench: &bench, libraries: "", thin: false }.internalize();
    }
}

#[test]
fn rare_records() {
    let Some(bench) = Bench::new() else { return };
    bench.run("opt-22 -module-summary records.ll -o in.bc");
    let check = Check { bench: &bench, libraries: "", thin: false };
    check.strip(true);
    check.internalize();
    bench.assert_true_summary("ours.bc");

    let bytes = bench.read("in.bc");
    let (file, mut edits) = (BitcodeFile::parse(&bytes).unwrap(), Edits::default());
    assert!(file.write(&[]).unwrap() == bytes);
    for name in ["far", "second_local", "offset"] {
        edits.protect(file.modules[0].find_global(name.as_bytes()).unwrap());
    }
    bench.write("ours.bc", file.write(&[edits]).unwrap());
    let far = "ptr @second_local, ptr addrspacecast (ptr addrspace(3) @far to ptr), ptr @offset]";
    let expected = bench
        .text("in.bc")
        .replace("[1 x ptr] [ptr @tentative]", &format!("[4 x ptr] [ptr @tentative, {far}"));
    assert_same(&bench.text("ours.bc"), &expected, "protect");
    bench.assert_true_summary("ours.bc");
}

#[test]
fn use_list_order_is_kept() {
    let Some(bench) = Bench::new() else { return };
    bench.run("clang-22 -O1 -emit-llvm -Xclang -emit-llvm-uselists -c features.c -o in.bc");
    let bytes = bench.read("in.bc");
    let (file, mut edits) = (BitcodeFile::parse(&bytes).unwrap(), Edits::default());
    edits.protect(file.modules[0].find_global(b"mix").unwrap());
    bench.write("ours.bc", file.write(&[edits]).unwrap());
    let orders = |file: &str| {
        bench.run(&format!("llvm-dis-22 -preserve-ll-uselistorder < {file} | grep uselistorder"))
    };
    assert_eq!(orders("ours.bc"), orders("in.bc"));
}

#[test]
fn a_split_unit_is_two_modules_with_one_string_table() {
    let Some(bench) = Bench::new() else { return };
    let flags = "-w -O1 -g -flto=thin -fwhole-program-vtables -fvisibility=hidden";
    bench.run(&format!("clang-22 {flags} -c classes.cpp -o in.bc"));
    let bytes = bench.read("in.bc");
    let file = BitcodeFile::parse(&bytes).unwrap();
    assert_eq!(file.modules.len(), 2);
    assert!(file.write(&[]).unwrap() == bytes);
    for command in ["strip --mode debug", "strip --mode all", "internalize --keep main"] {
        let line = format!("$ASMLENS {command} in.bc -o out.o && {LINK} out.o && ./a.out");
        assert_eq!(bench.run(&line), "ok\n");
    }
}
