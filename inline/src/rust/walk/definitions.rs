//! The definitions of structs, unions and enums.

use proc_macro2::{Ident, TokenTree};

use super::Walker;
use crate::rust::cfg::Attributes;
use crate::rust::scope::ScopeKind;
use crate::rust::tokens::is_word;
use crate::rust::types::{Record, Repr, TypeItem, ValueItem};

impl Walker<'_, '_> {
    pub(super) fn record<'f>(
        &mut self,
        attributes: &[syn::Attribute],
        name: &Ident,
        fields: impl Iterator<Item = &'f syn::Field>,
        is_union: bool,
    ) {
        let repr = repr(&self.attributes(attributes)).unwrap_or_default();
        let fields = fields.enumerate().map(|(index, field)| {
            let name = field.ident.as_ref().map_or_else(|| index.to_string(), Ident::to_string);
            (name, Attributes::of(&field.attrs).condition, self.context.names.of_type(&field.ty))
        });
        self.declare_type(
            name,
            TypeItem::Record(Record { fields: fields.collect(), repr, is_union }),
        );
    }

    /// Of an enum without fields: its variants' values, and its integer type if it states one.
    pub(super) fn enumeration(&mut self, item: &syn::ItemEnum) {
        let attributes = self.attributes(&item.attrs);
        let is_plain = |variant: &syn::Variant| {
            variant.fields.is_empty()
                && Attributes::of(&variant.attrs).condition == Default::default()
        };
        if !item.variants.iter().all(is_plain) {
            return;
        }
        if let [TokenTree::Ident(integer)] = &attributes.arguments("repr").collect::<Vec<_>>()[..]
            && attributes.is_unconditional("repr")
            && integer != "C"
        {
            self.declare_type(
                &item.ident,
                TypeItem::Alias(self.context.names.named(&integer.to_string())),
            );
        }
        self.enter(ScopeKind::Type(item.ident.to_string()));
        let (mut last, mut since) = (None, 0);
        for variant in &item.variants {
            if let Some((_, value)) = &variant.discriminant {
                (last, since) = (Some(Box::new(value.clone())), 0);
            }
            self.declare_value(&variant.ident, ValueItem::Variant(last.clone(), since));
            since += 1;
        }
    }
}

/// `None` if it depends on the configuration, or cannot be read.
fn repr(attributes: &Attributes) -> Option<Repr> {
    let tokens: Vec<_> = attributes.arguments("repr").collect();
    let number = |word| {
        let Some(at) = tokens.iter().position(|token| is_word(token, word)) else {
            return Some(None);
        };
        match tokens.get(at + 1) {
            Some(TokenTree::Group(value)) => {
                syn::parse2::<syn::LitInt>(value.stream()).ok()?.base10_parse().ok().map(Some)
            }
            _ => Some(Some(1)),
        }
    };
    let is_fixed = tokens.iter().any(|token| is_word(token, "C") || is_word(token, "transparent"));
    attributes.is_unconditional("repr").then_some(Repr {
        is_known: true,
        is_fixed,
        packed: number("packed")?,
        align: number("align")?,
    })
}
