//! Holds an instruction's operands against the forms that the table lists for its mnemonic.
//!
//! A form is `SIGNATURE:WHO:CAPABILITY:NUMBERS:REGISTERS`, less any empty fields at its end. The
//! signature has a token for each operand, with `|` between them and `#` for each number. `WHO` is `g`
//! or `l` if only GNU as or only LLVM takes it. The last two fields are the [rules](super::signature)
//! for each number and each register.
//!
//! The table does not list every form. But its generator tried each neighbour of a listed one: the
//! signatures with one token, or all occurrences of one, replaced by another of its class. So only
//! an unlisted neighbour is certain to be refused. In a class, `-` is the lack of a last operand.

use asmlens_mc::Flavor;

use super::{Refusal, Signature, Validator};

/// What the table says of a signature.
#[derive(Clone, Debug)]
pub(super) enum Verdict {
    /// The fields of its form, after the signature.
    Listed(&'static str),
    /// The end of a sentence that starts with the mnemonic.
    Refused(String),
    Unknown,
}

/// The most alternatives that a message offers.
const MAX_ALTERNATIVES: usize = 4;

impl Validator {
    /// The signature and the other fields of each form of `name`.
    fn forms(
        &self,
        name: &str,
        mode: &str,
    ) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let row = self.table().get(name, &format!("/{mode}")).unwrap_or_default();
        row.split_terminator(' ').map(|form| form.split_once(':').unwrap_or((form, "")))
    }

    /// The capability of each form of `name`. One that only GNU as takes has none recorded.
    pub(super) fn capabilities(
        &self,
        name: &str,
        mode: &str,
    ) -> impl Iterator<Item = &'static str> + use<> {
        self.forms(name, mode)
            .filter(|(_, fields)| !fields.starts_with('g'))
            .map(|(_, fields)| fields.split(':').nth(1).unwrap_or_default())
    }

    /// Whether `name` has forms in `mode`, and the CPU is known to lack them all.
    pub(crate) fn lacks_all_of(&self, name: &str, mode: &str) -> bool {
        self.isa.is_some()
            && self.capabilities(name, mode).map(|it| self.lacks(it)).min() == Some(true)
    }

    /// Checks that the CPU has some form of `name`. `shown` is the mnemonic as it was written.
    pub(crate) fn any_form(&self, name: &str, mode: &str, shown: &str) -> Result<(), Refusal> {
        match self.lacks_all_of(name, mode) {
            true => self.capabilities(name, mode).try_for_each(|it| self.require(it, shown)),
            false => Ok(()),
        }
    }

    /// Checks the operands of `name` in `mode`. `shown` is the mnemonic as it was written.
    pub(crate) fn form(
        &mut self,
        name: &str,
        mode: &str,
        signature: &Signature,
        shown: &str,
    ) -> Result<(), Refusal> {
        let key = [name, "/", mode, " ", &signature.text].concat();
        let verdict = match self.verdicts.get(&key) {
            Some(known) => known.clone(),
            None => {
                let verdict = self.look_up(name, mode, &signature.text);
                self.verdicts.entry(key).or_insert(verdict).clone()
            }
        };
        let mut fields = match verdict {
            Verdict::Listed(fields) => fields.split(':'),
            Verdict::Refused(why) => return Err(Refusal::by_both(format!("`{shown}` {why}"))),
            Verdict::Unknown => return self.any_form(name, mode, shown),
        };
        let [who, capability, numbers, registers] =
            [(); 4].map(|()| fields.next().unwrap_or_default());
        self.require(capability, shown)?;
        if let Some(why) = signature.broken_rule(numbers, registers) {
            return Err(Refusal::by_both(format!("`{shown}` {why}")));
        }
        let only = match who {
            "g" => Flavor::Gnu,
            "l" => Flavor::Llvm,
            _ => return Ok(()),
        };
        Err(Refusal::unless(only, &format!("this form of `{shown}`")))
    }

    fn look_up(&self, name: &str, mode: &str, signature: &str) -> Verdict {
        if let Some((_, fields)) = self.forms(name, mode).find(|form| form.0 == signature) {
            return Verdict::Listed(fields);
        }
        let classes = self.table().get("?", mode).unwrap_or_default();
        let class_of =
            |token| classes.split(' ').position(|class| class.split('|').any(|it| it == token));
        let written: Vec<&str> = signature.split_terminator('|').collect();
        // Where each neighbour differs first, whether only there, and what it has there.
        let mut mends = Vec::new();
        for (form, fields) in self.forms(name, mode) {
            let listed: Vec<&str> = form.split_terminator('|').collect();
            let (shorter, longer) = match listed.len() < written.len() {
                true => (&listed, &written),
                false => (&written, &listed),
            };
            if let Some((&last, rest)) = longer.split_last()
                && rest == &shorter[..]
                && class_of(last).is_some_and(|it| Some(it) == class_of("-"))
            {
                let plural = if listed.len() == 1 { "" } else { "s" };
                let (wanted, found) = (listed.len(), written.len());
                return Verdict::Refused(format!("takes {wanted} operand{plural}, not {found}"));
            }
            let differs = |&at: &usize| listed[at] != written[at];
            let Some(at) =
                (0..listed.len()).filter(|_| listed.len() == written.len()).find(differs)
            else {
                continue;
            };
            let (old, new) = (listed[at], written[at]);
            let is_single = listed[at + 1..] == written[at + 1..];
            let is_uniform = listed
                .iter()
                .map(|&it| if it == old { new } else { it })
                .eq(written.iter().copied());
            if (is_single || is_uniform)
                && class_of(old).is_some()
                && class_of(old) == class_of(new)
            {
                let is_portable = !fields.starts_with(['g', 'l']);
                mends.push(((is_portable, is_single, at), old));
            }
        }
        let Some(&(best @ (_, is_single, at), _)) = mends.iter().max_by_key(|it| it.0) else {
            return Verdict::Unknown;
        };
        let describe = self.rules.describe;
        let wanted = mends.iter().filter(|it| it.0 == best).map(|it| describe(it.1));
        let wanted: Vec<_> = wanted.take(MAX_ALTERNATIVES).collect();
        let place = if is_single { "here" } else { "in these places" };
        Verdict::Refused(format!(
            "takes {} {place}, not {}",
            wanted.join(" or "),
            describe(written[at])
        ))
    }
}
