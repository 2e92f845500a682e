//! A pull request's report, in Markdown and as commit statuses.

use lockhouse_domain::{
    Result,
    text::{counted, shortened},
};
use lockhouse_execution::{ChangeAction, PlanSummary, Shown};
use lockhouse_kernel::Ctx;

use crate::{
    contracts::{self, Note},
    markdown::{Code, fenced},
    policies::{self, Effect},
    runs::{self, Run, Status},
    vcs::{
        forges::{CommitStatus, Verdict},
        pulls::{self, Pull, State, Touched},
    },
};

const START: &str = "<!-- lockhouse:start -->";
const END: &str = "<!-- lockhouse:end -->";
const HEADING: &str = "## Testing done";
/// More than the markers and the heading take.
pub(super) const FRAME: usize = 200;
const FOLD: [&str; 2] = ["<details><summary>Changes</summary>\n\n", "\n</details>\n"];
const LONGEST_PROBLEM: usize = 1_500;
const LONGEST_NOTES: usize = 3_000;

pub(super) struct Summary {
    lead: String,
    page: String,
    parts: Vec<Part>,
}

/// One workspace.
struct Part {
    name: String,
    url: String,
    verdict: Verdict,
    /// Lockhouse's own words, with nobody's text in them.
    headline: String,
    problems: String,
    contracts: String,
    diff: String,
}

impl Summary {
    pub async fn of(ctx: &Ctx, public_url: &str, pull: &Pull) -> Result<Self> {
        let (page, mut parts) = (format!("{public_url}/pull-requests/{}", pull.id), Vec::new());
        let touched = pulls::touched(ctx.db().into(), pull).await?;
        let mut lead = format!("[Lockhouse]({page}) on {}.", Code::of(&pull.facts.commit));
        if touched.is_empty() {
            lead += " It touches no workspace.";
        } else if pull.facts.state == State::Open && touched.iter().any(|it| it.run.is_none()) {
            let (why, commit) = if pull.facts.is_fork {
                ("A fork's code runs only once a maintainer has read it and commented", pull.facts.commit.as_str())
            } else {
                ("To plan it, comment", "")
            };
            lead += &format!(" {why} {}.", Code::of(format!("lockhouse plan {commit}").trim()));
        } else if pull.facts.state == State::Open && pull.head.as_ref().is_some_and(|head| head.is_behind) {
            lead += " Its branch is behind the base, so a plan may show merged changes being undone.";
        }
        for it in touched {
            parts.push(Part::of(ctx, public_url, &page, it).await?);
        }
        Ok(Self { lead, page, parts })
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// One for each workspace, and one for all, which a branch can require.
    pub fn statuses(&self) -> Vec<CommitStatus> {
        let verdict = self.parts.iter().map(|part| part.verdict).max().unwrap_or(Verdict::Success);
        let some = counted(self.parts.iter().filter(|part| part.verdict == verdict).count(), "workspace");
        let description = match verdict {
            _ if self.is_empty() => "No workspace is touched".to_owned(),
            Verdict::Success => format!("{some} planned"),
            Verdict::Pending => format!("Waiting for {some}"),
            Verdict::Failure => format!("{some} failed"),
        };
        let each = self.parts.iter().map(|part| CommitStatus {
            context: format!("lockhouse/{}", part.name),
            verdict: part.verdict,
            description: shortened(&part.headline, 130),
            url: part.url.clone(),
        });
        each.chain([CommitStatus { context: "lockhouse".to_owned(), verdict, description, url: self.page.clone() }])
            .collect()
    }

    /// At most `most` bytes. Headlines and errors are kept before any diff, and failures before the rest.
    pub fn markdown(&self, most: usize) -> String {
        let more = |count: usize| format!("\n[{} more]({})\n", count, self.page);
        let mut room = most.saturating_sub(self.lead.len() + 1 + more(self.parts.len()).len());
        let mut parts: Vec<_> = self.parts.iter().collect();
        parts.sort_by_key(|part| part.verdict != Verdict::Failure);
        let head = |part: &Part| {
            format!(
                "\n**[{}]({})**: {}\n{}{}",
                Code::of(&part.name),
                part.url,
                part.headline,
                fenced("text", &part.problems, LONGEST_PROBLEM),
                fenced("text", &part.contracts, LONGEST_NOTES)
            )
        };
        let heads: Vec<_> = parts
            .iter()
            .map(|part| head(part))
            .take_while(|head| room.checked_sub(head.len()).inspect(|left| room = *left).is_some())
            .collect();
        let (mut text, mut diffs_left) =
            (format!("{}\n", self.lead), parts.iter().take(heads.len()).filter(|part| !part.diff.is_empty()).count());
        for (head, part) in heads.iter().zip(&parts) {
            text += head;
            let block = fenced("diff", &part.diff, (room / diffs_left.max(1)).saturating_sub(FOLD.concat().len() + 1));
            diffs_left -= usize::from(!part.diff.is_empty());
            if !block.is_empty() {
                let folded = ["\n", FOLD[0], &block, FOLD[1]].concat();
                room -= folded.len();
                text += &folded;
            }
        }
        text + &Some(parts.len() - heads.len()).filter(|left| *left > 0).map(more).unwrap_or_default()
    }
}

impl Part {
    async fn of(
        ctx: &Ctx,
        public_url: &str,
        page: &str,
        Touched { workspace, run, is_locked }: Touched,
    ) -> Result<Self> {
        let (problems, contracts, diff) = Default::default();
        let mut part = Self {
            name: workspace.name.to_string(),
            url: page.to_owned(),
            verdict: Verdict::Pending,
            headline: "not planned yet".to_owned(),
            problems,
            contracts,
            diff,
        };
        let Some(run) = run else { return Ok(part) };
        let run = runs::shown(ctx, run).await?;
        (part.verdict, part.headline) = standing(&run);
        part.headline += if is_locked { "; locked to this pull request" } else { "" };
        part.url = format!("{public_url}/runs/{}", run.id);
        if workspace.automation.counts_only {
            return Ok(part);
        }
        if let Some(failure) = run.failure.as_ref().filter(|failure| failure.class != policies::CLASS) {
            let place =
                failure.place.as_ref().map(|place| format!("{}:{}: ", place.file, place.line)).unwrap_or_default();
            part.problems = format!(
                "{place}{}\nNext step: {}\n{}",
                shortened(&failure.message, 800),
                failure.next_step,
                failure.link.as_deref().unwrap_or_default()
            );
        }
        let mut verdicts = policies::verdicts(ctx, &run).await?;
        verdicts.retain(|verdict| verdict.effect() != Effect::Passed);
        part.problems += policies::log_text(&verdicts).trim_start();
        part.contracts = Note::lines(&contracts::notes(ctx, &run.id).await?);
        let plan = runs::plan(ctx, &run.id).await?.unwrap_or_default();
        if !plan.undoes.is_empty() {
            let addresses: Vec<_> = plan.undoes.iter().map(|it| it.address.as_str()).collect();
            part.problems.insert_str(
                0,
                &format!("This undoes changes made by hand to: {}\n", shortened(&addresses.join(", "), 400)),
            );
        }
        part.diff = diff_of(plan);
        Ok(part)
    }
}

fn standing(run: &Run) -> (Verdict, String) {
    let counts = run
        .counts
        .as_ref()
        .map(|it| format!("{} to add, {} to change, {} to destroy", it.add, it.change, it.destroy))
        .unwrap_or_default();
    let policy = match run.policy.as_ref().filter(|it| it.overridden.is_none()).map(|it| it.effect) {
        Some(Effect::Held) => "; a policy denies it, so its apply needs an override",
        Some(Effect::Warned) => "; a policy warns of it",
        _ => "",
    };
    match run.status {
        Status::Queued | Status::Planning => (Verdict::Pending, "planning".to_owned()),
        Status::Planned => (Verdict::Success, format!("{counts}{policy}")),
        Status::NeedsConfirmation => {
            (Verdict::Pending, format!("waits for confirmation in Lockhouse: {counts}{policy}"))
        }
        Status::Applying => (Verdict::Pending, format!("applying: {counts}")),
        Status::Applied => (
            Verdict::Success,
            format!(
                "applied: {}",
                counts.replace("to add", "added").replace("to change", "changed").replace("to destroy", "destroyed")
            ),
        ),
        Status::NoChanges => (Verdict::Success, "nothing left to apply".to_owned()),
        Status::Failed => {
            (Verdict::Failure, format!("failed ({})", run.failure.as_ref().map_or("", |failure| &failure.class)))
        }
        status @ (Status::Canceled | Status::Discarded | Status::Interrupted) => (Verdict::Failure, status.to_string()),
    }
}

/// The summary has its sensitive values masked already.
fn diff_of(plan: PlanSummary) -> String {
    let value = |shown: &Shown| match shown {
        Shown::Absent => None,
        Shown::Unknown => Some("(known after apply)".to_owned()),
        Shown::Sensitive => Some("(sensitive)".to_owned()),
        Shown::Value(text) => Some(shortened(text, 300).replace('\n', " ")),
    };
    let change = |name: &str, before: &Shown, after: &Shown| {
        format!("{name} = {}", [value(before), value(after)].into_iter().flatten().collect::<Vec<_>>().join(" -> "))
    };
    let sign = |action| match action {
        ChangeAction::Create | ChangeAction::Import => '+',
        ChangeAction::Delete | ChangeAction::Replace | ChangeAction::Forget => '-',
        _ => '!',
    };
    let mut lines = Vec::new();
    for resource in &plan.resources {
        lines.push(format!("{} {} {}", sign(resource.action), resource.action, resource.address));
        for it in resource.attributes.iter().filter(|it| it.changed && resource.action != ChangeAction::Delete) {
            let mark = if it.after == Shown::Absent {
                " (removed)"
            } else if it.forces_replacement {
                " (forces replacement)"
            } else {
                ""
            };
            lines.push(format!("    {}{mark}", change(&it.path, &it.before, &it.after)));
        }
    }
    lines.extend(
        plan.outputs.iter().map(|it| format!("{} output {}", sign(it.action), change(&it.name, &it.before, &it.after))),
    );
    lines.join("\n")
}

/// The description with the report in it, or with none. All that its author wrote stays as it is.
pub(in crate::vcs) fn with_section(description: &str, report: Option<&str>) -> String {
    let own_line = |text: &str, marker: &str| {
        text.rmatch_indices(marker).map(|(at, _)| at).find(|at| *at == 0 || text[..*at].ends_with('\n'))
    };
    let marked =
        own_line(description, END).and_then(|end| Some((own_line(&description[..end], START)?, end + END.len())));
    // A template may have the heading already. The report then goes at the end of that section.
    let is_heading = |line: &&str| {
        line.starts_with('#')
            && line.trim_start_matches('#').trim().trim_end_matches(':').eq_ignore_ascii_case("testing done")
    };
    let starts = |from: usize| {
        description[from..]
            .split_inclusive('\n')
            .scan(from, |at, line| Some((std::mem::replace(at, *at + line.len()), line)))
    };
    let heading = starts(0).find(|(at, line)| is_heading(line) && marked.is_none_or(|(start, _)| *at < start));
    let (start, end) = marked.unwrap_or_else(|| {
        let next = heading.and_then(|(at, line)| {
            starts(at + line.len()).find(|(_, line)| line.starts_with("## ") || line.starts_with("# "))
        });
        let at = next
            .filter(|_| !description.contains("```") && !description.contains(END))
            .map_or(description.len(), |(at, _)| at);
        (at, at)
    });
    let (before, after) = (&description[..start], &description[end..]);
    let Some(report) = report else { return [before, after].concat() };
    let is_new = marked.is_none();
    let (gap_before, gap_after) =
        (if is_new && !before.is_empty() { "\n\n" } else { "" }, if is_new && !after.is_empty() { "\n\n" } else { "" });
    let heading = if heading.is_some() { String::new() } else { format!("{HEADING}\n\n") };
    format!("{before}{gap_before}{START}\n{heading}{}\n\n{END}{gap_after}{after}", report.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_keeps_its_own_heading() {
        let with = with_section("## Testing Done\r\nBy hand.\r\n## Risks\r\nNone.", Some("report"));
        assert_eq!(with, format!("## Testing Done\r\nBy hand.\r\n\n\n{START}\nreport\n\n{END}\n\n## Risks\r\nNone."));
    }

    #[test]
    fn whatever_the_author_wrote_survives_every_report() {
        let mut rng = fastrand::Rng::with_seed(10);
        let pieces = [
            "word",
            "é",
            "\n",
            "\r\n",
            "## Testing done\n",
            "## Other\n",
            "```\n",
            " <!-- lockhouse:end -->",
            "\n<!-- lockhouse:start -->\n",
        ];
        for _ in 0..3_000 {
            let own: String = (0..rng.usize(..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let first = with_section(&own, Some("FIRST"));
            let second = with_section(&first, Some("SECOND"));
            assert_eq!(second, first.replace("FIRST", "SECOND"), "{own:?}");
            assert_eq!(with_section(&second, None).replace('\n', ""), own.replace('\n', ""), "{own:?}");
        }
    }

    #[test]
    fn a_report_fits_with_its_failures_first_and_its_blocks_closed() {
        let mut rng = fastrand::Rng::with_seed(11);
        for _ in 0..300 {
            let part = |index: usize| Part {
                name: format!("ws-{index}"),
                url: "https://lockhouse.example.com/runs/1".to_owned(),
                verdict: if index == 0 { Verdict::Failure } else { Verdict::Success },
                headline: "planned".to_owned(),
                problems: if index == 0 { "THE ERROR".to_owned() } else { String::new() },
                contracts: String::new(),
                diff: "+ é\n".repeat(rng.usize(..3_000)),
            };
            let parts: Vec<_> = (0..60).rev().map(part).collect();
            let (summary, most) =
                (Summary { lead: "lead".to_owned(), page: "page".to_owned(), parts }, rng.usize(500..20_000));
            let text = summary.markdown(most);
            assert!(
                text.len() <= most && text.contains("THE ERROR") && text.matches("```").count().is_multiple_of(2),
                "{text}"
            );
            assert!(text.matches("**[").count() == 60 || text.contains(" more](page)"));
        }
    }
}
