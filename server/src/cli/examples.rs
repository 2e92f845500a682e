//! Puts each line of `examples.txt` in the help of the command that it calls.

use clap::Command;

const EXAMPLES: &str = include_str!("examples.txt");

/// What an example passes to Lockhouse, without the shell's pipes and redirections.
fn call(example: &str) -> &str {
    let (_, rest) = example.split_once("lockhouse ").unwrap_or_default();
    [" | ", " > "].iter().fold(rest, |rest, sign| rest.split(sign).next().unwrap_or(rest))
}

pub fn added_to(root: Command) -> Command {
    let all: Vec<_> = EXAMPLES.lines().map(|line| (line, call(line).split(' ').collect::<Vec<_>>())).collect();
    add(root, &all.iter().map(|(line, words)| (*line, words.as_slice())).collect::<Vec<_>>())
}

/// Each example comes with the words that follow this command's name.
fn add(command: Command, examples: &[(&str, &[&str])]) -> Command {
    let is_own = |words: &[&str]| words.first().is_none_or(|word| command.find_subcommand(word).is_none());
    let own: Vec<_> = examples.iter().filter(|(_, words)| is_own(words)).map(|(line, _)| *line).collect();
    let command = command.mut_subcommands(|below| {
        let its = examples.iter().filter(|(_, words)| words.first() == Some(&below.get_name()));
        let its: Vec<_> = its.map(|(line, words)| (*line, &words[1..])).collect();
        add(below, &its)
    });
    let heading = match own.len() {
        0 => return command,
        1 => "Example",
        _ => "Examples",
    };
    let advice = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
    command.after_help(format!("{advice}{heading}:\n  {}", own.join("\n  ")))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::cli::{Cli, definition};

    #[test]
    fn every_example_is_a_valid_command_line() {
        let refusal = |example: &str| {
            let words = shlex::split(&format!("lockhouse {}", call(example))).unwrap();
            Cli::try_parse_from(words).err().map(|error| format!("{example}\n{error}"))
        };
        let refusals: Vec<_> = EXAMPLES.lines().filter_map(refusal).collect();
        assert!(refusals.is_empty(), "{}", refusals.join("\n"));
    }

    #[test]
    fn every_command_has_an_example_and_describes_its_arguments() {
        fn lacks(command: &Command, line: &str) -> Vec<String> {
            let line = format!("{line}{} ", command.get_name());
            let has_example = command.get_after_help().is_some_and(|text| text.to_string().contains(line.trim_end()));
            let bare = command.get_arguments().filter(|argument| argument.get_help().is_none());
            let mut found: Vec<_> =
                bare.map(|argument| format!("{line}has no help for {}", argument.get_id())).collect();
            found.extend(
                (!has_example && !command.is_subcommand_required_set()).then(|| format!("{line}has no example")),
            );
            found.extend(command.get_subcommands().flat_map(|below| lacks(below, &line)));
            found
        }
        let found = lacks(&definition(), "");
        assert!(found.is_empty(), "{}", found.join("\n"));
    }
}
