use asmlens_targets::effects::{Bank, Machine};

use super::*;
use crate::code_of;

/// Gives the code `rax` and nothing else. A callee changes `rcx`.
struct Bare;

const RAX: Reg = Reg::new(Bank::General, 0);
const RCX: Reg = Reg::new(Bank::General, 1);

impl Environment for Bare {
    fn registers(&self) -> Vec<Reg> {
        vec![RAX, RCX]
    }

    fn on_entry(&self, reg: Reg) -> Given {
        let is_given = reg == RAX || reg == machine().stack_pointer().reg;
        Given { defined: if is_given { !0 } else { 0 }, ..Given::default() }
    }

    fn labels(&self) -> Vec<Symbol> {
        Vec::new()
    }

    fn clobbered_by(&self, _: Option<Root>) -> Vec<Slice> {
        vec![RCX.low(64)]
    }

    fn is_exact(&self, _: NodeId) -> bool {
        true
    }

    /// The tests have one comparison.
    fn spelling(&self, _: NodeId) -> Option<&[u8]> {
        Some(b"cmp")
    }

    fn before(&mut self, _: &Facts, _: NodeId, _: &State) {}

    fn after_early_write(&mut self, _: &Facts, _: NodeId, _: &State) {}
}

fn machine() -> TargetMachine {
    TargetMachine::new(&"x86_64-linux".parse().unwrap())
}

fn facts(text: &str) -> Result<Facts, Obstacle> {
    analyse(&code_of("x86_64-linux", text), &machine(), &mut Bare)
}

/// The bytes of `rcx` that differ on some exit.
fn changed(text: &str) -> u64 {
    let facts = facts(text).unwrap();
    facts.exits.iter().fold(0, |all, exit| all | facts.changed(&exit.state, RCX))
}

/// Whether `rax` may be undefined on some exit.
fn is_undefined(text: &str) -> bool {
    let facts = facts(text).unwrap();
    facts
        .exits
        .iter()
        .any(|exit| facts.undefined(facts.cell(&exit.state, RAX).unwrap(), 0xff).is_some())
}

#[test]
fn a_register_that_is_put_back_on_every_path_is_unchanged() {
    assert_eq!(changed("push %rcx; 1: dec %rcx; jnz 1b; pop %rcx"), 0);
    assert_eq!(changed("push %rcx; inc %rcx; jz 1f; pop %rcx; 1:"), 0xff);
    assert_eq!(changed("mov %ecx, %eax; mov %eax, %ecx"), 0xf0);
}

#[test]
fn a_subroutine_is_followed_and_another_function_taken_at_its_worst() {
    assert_eq!(changed("call 1f; jmp 2f; 1: inc %rax; ret; 2:"), 0);
    assert_eq!(changed("call elsewhere"), 0xff);
}

#[test]
fn taint_follows_the_bytes_that_reach_a_result() {
    assert!(is_undefined("add %rcx, %rax"));
    assert!(!is_undefined("mov $1, %cl; movzbl %cl, %ecx; add %rcx, %rax"));
}

#[test]
fn a_second_test_of_the_same_thing_goes_as_the_first_did() {
    let saves = |between| {
        format!(
            "cmp $0, %rax; je 1f; push %rcx; inc %rcx; 1: {between} cmp $0, %rax; je 2f; pop %rcx; 2:"
        )
    };
    assert_eq!(changed(&saves("")), 0);
    assert_eq!(changed(&saves("inc %rax;")), 0xff);
    assert_eq!(changed("jz 1f; not %rcx; 1: jnz 2f; jmp 3f; 2: not %rcx; 3:"), 0);
}

#[test]
fn data_matters_only_if_control_reaches_it() {
    assert!(facts("jmp 1f; .double 1.5; .uleb128 300; 1:").is_ok());
    assert!(matches!(facts(".uleb128 300"), Err(Obstacle::Opaque(_))));
}
