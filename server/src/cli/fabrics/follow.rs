//! Follows a fabric until it comes to rest, and ends with its exit status.

use std::{
    collections::HashMap,
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use lockhouse_api::{
    Client, Problem, Result,
    fabrics::{Fabric, FabricProgress, MemberCounts, ProgressQuery},
};

use super::{Wait, describe};
use crate::cli::console::{Console, Exit, Outcome};

const LONG_POLL: &str = "25s";
/// A large fabric changes many times a second.
const PAUSE: Duration = Duration::from_millis(250);
/// Long enough for the server to be restarted.
const OUTAGE_TO_OUTLAST: Duration = Duration::from_secs(60);
const BAR_WIDTH: usize = 24;

pub(super) async fn follow(client: &Client, console: Console, fabric: Fabric, wait: Wait) -> Outcome {
    let name = &fabric.name;
    if fabric.is_moving() && !wait.no_wait {
        console.note(&format!("Following {name}: {}/fabrics/{name}", client.url()));
        let is_terminal = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let display = Display { console, is_terminal };
        let followed = tokio::select! {
            followed = until_it_rests(client, display, &fabric) => followed,
            _ = tokio::signal::ctrl_c() => Err(Problem::new("detached", format!("stopped following {name}, which goes on"))
                .hint(format!("follow it again: lockhouse fabric watch {name}\nstop it: lockhouse fabric stop {name}"))),
        };
        display.draw("");
        followed?;
    }
    let detail = client.fabric(name).await?;
    console.print(&detail, || describe::outcome(&detail))?;
    Ok(match detail.fabric.status.as_str() {
        _ if wait.no_wait => Exit::Done,
        "built" | "destroyed" => Exit::Done,
        "failed" => Exit::Failed,
        _ => Exit::Waiting,
    })
}

async fn until_it_rests(client: &Client, display: Display, start: &Fabric) -> Result<()> {
    let (mut version, mut told, mut failing_since) = (start.version, HashMap::new(), None);
    display.draw(&bar(&start.counts));
    loop {
        let query = ProgressQuery { after: Some(version), wait: Some(LONG_POLL.to_owned()) };
        match client.fabric_progress(&start.name, &query).await {
            Ok(progress) => {
                display.show(&progress, &mut told);
                if !progress.fabric.is_moving() {
                    return Ok(());
                }
                (version, failing_since) = (progress.fabric.version, None);
            }
            Err(problem) if problem.is_passing() => {
                let since = failing_since.get_or_insert_with(|| {
                    display.line(&format!("warning: {problem}; trying again"));
                    Instant::now()
                });
                if since.elapsed() > OUTAGE_TO_OUTLAST {
                    return Err(problem);
                }
            }
            Err(problem) => return Err(problem),
        }
        tokio::time::sleep(PAUSE).await;
    }
}

#[derive(Clone, Copy)]
struct Display {
    console: Console,
    is_terminal: bool,
}

impl Display {
    /// Under a bar, only what needs a person gets a line of its own.
    fn show(self, progress: &FabricProgress, told: &mut HashMap<String, String>) {
        let MemberCounts { done, total, .. } = progress.fabric.counts;
        for member in &progress.changed {
            let is_news = told.insert(member.name.clone(), member.status.clone()).as_ref() != Some(&member.status);
            let is_routine =
                member.status == "waiting" || self.is_terminal && matches!(&*member.status, "running" | "done");
            if is_news && !is_routine {
                self.line(&format!("[{done}/{total}] {}: {}", member.name, describe::state(member)));
            }
        }
        self.draw(&bar(&progress.fabric.counts));
    }

    fn line(self, text: &str) {
        self.draw("");
        self.console.note(text);
    }

    /// Replaces the terminal's last line. `text` holds nothing from the server but numbers.
    fn draw(self, text: &str) {
        if self.is_terminal {
            let _ = write!(io::stderr(), "\r\x1b[K{text}");
        }
    }
}

fn bar(counts: &MemberCounts) -> String {
    let filled = BAR_WIDTH * counts.done / counts.total.max(1);
    let others = [
        (counts.running, "running"),
        (counts.needs_confirmation + counts.needs_owner, "paused"),
        (counts.failed, "failed"),
    ];
    let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}"));
    let (done, total, others) = (counts.done, counts.total, others.collect::<String>());
    format!("[{:-<BAR_WIDTH$}] {done}/{total} done{others}", "#".repeat(filled))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_fills_with_what_is_done() {
        let counts = MemberCounts {
            total: 12,
            waiting: 3,
            needs_owner: 1,
            running: 2,
            needs_confirmation: 1,
            failed: 0,
            done: 5,
        };
        assert_eq!(bar(&counts), "[##########--------------] 5/12 done, 2 running, 2 paused");
    }
}
