//! The runs that wait and those at work, and the workers.

use lockhouse_app::{Section, pages::queue as page};
use lockhouse_execution::remote::WorkerKind;
use lockhouse_infra::{
    pools::{self, Worker, WorkerStatus},
    runs::{Status, line},
};

use crate::{PageResult, Routes, Visitor};

pub fn router() -> Routes {
    Routes::new().page("/queue", show)
}

async fn show(visitor: Visitor) -> PageResult {
    let ctx = &visitor.ctx;
    let (waiting, running, workers) =
        (line::waiting(ctx).await?, line::at_work(ctx).await?, pools::workers(ctx).await?);
    let is_cut_short = waiting.len().max(running.len()) as i64 == line::LONGEST_LIST;
    let waiting = waiting.into_iter().map(|run| page::Run {
        about: run.in_words(),
        id: run.id.to_string(),
        is_apply: run.status == Status::Applying,
        workspace: run.workspace.to_string(),
        service: run.service.to_string(),
        pool: run.pool,
        since: run.created_at.as_millis(),
    });
    let running = running.into_iter().map(|run| page::Run {
        about: run.worker.unwrap_or_else(|| "One that has left".to_owned()),
        id: run.id.to_string(),
        is_apply: run.status == Status::Applying,
        workspace: run.workspace.to_string(),
        service: run.service.to_string(),
        pool: run.pool,
        since: run.since.as_millis(),
    });
    let pools = pools::list(ctx).await?.into_iter().map(|pool| page::Pool {
        workers: workers.iter().filter(|it| it.pool == pool.name).map(worker).collect(),
        name: pool.name,
    });
    let model =
        page::Model { waiting: waiting.collect(), running: running.collect(), is_cut_short, pools: pools.collect() };
    visitor.show(Section::Infrastructure, page::render, &model).await
}

fn worker(worker: &Worker) -> page::Worker {
    page::Worker {
        name: worker.name.clone(),
        kind: match worker.kind {
            WorkerKind::Server => "Part of a server",
            WorkerKind::Remote => "Remote",
            WorkerKind::Kubernetes => "Starts Kubernetes Jobs",
        },
        status: match worker.status() {
            WorkerStatus::Ready => page::WorkerStatus::Ready,
            WorkerStatus::Draining => page::WorkerStatus::Draining,
            WorkerStatus::Lost => page::WorkerStatus::Lost,
        },
        slots: worker.slots,
        busy: worker.busy,
        seen_at: worker.seen_at.as_millis(),
    }
}
