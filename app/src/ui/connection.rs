//! What the pages of targets and channels share.

use super::{Html, Part, Tone, announce, button, detail, list, notice, post_button, status, url, words};
use crate::{ConnectionTest, Shell};

pub fn health(error: Option<&String>, otherwise: impl Part) -> Html {
    match error {
        Some(error) => parts![status(Tone::Danger, "Failing"), detail(words::sentence(error))].html(),
        None => otherwise.html(),
    }
}

pub fn test_button(shell: &Shell, page: &str, name: &str, label: &str) -> Html {
    post_button(shell, &format!("{page}/{}/test", url::encode(name)), button(label).class("button small").about(name))
}

pub fn outcome(test: &ConnectionTest) -> Html {
    let checks = test.checks.iter().map(|(what, problem)| match problem {
        Some(problem) => {
            parts![status(Tone::Danger, "Cannot"), format!(" {what}"), detail(words::sentence(problem))].html()
        }
        None => parts![status(Tone::Ok, "Can"), format!(" {what}")].html(),
    });
    let (role, tone, verdict) = match test.checks.iter().all(|(_, problem)| problem.is_none()) {
        true => ("status", Tone::Ok, "passed"),
        false => ("alert", Tone::Danger, "failed"),
    };
    announce(role, notice(tone, format!("{} {verdict} the test", test.name), list("stack", checks)))
}
