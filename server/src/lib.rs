//! The language server of `asmlens server`. It answers only about asm, so it runs beside clangd and
//! rust-analyzer.
//!
//! ```
//! use asmlens_server::{Ending, serve};
//!
//! let exit = r#"{"jsonrpc":"2.0","method":"exit"}"#;
//! let input = format!("Content-Length: {}\r\n\r\n{exit}", exit.len());
//! let ending = serve(std::io::Cursor::new(input), Vec::new(), Default::default())?;
//! assert_eq!(ending, Ending::Abandoned);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! One thread reads messages, one checks files, and one answers requests. The caller's owns all
//! state and gives each job a snapshot, so nothing waits for a compiler that does not need it.
//!
//! | Job | Modules |
//! | --- | --- |
//! | Messages in and out | `transport`, `server`, `client`, `worker` |
//! | The open files, and positions in them | `snapshot`, `text`, `uri` |
//! | Diagnostics, and when to renew them | `check`, `schedule` |
//! | Requests | `requests`, `actions`, `hover`, `navigation`, `rename`, `outline`, `completion` |
//! | An assembly file's names, and the files that share them | `assembly` |

mod actions;
mod assembly;
mod check;
mod client;
mod completion;
mod hover;
mod navigation;
mod outline;
mod rename;
mod requests;
mod schedule;
mod server;
mod snapshot;
mod text;
mod transport;
mod uri;
mod worker;

use std::io::{self, BufRead, Write};

use asmlens_project::Options;

/// How a connection ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The editor sent `shutdown` first.
    ShutDown,
    /// It sent `exit`, or closed the input, without that.
    Abandoned,
}

/// Serves one editor until it sends `exit` or closes `input`. Each file is checked with `options`.
///
/// The editor's root folder becomes the current folder of the process, since that is where `lint`
/// would run. It fails only if a stream does, or if `input` is not in the protocol's framing.
pub fn serve(
    input: impl BufRead + Send + 'static,
    mut output: impl Write,
    options: Options,
) -> io::Result<Ending> {
    server::run(Box::new(input), &mut output, options)
}
