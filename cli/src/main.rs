//! The `asmlens` command.
//!
//! Each command is a module of [`commands`]. They share [`output`] for files,
//! [`terminal`] for messages, and [`status`] for how a run ends.

mod assembly;
mod commands;
mod link;
mod lint;
mod modules;
mod output;
mod place;
mod render;
mod rewrite;
mod signals;
mod status;
mod system;
mod table;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// Reads assembly the way the assembler will: lints inline asm, and makes LTO links come out right.
#[derive(Parser)]
#[command(
    name = "asmlens",
    version,
    after_help = "Exit status: 0 clean, 1 findings or errors in the input, 2 could not do the job."
)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,

    /// When to use colour; `auto` also heeds NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 100)]
    color: terminal::ColorMode,
}

fn main() -> ExitCode {
    let arguments = match commands::Command::of_rustc_wrapper() {
        Some(command) => Arguments { command, color: terminal::ColorMode::Auto },
        None => Arguments::parse(),
    };
    terminal::set_color_mode(arguments.color);
    arguments.command.run().unwrap_or_else(|failure| status::report(&failure)).into()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_command_line_is_consistent() {
        super::Arguments::command().debug_assert();
    }

    #[test]
    fn options_do_not_replace_a_commands_description() {
        let mut program = super::Arguments::command().disable_help_subcommand(true);
        let descriptions = |program: &clap::Command| -> Vec<_> {
            program.get_subcommands().map(|it| it.get_about().cloned()).collect()
        };
        let before = descriptions(&program);
        program.build();
        assert_eq!(descriptions(&program), before);
    }
}
