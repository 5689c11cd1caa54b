//! `asmlens server`: the language server, on standard input and output.

use std::io::{self, BufReader};
use std::path::PathBuf;

use asmlens_driver::process;
use asmlens_project::Options;
use asmlens_server::Ending;

use crate::lint::options::BuildArguments;
use crate::status::{At, Result, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The target to check for; may be repeated [default: the input's own, else this machine's]
    #[arg(long = "target", value_name = "TRIPLE")]
    targets: Vec<String>,

    /// The configuration to use [default: the nearest asmlens.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Some editors pass this to every server
    #[arg(long = "stdio", hide = true)]
    _stdio: bool,

    #[command(flatten)]
    build: BuildArguments,
}

pub(crate) fn run(Arguments { targets, config, build, .. }: Arguments) -> Result<Status> {
    let options = Options { targets, config, ..build.into_options() };
    let ending = asmlens_server::serve(BufReader::new(io::stdin()), io::stdout().lock(), options);
    let status = match ending.at("the connection to the editor") {
        Ok(Ending::ShutDown) => 0,
        Ok(Ending::Abandoned) => 1,
        Err(failure) => {
            crate::status::report(&failure);
            2
        }
    };
    // A check may still be running, and must leave no compiler or temporary folder behind.
    process::shut_down(|| std::process::exit(status))
}
