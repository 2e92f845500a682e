//! Reads the command line. Help and mistakes obey `--json` like everything else.

use std::ffi::OsString;

use clap::{Parser, error::ErrorKind};
use serde_json::json;

use super::{
    Cli,
    console::{Console, Exit, wrong_usage},
    definition,
};

/// An `Err` has been reported already.
pub fn parse(arguments: Vec<OsString>) -> Result<Cli, Exit> {
    let error = match Cli::try_parse_from(&arguments) {
        Ok(cli) => return Ok(cli),
        Err(error) => error,
    };
    let json = arguments.iter().take_while(|argument| *argument != "--").any(|argument| argument == "--json");
    let (console, text) = (Console { json }, error.to_string());
    let outcome = match error.kind() {
        ErrorKind::DisplayHelp => {
            // Only now are the examples worth the time that it takes to add them.
            let help = definition().try_get_matches_from(&arguments).err().map_or(text, |help| help.to_string());
            console.print(&json!({ "help": help }), || help.clone())
        }
        ErrorKind::DisplayVersion => console.print(&json!({ "version": env!("CARGO_PKG_VERSION") }), || text.clone()),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand if !json => {
            console.note(&text);
            Ok(Exit::WrongUsage)
        }
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => Err(wrong_usage("a command is missing").hint(text)),
        // The stray word may be a secret, or a part of one that lacked its quotes.
        ErrorKind::UnknownArgument if may_hold_secret(&arguments) => {
            Err(wrong_usage("there is an unknown flag or one argument too many")
                .hint("quote a value that has spaces; --help lists the flags"))
        }
        _ => {
            let (message, advice) = text.trim().split_once("\n\n").unwrap_or((text.trim(), "try --help"));
            Err(wrong_usage(message.trim_start_matches("error: ")).hint(advice.trim().replace("\n\n", "\n")))
        }
    };
    Err(outcome.unwrap_or_else(|problem| console.refuse(problem)))
}

fn may_hold_secret(arguments: &[OsString]) -> bool {
    let command = arguments.iter().skip(1).find(|argument| *argument != "--json");
    command.is_some_and(|command| command == "var" || command == "login")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_well_formed_and_described() {
        fn check(command: &clap::Command) {
            assert!(command.get_about().is_some(), "{} has no description", command.get_name());
            command.get_subcommands().for_each(check);
        }
        Cli::command().debug_assert();
        check(&Cli::command());
    }
}
