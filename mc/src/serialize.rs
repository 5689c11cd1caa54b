//! `Serialize` for the types that cannot derive it.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::{Context, Name, RegisterList, Word};

impl Serialize for Name<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_str_lossy())
    }
}

impl Serialize for Word {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl Serialize for RegisterList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// The lists `symbols`, `sections` and `files`, which the ids in events are indices into.
impl Serialize for Context {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut tables, sources) = (serializer.serialize_struct("Context", 3)?, self.sources());
        tables
            .serialize_field("symbols", &Vec::from_iter(self.symbols().map(|it| self.name(it))))?;
        tables.serialize_field("sections", &Vec::from_iter(self.sections().map(|it| it.1)))?;
        tables.serialize_field(
            "files",
            &Vec::from_iter(sources.files().map(|it| sources.file_name(it))),
        )?;
        tables.end()
    }
}

pub(crate) fn text<S: Serializer>(
    bytes: &impl AsRef<[u8]>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    Name(bytes.as_ref()).serialize(serializer)
}

pub(crate) fn optional_text<S: Serializer>(
    bytes: &Option<impl AsRef<[u8]>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    bytes.as_ref().map(|it| Name(it.as_ref())).serialize(serializer)
}
