//! Random unwind directives need the personality routine that GNU as picks for them.

use asmlens_tests::{Scratch, require};

fn directive(random: &mut fastrand::Rng) -> String {
    match random.u8(..8) {
        0 => format!(".save {{r4-r{}{}}}", random.u8(5..13), ["", ", lr"][random.usize(..2)]),
        1 => format!(".save {{r{}, r{}}}", random.u8(..6), random.u8(6..15)),
        2 => format!(".vsave {{d{}-d{}}}", random.u8(8..12), random.u8(12..20)),
        3 => format!(".save {{d{}-d15}}", random.u8(7..10)),
        4 => format!(".setfp fp, sp, #{}", random.u8(..4) * 4),
        5 => ".unwind_raw 4, 0xb1, 1".into(),
        _ => format!(
            ".pad #{}",
            random.choice([-8, 4, 8, 0x100, 0x104, 0x200, 0x204, 0x400, 0x404]).unwrap()
        ),
    }
}

#[test]
fn the_personality_routine_is_the_assemblers() {
    require!("arm-linux-gnueabihf-as", "readelf");
    let mut random = fastrand::Rng::with_seed(1);
    let mut functions = vec![".movsp ip; .save {ip}; .save {lr}".to_owned()];
    functions.extend((0..2000).map(|_| {
        (0..random.u8(..4)).map(|_| directive(&mut random)).collect::<Vec<_>>().join("; ")
    }));
    let text: String =
        functions.iter().map(|it| format!(".fnstart; {it}; nop; .fnend\n")).collect();
    let scratch = Scratch::default();
    scratch.write("case.s", &text);
    let table = scratch
        .shell("arm-linux-gnueabihf-as -mfpu=neon case.s -o case.o && readelf -u case.o")
        .success();
    let real: Vec<_> = table.lines().filter_map(|line| line.split_once("model index: ")).collect();
    let ours = crate::read(crate::ARM, &text).references;
    assert_eq!((real.len(), ours.len()), (functions.len(), functions.len()));
    let pairs = functions.iter().zip(real).zip(ours);
    crate::assert_none(pairs.filter_map(|((function, (_, index)), ours)| {
        (ours != format!("__aeabi_unwind_cpp_pr{index}")).then(|| format!("{function}: {ours}"))
    }));
}
