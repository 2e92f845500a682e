use std::collections::BTreeSet;

use lockhouse_domain::{FabricId, Result, RunId, ServiceId, Time, UserId, WorkspaceId, WorkspaceName, word_enum};
use lockhouse_kernel::{
    Audit, Ctx, Json,
    notices::{Audience, Notice, Occasion},
};
use serde::{Deserialize, Serialize};

use super::Reach;

word_enum! {
    pub enum Status {
        Building = "building",
        TearingDown = "tearing_down",
        /// Nothing runs until a person accepts a member, confirms a plan or types a destroy code.
        Waiting = "waiting",
        Failed = "failed",
        Stopped = "stopped",
        Built = "built",
        Destroyed = "destroyed",
    }
}

impl Status {
    /// It will go on without a person.
    pub fn is_moving(self) -> bool {
        matches!(self, Self::Building | Self::TearingDown)
    }
}

word_enum! {
    pub enum Aim {
        Build = "build",
        Teardown = "teardown",
        /// The teardown of an ephemeral fabric whose time is up. It asks nobody.
        Expiry = "expiry",
    }
}

word_enum! {
    pub enum MemberStatus {
        /// For its turn.
        Waiting = "waiting",
        /// Its turn has come, and nobody with the right to run it has said so.
        NeedsOwner = "needs_owner",
        Running = "running",
        NeedsConfirmation = "needs_confirmation",
        Failed = "failed",
        /// Built, or destroyed, whichever is asked of it.
        Done = "done",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lifetime {
    pub since: Time,
    pub expires_at: Time,
    pub destroy_at: Time,
    pub(super) has_warned: bool,
    pub(super) has_expired: bool,
    pub(super) attempts: i64,
    pub retry_at: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Offer {
    pub code: String,
    pub to: UserId,
    pub reach: Reach,
    pub members: Vec<String>,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Fabric {
    pub id: FabricId,
    pub name: WorkspaceName,
    pub environment: String,
    pub(super) owner_id: UserId,
    pub owner: String,
    pub services: Json<Vec<ServiceId>>,
    pub status: Status,
    pub aim: Aim,
    pub is_stopped: bool,
    /// Rises with each file that changes it.
    pub revision: i64,
    /// Rises with each change to it or to a member.
    pub version: i64,
    pub lifetime: Option<Json<Lifetime>>,
    pub created_at: Time,
    /// Of the latest build, resume or teardown.
    pub started_at: Time,
    pub ended_at: Option<Time>,
}

impl Fabric {
    /// The caller owns it.
    pub(super) fn new(ctx: &Ctx, name: WorkspaceName, environment: String, services: Vec<ServiceId>) -> Result<Self> {
        let owner = ctx.user()?;
        Ok(Self {
            id: FabricId::random(),
            name,
            environment,
            owner_id: owner.id.clone(),
            owner: owner.name.to_string(),
            services: Json(services),
            status: Status::Building,
            aim: Aim::Build,
            is_stopped: false,
            revision: 0,
            version: 0,
            lifetime: None,
            created_at: ctx.now(),
            started_at: ctx.now(),
            ended_at: None,
        })
    }

    pub fn destroys(&self, member: &Member) -> bool {
        self.aim != Aim::Build || member.is_removed
    }

    pub fn workspace_of(&self, member: &Member) -> Option<String> {
        member.has_workspace().then(|| format!("{}-{}", self.name, member.name))
    }

    /// Follows the clock, whether or not the job for it has run.
    pub fn has_expired(&self, now: Time) -> bool {
        self.lifetime.as_ref().is_some_and(|lifetime| lifetime.expires_at <= now)
    }

    pub(super) fn take_services(&mut self, members: &[Member]) {
        self.services = Json(Vec::from_iter(members.iter().map(|it| it.service.clone()).collect::<BTreeSet<_>>()));
    }

    pub(super) fn entry(&self, action: &'static str) -> Audit {
        Audit::new(action, &self.name).with("environment", &self.environment).with("revision", self.revision)
    }

    pub(super) fn notice(&self, occasion: Occasion, news: &str) -> Notice {
        let name = &self.name;
        Notice::new(occasion, name, format!("The fabric {name} {news}"), format!("/fabrics/{name}"))
            .fact("Owner", Some(&self.owner))
            .fact("Environment", Some(&self.environment))
    }

    pub(super) fn notice_to_owner(&self, occasion: Occasion, news: &str) -> Notice {
        self.notice(occasion, news).to(Audience::Person(self.owner_id.clone()))
    }
}

pub(super) fn workspace_name(fabric: &WorkspaceName, member: &str) -> Result<WorkspaceName> {
    format!("{fabric}-{member}").parse()
}

#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct Member {
    pub(super) fabric_id: FabricId,
    pub name: String,
    pub service: ServiceId,
    pub(super) workspace_id: Option<WorkspaceId>,
    /// The members that it is built after, by contract or by `after`.
    pub needs: Json<Vec<String>>,
    /// Once it is removed: the members that needed it, which must let go before it is destroyed.
    pub(super) outlives: Json<Vec<String>>,
    /// Where its `lockhouse.toml` was read.
    #[sqlx(rename = "git_commit")]
    pub(super) commit: String,
    pub status: MemberStatus,
    /// It needs a run that has not started. Without this, it is done as soon as its turn comes.
    pub is_due: bool,
    /// The file's settings for it have not reached its workspace, since its service has not accepted them.
    pub is_pending: bool,
    /// The file no longer has it.
    pub is_removed: bool,
    /// How many of the members that go before it are not done.
    pub(super) unmet: i64,
    /// The length of the longest chain of work that starts with it.
    pub(super) urgency: i64,
    /// The person in whose name it runs.
    pub(super) sponsor_id: Option<UserId>,
    pub(super) auto_confirm: bool,
    pub run_id: Option<RunId>,
    /// Milliseconds that a worker spent on its last successful run.
    pub took: Option<i64>,
    /// Never quotes the engine, since everyone who sees the fabric sees it.
    pub problem: Option<String>,
    pub(super) version: i64,
}

impl Member {
    pub(super) fn new(fabric: &Fabric, name: String, service: ServiceId) -> Self {
        Self {
            fabric_id: fabric.id.clone(),
            name,
            service,
            workspace_id: None,
            needs: Json::default(),
            outlives: Json::default(),
            commit: String::new(),
            status: MemberStatus::Waiting,
            is_due: true,
            is_pending: true,
            is_removed: false,
            unmet: 0,
            urgency: 0,
            sponsor_id: None,
            auto_confirm: false,
            run_id: None,
            took: None,
            problem: None,
            version: 0,
        }
    }

    pub(super) fn has_workspace(&self) -> bool {
        self.workspace_id.is_some()
    }

    pub(super) fn has_open_run(&self) -> bool {
        matches!(self.status, MemberStatus::Running | MemberStatus::NeedsConfirmation)
    }

    /// Something new is asked of it, which nobody has agreed to yet.
    pub(super) fn start_over(&mut self) {
        (self.is_due, self.sponsor_id, self.auto_confirm) = (true, None, false);
        self.retry();
    }

    pub(super) fn retry(&mut self) {
        if !self.has_open_run() {
            (self.status, self.problem) = (MemberStatus::Waiting, None);
        }
    }
}
