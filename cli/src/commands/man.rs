//! `asmlens man`: manual pages, made from the command line's own help.

use std::io::Write;
use std::path::PathBuf;

use clap::CommandFactory;
use clap_mangen::Man;

use crate::output;
use crate::status::{At, Result, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Write asmlens.1 and a page for each command into this folder, instead of printing the first
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let mut program = crate::Arguments::command().disable_help_subcommand(true);
    program.build();
    let Some(folder) = arguments.output else {
        let mut out = output::stdout();
        Man::new(program).render(&mut out)?;
        out.flush()?;
        return Ok(Status::Clean);
    };
    std::fs::create_dir_all(&folder).at(&folder)?;
    let commands = program.get_subcommands().filter(|command| !command.is_hide_set());
    for command in commands.chain([&program]) {
        let page = Man::new(command.clone()).source(concat!("asmlens ", env!("CARGO_PKG_VERSION")));
        let mut text = Vec::new();
        page.render(&mut text)?;
        output::write_file(&folder.join(page.get_filename()), &text)?;
    }
    Ok(Status::Clean)
}
