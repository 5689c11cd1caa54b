//! Builds the block of one asm call, in one configuration.

use std::sync::{Arc, OnceLock};

use asmlens_targets::Triple;
use asmlens_targets::cpu::AssemblerOptions;
use asmlens_targets::mc::Flavor;
use rustc_hash::{FxHashMap, FxHashSet};
use syn::Expr;

use super::arguments::{self, ArgumentKind, AsmMacro};
use super::cfg::{Condition, Configuration, Solver};
use super::format;
use super::limits::{
    FREE_TEMPLATE_TOKENS, MAX_CRATE_TOKENS, MAX_EXPANSION_TOKENS, TOKENS_PER_SOURCE_BYTE,
};
use super::macros::Fuel;
use super::origin::{ArgumentSource, OperandSource, RustOrigin, Symbols};
use super::template::TemplateExpander;
use super::text::Text;
use super::types::{Borrow, Resolver, TypeExpr, bare};
use super::walk::{AsmCall, CrateIndex};
use crate::block::{
    Asm, Constant, Direction, Kind, Language, Operand, OperandKind, Promise, Settings, Signatures,
    SkipReason, Template, Type, TypeKind, Value,
};

const OPTIONS: [Promise; 6] = [
    Promise::Pure,
    Promise::NoMem,
    Promise::ReadOnly,
    Promise::PreservesFlags,
    Promise::NoReturn,
    Promise::NoStack,
];

/// Makes the blocks of one crate.
pub(super) struct Builder<'a, 's> {
    pub(super) krate: CrateIndex<'a>,
    solver: &'s Solver<'a>,
    symbols: Arc<Symbols>,
    settings: FxHashSet<Arc<Settings>>,
    signatures: FxHashMap<Triple, Arc<Signatures>>,
    /// What the crate's templates have expanded to, beyond what is free.
    tokens_spent: usize,
    /// The sites that have been charged for. One that ran into the limit has the reason.
    charged: FxHashMap<*const AsmCall, Option<SkipReason>>,
}

impl<'a, 's> Builder<'a, 's> {
    pub(super) fn new(mut krate: CrateIndex<'a>, solver: &'s Solver<'a>) -> Self {
        let symbols = Arc::new(std::mem::take(&mut krate.symbols));
        let (settings, signatures, charged) = Default::default();
        Self { krate, solver, symbols, settings, signatures, tokens_spent: 0, charged }
    }

    /// The block, or why there is none. `facts` gets each condition that shaped it, as it turned out.
    pub(super) fn build(
        &mut self,
        site: &AsmCall,
        build: &Configuration,
        facts: &mut Vec<Condition>,
    ) -> Result<RustOrigin, SkipReason> {
        let solver = self.solver;
        let mut holds = |condition: &Condition| {
            let extra = condition.given(&site.context.condition);
            let holds = solver.holds(&extra, build);
            if extra != Condition::ALWAYS {
                facts.push(if holds { extra } else { extra.not() });
            }
            holds
        };
        let arguments = site.arguments.as_ref().map_err(SkipReason::clone)?;
        let (arguments, hidden): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|argument| holds(&argument.condition));
        let is_template = |it: &&arguments::Argument| matches!(it.kind, ArgumentKind::Template(_));
        let text = self.template(site, &arguments, &mut holds)?;

        let extent = |span| self.krate.sources.extent(span);
        let close = site
            .written
            .with_bytes(site.written.bytes.end.saturating_sub(1)..site.written.bytes.end);
        let (mut operands, mut sources, mut abis, mut options) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut last_template = None;
        for argument in arguments {
            let source = ArgumentSource {
                first: extent(argument.first),
                end: argument.comma.map_or(close.clone(), extent),
            };
            match &argument.kind {
                ArgumentKind::Template(_) => last_template = Some(source),
                ArgumentKind::Operand { name, keyword, operand } => {
                    let names = &site.context.names;
                    let mut built = self.operand(operand, site, build, &mut holds);
                    (built.name, built.value.is_isolated) = (name.clone(), argument.is_isolated);
                    operands.push(built);
                    let can_be_updated = matches!(operand, arguments::Operand::Register { value, .. }
                        if names.variable(value).is_some_and(|local| local.can_be_updated));
                    sources.push(OperandSource {
                        argument: source,
                        keyword: extent(*keyword),
                        can_be_updated,
                    });
                }
                ArgumentKind::ClobberAbis(list) => abis.extend(list),
                ArgumentKind::Options(list) => options.extend(list),
            }
        }

        let mut promises = Vec::new();
        for option in &options {
            match OPTIONS.into_iter().find(|promise| *option == promise.name()) {
                Some(promise) => promises.push((promise, extent(option.span()))),
                None if *option == "att_syntax" || *option == "raw" || *option == "may_unwind" => {}
                None => return Err(SkipReason::Malformed(format!("unknown option `{option}`"))),
            }
        }
        let clobber_abis = abis.iter().map(|abi| extent(abi.span())).collect();
        let has = |name| options.iter().any(|option| *option == name);
        let template = if has("raw") {
            Template::verbatim(text.value)
        } else {
            format::split(text.value, &operands).map_err(SkipReason::Malformed)?
        };
        let kind = match site.kind {
            AsmMacro::Global => Kind::FileScope,
            _ if site.kind == AsmMacro::Naked || site.context.function.is_naked => Kind::Naked,
            _ => Kind::Extended,
        };
        let mut asm =
            Asm::new(self.settings(site, build, has("att_syntax")), Language::Rust, kind, template);
        asm.operands = operands;
        asm.clobber_abis = abis.iter().map(|abi| abi.value()).collect();
        if kind == Kind::Extended {
            asm.promises = promises.iter().map(|(promise, _)| *promise).collect();
        }
        asm.function = site.context.function.facts.clone();
        asm.function.has_fence = site.context.function.has_fence.get();
        let target = &build.platform.triple;
        asm.function.signature = site.context.function.prototype.as_ref().map(|prototype| {
            let holds = |condition: &Condition| solver.holds(condition, build);
            let CrateIndex { items, scopes, .. } = &self.krate;
            Resolver::new(items, scopes, &holds, target).signature(prototype)
        });
        let signatures = (kind == Kind::FileScope).then(|| {
            let all = || Arc::new(self.krate.signatures(solver, target));
            self.signatures.entry(target.clone()).or_insert_with(all).clone()
        });
        Ok(RustOrigin {
            asm: Arc::new(asm),
            name: site.name.clone(),
            written: site.written.clone(),
            call: site.context.call.clone(),
            function: site.context.function.first_site,
            is_in_exported_macro: self
                .krate
                .exported
                .iter()
                .any(|body| body.contains(&site.written)),
            has_hidden_template: hidden.iter().any(is_template),
            has_hidden_operand: !hidden.iter().all(is_template),
            segments: text.segments,
            last_template,
            operands: sources,
            clobber_abis,
            promises,
            symbols: self.symbols.clone(),
            signatures,
            shared: OnceLock::new(),
        })
    }

    /// The template strings, joined by newlines.
    fn template(
        &mut self,
        site: &AsmCall,
        arguments: &[&arguments::Argument],
        holds: &mut dyn FnMut(&Condition) -> bool,
    ) -> Result<Text, SkipReason> {
        // A site is built for many configurations, and charged for the first.
        let share = MAX_CRATE_TOKENS + self.krate.sources.bytes() * TOKENS_PER_SOURCE_BYTE;
        let allowed = match self.charged.get(&std::ptr::from_ref(site)) {
            Some(Some(why)) => return Err(why.clone()),
            Some(None) => MAX_EXPANSION_TOKENS,
            None => share
                .saturating_sub(self.tokens_spent)
                .clamp(FREE_TEMPLATE_TOKENS, MAX_EXPANSION_TOKENS),
        };
        let mut fuel = Fuel(allowed);
        let mut expander =
            TemplateExpander { krate: &mut self.krate, site, holds, fuel: &mut fuel };
        let mut text = Text::default();
        let templates = arguments.iter().filter_map(|argument| match &argument.kind {
            ArgumentKind::Template(template) => Some(template),
            _ => None,
        });
        let outcome = templates.enumerate().try_for_each(|(index, template)| {
            text.value.extend((index > 0).then_some('\n'));
            expander.append(template, &mut text)
        });
        let spent = allowed - fuel.0;
        let runaway = outcome.clone().err().filter(|why| matches!(why, SkipReason::Limit(_)));
        if runaway.is_some() || !self.charged.contains_key(&std::ptr::from_ref(site)) {
            self.tokens_spent += spent.saturating_sub(FREE_TEMPLATE_TOKENS);
            self.charged.insert(site, runaway);
        }
        outcome.map(|()| text)
    }

    fn operand(
        &self,
        operand: &arguments::Operand,
        site: &AsmCall,
        build: &Configuration,
        note_condition: &mut dyn FnMut(&Condition) -> bool,
    ) -> Operand {
        let (names, CrateIndex { items, scopes, .. }) = (&site.context.names, &self.krate);
        let holds = |condition: &Condition| self.solver.holds(condition, build);
        let resolver = || Resolver::new(items, scopes, &holds, &build.platform.triple);
        let ty = |expression| resolver().ty(&names.of_value(expression));
        let mut value = |expression| {
            let (mut constants, ty_expr) = (resolver(), names.of_value(expression));
            let outermost = site.context.call.as_ref().and_then(|call| call.chain().last());
            constants.call_line = outermost.map(|call| call.name.location().line);
            let fits = |value: &i128| (i64::MIN.into()..=u64::MAX.into()).contains(value);
            let integer = constants.integer(expression, names).filter(fits);
            constants.predicates.take().iter().for_each(|it| _ = note_condition(it));
            Value {
                ty: resolver().ty(&ty_expr),
                constant: integer.map(|value| Constant::Integer(value as i64)),
                convention: resolver().convention(&ty_expr).map(|name| name.to_string()),
                object: resolver().object(&ty_expr),
                ..Value::default()
            }
        };
        match operand {
            arguments::Operand::Register { direction, register, value: input, output } => {
                let discarded = matches!(bare(output.as_deref().unwrap_or(input)), Expr::Infer(_));
                let kind = OperandKind::Register {
                    direction: *direction,
                    register: register.clone(),
                    discarded,
                };
                let output_type = output.as_deref().filter(|_| !discarded).map(|output| {
                    if resolver().is_bare_number(&names.of_value(output)) {
                        Type::default()
                    } else {
                        ty(output)
                    }
                });
                let mut value = value(input);
                let receiver = names.of_value(output.as_deref().unwrap_or(input));
                if *direction != Direction::In && resolver().may_be_uninitialised(&receiver) {
                    value.read_later = Some(false);
                }
                // rustc makes both sides the same size.
                let is_inferred = resolver().is_bare_number(&names.of_value(input));
                if let Some(output) = output_type.filter(|_| value.ty.size.is_none() || is_inferred)
                {
                    value.ty.size = output.size;
                }
                Operand { output_type, ..Operand::new(kind, value) }
            }
            arguments::Operand::Const(expression) => {
                Operand::new(OperandKind::Const, value(expression))
            }
            arguments::Operand::Sym(expression) => {
                let constant = match bare(expression) {
                    Expr::Path(path) => {
                        Some(Constant::Symbol(names.name(&path.path).last.to_string()))
                    }
                    _ => None,
                };
                let convention = value(expression).convention;
                let address = TypeExpr::Pointer(names.of_value(expression).into(), Borrow::Raw);
                let object = resolver()
                    .object(&address)
                    .filter(|_| ty(expression).kind != TypeKind::Function);
                Operand::new(
                    OperandKind::Sym,
                    Value { constant, convention, object, ..Value::default() },
                )
            }
            arguments::Operand::Label(_) => Operand::new(OperandKind::Label, Value::default()),
        }
    }

    fn settings(
        &mut self,
        site: &AsmCall,
        build: &Configuration,
        is_att_syntax: bool,
    ) -> Arc<Settings> {
        let mut settings = Settings::new(build.platform.triple.clone());
        let assembly = &settings.target.cpu().assembly;
        settings.intel_syntax = assembly.has_intel_syntax && !is_att_syntax;
        settings.thumb =
            assembly.has_thumb && site.context.function.is_thumb.unwrap_or(settings.thumb);
        settings.features = build.features().map(str::to_owned).collect();
        settings.assembler = Some(Flavor::Llvm);
        // A condition on anything but the platform may stand for a CPU that has more, and the
        // assembler sees an inline function only where it is called.
        let options = &self.krate.options;
        if options.target.is_some()
            && options.cfg.iter().all(|(name, _)| name != "target_feature")
            && site.context.condition.is_about_platform()
            && !site.context.function.is_emitted_on_use
            && !(site.context.is_in_branch || site.context.is_for_other_crates)
        {
            settings.assembler_options = AssemblerOptions::new(&settings.target);
        }
        settings.include_folders = self.krate.options.folder.iter().cloned().collect();
        let shared = self.settings.get(&settings).cloned().unwrap_or_else(|| Arc::new(settings));
        self.settings.insert(shared.clone());
        shared
    }
}
