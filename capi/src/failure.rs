//! The message of the last failure, and the barrier that no panic passes.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs `work`. If it fails or panics, keeps the message and gives `None`.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, String>) -> Option<T> {
    let message = match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(message)) => message,
        Err(_) => "an internal error in asmlens".into(),
    };
    let escape = |character: char| match character {
        '\n' => character.to_string(),
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    let message = CString::new(message.chars().map(escape).collect::<String>());
    // A thread that is ending has nowhere to keep it.
    let _ = MESSAGE.try_with(|kept| kept.replace(message.unwrap_or_default()));
    None
}

pub(crate) fn message() -> *const c_char {
    MESSAGE.try_with(|kept| kept.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_message() {
        assert_eq!(guarded::<()>(|| panic!("a bug")), None);
        MESSAGE.with_borrow(|message| assert_eq!(**message, *c"an internal error in asmlens"));
    }

    #[test]
    fn a_message_survives_a_zero_byte() {
        assert_eq!(guarded::<()>(|| Err("a\0b".into())), None);
        MESSAGE.with_borrow(|message| assert_eq!(**message, *c"a\\u{0}b"));
    }
}
