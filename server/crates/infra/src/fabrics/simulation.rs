//! The real scheduler on a real database, with random graphs, outcomes and interventions. The test stands in for the
//! workers.

use std::{collections::HashSet, path::Path};

use fastrand::Rng;
use lockhouse_domain::{FabricId, RunId, ServiceId, WorkspaceName};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{
    Ctx, Json, Kernel, KernelSettings, catalogue,
    db::Migrations,
    identity::{self, users},
};
use sqlx::migrate::Migrator;

use super::*;
use crate::{
    runs::{self, Run, Status as RunStatus},
    workspaces::{self, Automation, Workspace},
};

const SEEDS: u64 = 12;

struct World {
    ctx: Ctx,
    name: WorkspaceName,
    rng: Rng,
    /// Every run that a check has met.
    seen: HashSet<RunId>,
    /// The members whose last apply was not a destroy that succeeded.
    standing: HashSet<String>,
}

async fn admin(data_dir: &Path) -> Ctx {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../migrations");
    let read = async |name| Migrator::new(folder.join(name)).await.unwrap();
    let migrations = Migrations { sqlite: read("sqlite").await, postgres: read("postgres").await };
    let (config, master_key, clock) = Default::default();
    let settings = KernelSettings { data_dir: data_dir.join("data"), config, master_key, clock };
    let kernel = Kernel::open(settings, &migrations).await.unwrap();
    let new = users::NewUser { name: "builder".parse().unwrap(), groups: Vec::new(), admin: true };
    users::add(&Ctx::system(&kernel, None), new).await.unwrap();
    let user = identity::user_by_name(kernel.db(), &"builder".parse().unwrap()).await.unwrap();
    let ctx = Ctx::for_user(&kernel, user).await.unwrap();
    catalogue::apply(&ctx, "service.toml", "id = 'platform'\nowners = ['user:builder']").await.unwrap();
    ctx
}

impl World {
    async fn start(ctx: &Ctx, seed: u64) -> Self {
        let (mut rng, service) = (Rng::with_seed(seed), "platform".parse::<ServiceId>().unwrap());
        let name: WorkspaceName = format!("site{seed}").parse().unwrap();
        let mut fabric = Fabric::new(ctx, name.clone(), "test".to_owned(), vec![service.clone()]).unwrap();
        let mut tx = ctx.begin().await.unwrap();
        store::save(&mut tx, &mut fabric).await.unwrap();
        // Shuffled, so that the order of names says nothing about the order of members.
        let mut names: Vec<_> = (0..rng.usize(2..11)).map(|at| format!("m{at}")).collect();
        rng.shuffle(&mut names);
        let mut members = Vec::new();
        for (at, own) in names.iter().enumerate() {
            let blank = Workspace::blank(ctx, model::workspace_name(&name, own).unwrap(), service.clone());
            let workspace = Workspace { fabric: Some(name.to_string()), automation: Json(Automation::none()), ..blank };
            workspaces::store::save(&mut tx, &workspace).await.unwrap();
            let needs = Json(names[..at].iter().filter(|_| rng.u8(..3) == 0).cloned().collect());
            let new = Member::new(&fabric, own.clone(), service.clone());
            members.push(Member { workspace_id: Some(workspace.id), needs, is_pending: false, ..new });
        }
        acts::go_on(ctx, &fabric, &mut members, rng.bool());
        schedule::arrange(&mut tx, fabric, members).await.unwrap();
        tx.commit_bookkeeping().await.unwrap();
        Self { ctx: ctx.clone(), name, rng, seen: HashSet::new(), standing: HashSet::new() }
    }

    async fn read(&self) -> (Fabric, Vec<Member>) {
        let fabric = store::by_name(self.ctx.db(), &self.name).await.unwrap();
        let members = store::members(self.ctx.db(), &fabric.id).await.unwrap();
        (fabric, members)
    }

    /// Asserts all that holds between two steps, and returns the runs that have not ended.
    async fn check(&mut self) -> Vec<(String, Run)> {
        let (fabric, members) = self.read().await;
        let (order, mut open) = (schedule::order(&fabric, &members).unwrap(), Vec::new());
        for (member, leaders) in members.iter().zip(&order.leaders) {
            let unmet = leaders.iter().filter(|&&leader| members[leader].status != MemberStatus::Done).count();
            assert_eq!(member.unmet, unmet as i64, "{member:?}");
            let is_idle = member.status == MemberStatus::Waiting && unmet == 0;
            assert!(!is_idle || fabric.is_stopped, "it could have started: {member:?}");
            assert!(member.status != MemberStatus::Done || unmet == 0, "it is done too early: {member:?}");
            let runs = runs::store::unfinished(self.ctx.db(), member.workspace_id.as_ref().unwrap()).await.unwrap();
            let ids: Vec<_> = runs.iter().map(|run| &run.id).collect();
            assert_eq!(ids, Vec::from_iter(member.run_id.iter().filter(|_| member.has_open_run())), "{member:?}");
            for run in runs {
                if self.seen.insert(run.id.clone()) {
                    assert!(unmet == 0 && !fabric.is_stopped, "it started out of turn: {member:?}");
                    assert_eq!(run.options.mode == PlanMode::Destroy, fabric.aim != Aim::Build);
                }
                open.push((member.name.clone(), run));
            }
        }
        assert_eq!(fabric.status.is_moving(), members.iter().any(|member| member.status == MemberStatus::Running));
        open
    }

    /// Does what a worker or a person would do next with the run.
    async fn advance(&mut self, member: String, mut run: Run, may_fail: bool) {
        let fails = may_fail && self.rng.u8(..6) == 0;
        run.status = match run.status {
            RunStatus::Queued => RunStatus::Planning,
            RunStatus::Planning if run.stop.is_some() => RunStatus::Canceled,
            RunStatus::NeedsConfirmation if fails => RunStatus::Discarded,
            _ if fails => RunStatus::Failed,
            RunStatus::Planning if !run.options.auto_confirm => RunStatus::NeedsConfirmation,
            RunStatus::Applying => RunStatus::Applied,
            _ => RunStatus::Applying,
        };
        if run.status == RunStatus::Applying {
            run.apply_started_at = Some(self.ctx.now());
            self.standing.insert(member);
        } else if run.status == RunStatus::Applied && run.options.mode == PlanMode::Destroy {
            let (_, members) = self.read().await;
            let needs_it = |other: &Member| other.needs.contains(&member) && self.standing.contains(&other.name);
            assert!(!members.iter().any(needs_it), "{member} was destroyed under a member that needs it");
            self.standing.remove(&member);
        }
        let mut tx = self.ctx.begin().await.unwrap();
        runs::store::save(&mut tx, &mut run).await.unwrap();
        run_changed(&mut tx, &run).await.unwrap();
        tx.commit_bookkeeping().await.unwrap();
    }

    async fn change_a_contract(&mut self) {
        let member = self.rng.choice(self.read().await.1).unwrap();
        let mut tx = self.ctx.begin().await.unwrap();
        let workspace = workspaces::store::by_id(&mut tx, &member.workspace_id.unwrap()).await.unwrap();
        assert!(take_change(&mut tx, &workspace).await.unwrap());
        tx.commit_bookkeeping().await.unwrap();
    }

    async fn tend(&self, fabric: FabricId) {
        tending::tend(self.ctx.clone(), tending::Tend { fabric }).await.unwrap();
    }

    async fn stir(&mut self) {
        for _ in 0..self.rng.usize(..50) {
            let (open, fabric) = (self.check().await, self.read().await.0);
            match (self.rng.u8(..20), self.rng.choice(open)) {
                (0, _) if !matches!(fabric.status, Status::Built | Status::Destroyed) => {
                    stop(&self.ctx, &self.name).await.unwrap();
                }
                (1, _) => self.change_a_contract().await,
                (2, _) => self.tend(fabric.id).await,
                (3, _) | (_, None) => {
                    resume(&self.ctx, &self.name, Go { yes: self.rng.bool(), revision: None }).await.unwrap();
                }
                (_, Some((member, run))) => self.advance(member, run, true).await,
            }
        }
    }

    /// With no more failures, one resume is enough.
    async fn finish(&mut self, wanted: Status) {
        self.check().await;
        resume(&self.ctx, &self.name, Go::default()).await.unwrap();
        loop {
            let open = self.check().await;
            match self.rng.choice(open) {
                Some((member, run)) => self.advance(member, run, false).await,
                None => break assert_eq!(self.read().await.0.status, wanted),
            }
        }
    }
}

#[tokio::test]
async fn whatever_happens_members_keep_their_order_and_none_idles() {
    let folder = tempfile::tempdir().unwrap();
    let ctx = admin(folder.path()).await;
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut world = World::start(&ctx, seed).await;
        world.stir().await;
        // The others are torn down in the middle of their build.
        if seed % 2 == 0 {
            world.finish(Status::Built).await;
            assert_eq!(world.standing.len(), world.read().await.1.len());
        }
        world.check().await;
        let code = review(&ctx, &world.name, Reach::All).await.unwrap().code;
        destroy(&ctx, &world.name, Reach::All, &code).await.unwrap();
        world.stir().await;
        world.finish(Status::Destroyed).await;
        assert_eq!(world.standing, HashSet::new());
    }
}
