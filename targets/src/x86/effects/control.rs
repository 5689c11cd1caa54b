//! Where control goes, and what an instruction does beyond registers and memory.

use iced_x86::{Code, FlowControl, Mnemonic, OpKind, Register};

use super::EffectsBuilder;
use crate::effects::{Action, Destination, Flow, SideEffect, Test};

impl EffectsBuilder<'_> {
    pub(super) fn add_control(&mut self) {
        self.effects.flow = self.flow();
        self.effects.side_effect = self.side_effect();
        self.effects.action = self.action();
        // `loope` also counts, so that its condition is not the whole test.
        let condition = (self.instruction.condition_code() as u8).checked_sub(1);
        self.effects.test = condition.filter(|_| !self.instruction.is_loopcc()).map(Test::of_flags);
    }

    fn action(&self) -> Option<Action> {
        use Mnemonic::*;
        Some(match self.instruction.mnemonic() {
            _ if self.is_system_call() => Action::EntersKernel,
            Cli | Clui | Clgi => Action::MasksInterrupts,
            Sti | Stui | Stgi => Action::UnmasksInterrupts,
            Wrfsbase | Wrgsbase | Swapgs | Lfs | Lgs | Lkgs => Action::SetsThreadPointer,
            Mov | Pop if matches!(self.instruction.op0_register(), Register::FS | Register::GS) => {
                Action::SetsThreadPointer
            }
            Hlt => Action::Waits,
            Out | Outsb | Outsw | Outsd => Action::WritesPort,
            _ => return None,
        })
    }

    /// Whether it enters a kernel by one of the usual ways.
    pub(super) fn is_system_call(&self) -> bool {
        matches!(self.instruction.mnemonic(), Mnemonic::Syscall | Mnemonic::Sysenter)
            || self.instruction.code() == Code::Int_imm8 && self.constant(0) == Some(0x80)
    }

    fn flow(&self) -> Flow {
        let instruction = self.instruction;
        let destination = || match instruction.op0_kind() {
            OpKind::Register | OpKind::Memory => {
                self.place(0).map_or(Destination::Unknown, Destination::Indirect)
            }
            _ => self.matched.immediate.map_or(Destination::Unknown, |target| target.destination()),
        };
        match (instruction.mnemonic(), instruction.flow_control()) {
            (Mnemonic::Jmp, _) if instruction.is_jmp_far() || instruction.is_jmp_far_indirect() => {
                Flow::Switch
            }
            (Mnemonic::Jmp, _) => Flow::Jump(destination()),
            (Mnemonic::Call, _) => Flow::Call(destination()),
            (Mnemonic::Ret, _) => Flow::Return,
            (Mnemonic::Xbegin, _) | (_, FlowControl::ConditionalBranch) => {
                Flow::Branch(destination())
            }
            (_, FlowControl::Return) => Flow::Switch,
            (_, FlowControl::Exception) => Flow::Trap,
            // Windows ends the process at once.
            (Mnemonic::Int, _) if self.constant(0) == Some(0x29) => Flow::Trap,
            _ => Flow::Next,
        }
    }

    fn side_effect(&self) -> Option<SideEffect> {
        use Mnemonic::*;
        let instruction = self.instruction;
        let is_system = |operand| {
            let register = instruction.op_register(operand);
            register != Register::None && super::slice(register).is_none()
        };
        Some(match instruction.mnemonic() {
            _ if self.is_system_call() => SideEffect::SystemCall,
            Vmcall | Vmmcall | Vmgexit | Tdcall | Seamcall => SideEffect::SystemCall,
            Mfence | Sfence => SideEffect::Barrier,
            Emms | Femms | Fninit | Finit | Fnsave | Fsave => SideEffect::ResetsX87,
            Rdtsc | Rdtscp | Rdpmc | Rdpru | Rdrand | Rdseed | Rdpid | Rdmsr | Xstore => {
                SideEffect::Varies
            }
            Cpuid | Xgetbv | Stmxcsr | Vstmxcsr | Fnstcw | Fstcw | Fnstenv | Fstenv | Rdfsbase
            | Rdgsbase | Rdpkru | Rdsspd | Rdsspq | Sgdt | Sidt | Sldt | Str | Smsw | Lar | Lsl
            | Verr | Verw | Xtest | Testui | Sttilecfg | Vmread | Vmptrst | Fxsave | Fxsave64
            | Xsave | Xsave64 | Xsavec | Xsavec64 | Xsaveopt | Xsaveopt64 | Xsaves | Xsaves64 => {
                SideEffect::ReadsEnvironment
            }
            Mov if is_system(1) => SideEffect::ReadsEnvironment,
            Push if is_system(0) => SideEffect::ReadsEnvironment,
            Mov | Pop if is_system(0) => SideEffect::ChangesState,
            Ldmxcsr | Vldmxcsr | Fldcw | Fldenv | Frstor | Fnclex | Fclex | Fxrstor | Fxrstor64
            | Xrstor | Xrstor64 | Wrfsbase | Wrgsbase | Wrpkru | Clflush | Clflushopt | Clwb
            | Monitor | Monitorx | Umonitor | Mwait | Mwaitx | Umwait | Tpause | Xbegin | Xend
            | Xabort | Int | Int1 | Int3 | Into | Lds | Les | Lfs | Lgs | Lss | Ldtilecfg
            | Tilerelease | Incsspd | Incsspq | Rstorssp | Saveprevssp | Clui | Stui | Senduipi
            | Enqcmd | Ptwrite | Enclu | Getsec | Vmfunc => SideEffect::ChangesState,
            _ if instruction.is_privileged() => SideEffect::ChangesState,
            _ => return None,
        })
    }
}
