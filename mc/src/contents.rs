//! The bytes of an input, wherever they are kept.

use std::fmt;
use std::ops::Deref;

/// An input's bytes. Strings, vectors and slices convert into it.
pub struct Contents(Storage);

enum Storage {
    Owned(Vec<u8>),
    Held(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl Contents {
    /// The bytes that `holder` keeps, such as a mapped file's, without a copy.
    pub fn held_by(holder: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Storage::Held(Box::new(holder)))
    }
}

impl<T: Into<Vec<u8>>> From<T> for Contents {
    fn from(bytes: T) -> Self {
        Self(Storage::Owned(bytes.into()))
    }
}

impl Deref for Contents {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Owned(bytes) => bytes,
            Storage::Held(holder) => (**holder).as_ref(),
        }
    }
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Contents({} bytes)", self.len())
    }
}
