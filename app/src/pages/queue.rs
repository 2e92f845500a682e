//! `/queue`.

use crate::Shell;
use crate::ui::*;

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// In the order in which they start.
    pub waiting: Vec<Run>,
    pub running: Vec<Run>,
    /// A list holds only its first runs.
    pub is_cut_short: bool,
    pub pools: Vec<Pool>,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub id: String,
    pub is_apply: bool,
    pub workspace: String,
    pub service: String,
    pub pool: String,
    /// Why it waits, or the name of its worker.
    pub about: String,
    pub since: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub name: String,
    pub workers: Vec<Worker>,
}

#[derive(Clone, Debug, Default)]
pub struct Worker {
    pub name: String,
    pub kind: &'static str,
    pub status: WorkerStatus,
    pub slots: i64,
    pub busy: i64,
    pub seen_at: i64,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum WorkerStatus {
    #[default]
    Ready,
    Draining,
    Lost,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let now = shell.now;
    let waiting = match model.waiting.is_empty() {
        true => none("No run that you may read is waiting."),
        false => Listing::new(shell, &model.waiting, "Next to start")
            .filter("workspace, service or pool", |it| [&it.workspace, &it.service, &it.pool])
            .sort("Longest wait", |it| it.since)
            .sort("Service", |it| &it.service)
            .at(&paging::Place::at("/queue", "waiting"))
            .table(&["Workspace", "Phase", "Pool", "Why it waits", "Queued"], |run| cells(now, run)),
    };
    let running = match model.running.is_empty() {
        true => none("No run that you may read is at work."),
        false => Listing::with_parameters(parameters!("running"), shell, &model.running, "First queued")
            .filter("workspace, service, pool or worker", |it| [&it.workspace, &it.service, &it.pool, &it.about])
            .sort("Longest at work", |it| it.since)
            .sort("Service", |it| &it.service)
            .at(&paging::Place::at("/queue", "at-work"))
            .table(&["Workspace", "Phase", "Pool", "Worker", "Began"], |run| cells(now, run)),
    };
    let manage = shell.is_admin.then(|| classed_link("button small", "/admin/pools", "Manage pools"));
    workflow::page(shell, "/queue")
        .lead("Services take turns, so that the burst of one holds up no other.")
        .actions(button_link(&shell.path, "Refresh"))
        .render(parts![
            model.is_cut_short.then(|| notice(Tone::Info, "Only the first runs are listed", "")),
            section("Waiting", waiting),
            section("At work", running),
            section_with("Workers", manage, workers(shell, &model.pools)),
        ])
}

fn cells(now: i64, run: &Run) -> Vec<Html> {
    parts![
        parts![row_link(&url::run(&run.id, ""), &run.workspace), detail(&run.service)],
        if run.is_apply { "Apply" } else { "Plan" },
        tag(&run.pool),
        &run.about,
        time::relative(now, run.since),
    ]
}

fn workers(shell: &Shell, pools: &[Pool]) -> Html {
    let row = |(pool, worker): &(&Pool, &Worker)| {
        let standing = match worker.status {
            WorkerStatus::Ready => status(Tone::Ok, "Ready"),
            WorkerStatus::Draining => status(Tone::Warning, "Draining"),
            WorkerStatus::Lost => status(Tone::Danger, "Lost"),
        };
        let load = format!("{} of {}", worker.busy, worker.slots);
        parts![
            parts![strong(&worker.name), detail(worker.kind)],
            tag(&pool.name),
            standing,
            load,
            time::relative(shell.now, worker.seen_at)
        ]
    };
    let all: Vec<_> = pools.iter().flat_map(|pool| pool.workers.iter().map(move |worker| (pool, worker))).collect();
    let window = Listing::with_parameters(parameters!("workers"), shell, &all, "Pool")
        .filter("worker or pool", |(pool, worker)| [&pool.name, &worker.name])
        .sort("Longest unseen", |(_, worker)| worker.seen_at)
        .at(&paging::Place::at("/queue", "workers"));
    let empty: Vec<_> = pools.iter().filter(|pool| pool.workers.is_empty()).map(|pool| pool.name.clone()).collect();
    parts![
        (!all.is_empty()).then(|| window.table(&["Worker", "Pool", "Status", "Busy", "Last seen"], row)),
        (!empty.is_empty()).then(|| {
            detail(prose(&format!(
                "There is no worker in {}. `lockhouse worker --pool NAME` starts one.",
                words::join(&empty, "or")
            )))
        }),
    ]
    .html()
}
