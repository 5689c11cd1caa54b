//! What the other asm of a unit takes up from a block.

use asmlens_inline::block::{Block, Edit, Kind};
use asmlens_targets::effects::Reg;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Reliance, is_declaration};
use crate::Rule;
use crate::draft::{Condition, Draft};
use crate::verdict::Verdict;

/// The blocks of one function, or those at file scope, by their indices in the unit.
#[derive(Default)]
struct Group {
    /// Those that a change of the function's code may break.
    fragile: Vec<usize>,
    last_to_take_direction: Option<usize>,
    last: usize,
}

/// A summary of a unit's blocks.
pub(crate) struct Neighbours<'a> {
    blocks: Vec<(&'a Block, &'a Verdict)>,
    groups: FxHashMap<Option<usize>, Group>,
    /// The registers that some block reads without declaring them.
    taken: FxHashSet<Reg>,
    /// The words in each template that are not its own labels.
    foreign_words: FxHashSet<&'a str>,
    /// The last block that does not assemble by itself.
    last_refused: Option<usize>,
}

fn group_of(block: &Block) -> Option<usize> {
    block.origin.function().filter(|_| block.asm.kind != Kind::FileScope)
}

impl<'a> Neighbours<'a> {
    pub(crate) fn new(blocks: impl Iterator<Item = (&'a Block, &'a Verdict)>) -> Self {
        let blocks: Vec<_> = blocks.collect();
        let (mut groups, mut taken) = (FxHashMap::<_, Group>::default(), FxHashSet::default());
        let mut foreign_words = FxHashSet::default();
        for (index, &(block, verdict)) in blocks.iter().enumerate() {
            let (group, footprint) =
                (groups.entry(group_of(block)).or_default(), &verdict.footprint);
            let is_unknown = verdict.skipped.is_some() || verdict.is_refused;
            group.fragile.extend((footprint.is_fragile || is_unknown).then_some(index));
            if footprint.takes_direction || is_unknown {
                group.last_to_take_direction = Some(index);
            }
            group.last = index;
            taken.extend(&footprint.taken);
            let own: FxHashSet<&str> = verdict.symbols.iter().map(String::as_str).collect();
            let words =
                block.asm.template.text.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
            foreign_words.extend(words.filter(|word| !own.contains(word)));
        }
        let last_refused = blocks.iter().rposition(|(_, verdict)| verdict.is_refused);
        Self { blocks, groups, taken, foreign_words, last_refused }
    }

    /// What other asm would lose by the fix of `draft`, which is one of block `index`.
    /// `inherits_state` says that an earlier block has left the assembler in another state.
    pub(crate) fn reliance(
        &self,
        index: usize,
        rule: Rule,
        draft: &Draft,
        inherits_state: bool,
    ) -> Option<Reliance> {
        let (block, verdict) = self.blocks[index];
        let group = &self.groups[&group_of(block)];
        let is_relied_on = match rule {
            Rule::NamedLabel => {
                let is_named = |name: &String| self.foreign_words.contains(name.as_str());
                return draft.subject.iter().any(is_named).then_some(Reliance::Label);
            }
            Rule::DirectionFlag => group.last_to_take_direction > Some(index),
            // A mode set at file scope reaches the asm in functions too.
            Rule::SyntaxNotRestored if block.asm.kind == Kind::FileScope => {
                inherits_state || self.blocks.len() > index + 1 || self.groups.len() > 1
            }
            _ if draft.condition == Condition::NotRestoredLater => {
                let continues = |(next, verdict): &(&Block, &Verdict)| {
                    group_of(next) == group_of(block) && !verdict.chooses_section
                };
                inherits_state
                    || self.last_refused > Some(index)
                    || match rule {
                        Rule::SectionNotRestored => {
                            self.blocks.get(index + 1).is_some_and(continues)
                        }
                        _ => group.last > index,
                    }
            }
            _ => {
                let edits = draft.safe_edits();
                let passes_on =
                    || verdict.footprint.named.iter().any(|reg| self.taken.contains(reg));
                edits.iter().any(is_declaration) && group.fragile.iter().any(|&it| it != index)
                    || edits.iter().any(|edit| matches!(edit, Edit::AddClobber(_))) && passes_on()
            }
        };
        is_relied_on.then_some(Reliance::Neighbour)
    }
}
