//! A real editor, with the set-up that the manual gives.

use asmlens_tests::{asmlens_path, repository, require};

use crate::project;

#[test]
fn neovim_shows_findings_fixes_them_and_renames() {
    require!("nvim", "cc");
    let manual = std::fs::read_to_string(repository("docs/server.md")).unwrap();
    let set_up = manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = project(&[
        ("init.lua", set_up),
        ("session.lua", include_str!("neovim.lua")),
        ("a.c", "/* 😀 */ void f(void) { __asm__ volatile(\"nop\" :); }\n"),
        ("a.s", ".include \"b.inc\"\n/* é😀 */ .long SIZE\n"),
        ("b.inc", "SIZE = 4 * 4\n"),
    ]);
    let programs = asmlens_path().with_file_name("");
    let outcome = folder.shell(&format!(
        "HOME=$PWD XDG_CACHE_HOME=$PWD PATH='{}':$PATH timeout 120 \
         nvim --headless -n -i NONE -u init.lua -c 'luafile session.lua' -c cquit < /dev/null",
        programs.display()
    ));
    assert_eq!(outcome.status, 0, "{outcome:?}");
    let text = |name| String::from_utf8(folder.read(name)).unwrap();
    assert!(text("a.c").ends_with("(\"incl %%ebx\" : : : \"rbx\"); }\n"), "{}", text("a.c"));
    assert!(text("a.s").ends_with("/* é😀 */ .long WIDTH\n"));
    assert_eq!(text("b.inc"), "WIDTH = 4 * 4\n");
}
