//! The way back to the source, from text that does not record its macros.

use asmlens_inline::block::{Place, Settings};
use asmlens_inline::c::{Extractor, Preprocessed};

#[test]
fn the_definition_that_its_conditions_let_through_is_chosen() {
    let source = "#define FAST\n\
        #if !defined(FAST) || defined SLOW\n#define OP \"nop\"\n\
        #elif defined(FAST)\n#ifdef OTHER\n#endif\n#define OP \"nop\"\n\
        #else\n#define OP \"nop\"\n#endif\n\
        #ifndef OP\n#define OP \"nop\"\n#endif\n\
        void f(void) { asm(OP); }\n";
    let text = "# 1 \"a.c\"\n# 14 \"a.c\"\nvoid f(void) { asm(\"nop\"); }\n";
    let settings = Settings::new("x86_64-linux-gnu".parse().unwrap());
    let found =
        Extractor::new(|_| Ok(source.into())).extract(Preprocessed::new("a.i", text), Ok(settings));
    let location = found.unit.blocks[0].origin.locate(&Place::Template(0..3));
    assert_eq!((location.line, location.column), (7, 13));
    assert_eq!(location.expanded_at.unwrap().line, 14);
}
