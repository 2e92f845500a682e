//! What a worker on another machine and a server say to each other. The worker makes every call, and any server answers.
//!
//! With its pool's token, a worker polls, and is offered a run with a ticket. Whoever is to perform it trades the ticket
//! for a key of their own making, once. That key opens this one phase of this one run, and the run's code never sees it.
//! Every call can be repeated, since its answer may be lost.

use std::collections::BTreeMap;

use lockhouse_domain::{Period, RunId, Secret, word_enum};
use serde::{Deserialize, Serialize};

use crate::{
    ApplyJob, Commit, Engine, Failure, Input, MachineSettings, PlanJob, Planned, ResourceEvent, SentFile, Stopped, wire,
};

pub const TICKET_PREFIX: &str = "lhticket_";
pub const KEY_PREFIX: &str = "lhclaim_";
/// Of a plan, with its code and in base64.
pub const LARGEST_OUTCOME: usize = 1 << 30;

word_enum! {
    pub enum WorkerKind {
        Server = "server",
        Remote = "remote",
        Kubernetes = "kubernetes",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    pub lease: Period,
    /// For a worker with no configuration of its own.
    pub machine: MachineSettings,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Poll {
    pub version: String,
    /// By default, that of the token.
    pub pool: Option<String>,
    /// It survives a restart.
    pub id: String,
    pub name: String,
    pub kind: WorkerKind,
    /// Zero takes the worker off the list.
    pub slots: u16,
    pub wants_a_run: bool,
    pub is_draining: bool,
    /// Offers that it has handed on, and that are to stay reserved.
    pub starting: Vec<RunId>,
    /// The answer has no offer, and comes when there is a run to ask for or the next heartbeat is due.
    pub waits: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Polled {
    pub pool: String,
    pub offer: Option<Offer>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Offer {
    pub run: RunId,
    #[serde(serialize_with = "wire::secret")]
    pub ticket: Secret,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Begin {
    #[serde(serialize_with = "wire::secret")]
    pub key: Secret,
}

/// With no run, the offer has lapsed: the run was canceled, say.
#[derive(Debug, Serialize, Deserialize)]
pub struct Begun {
    pub run: Option<RunId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Machine {
    /// Where it reaches the server.
    pub url: String,
    /// For a workspace that has no engine yet, the best first.
    pub engines: Vec<Engine>,
}

/// A job's engine has no path: the worker finds that version itself.
#[derive(Debug, Serialize, Deserialize)]
pub enum Work {
    Plan(Box<PlanJob>),
    Apply(Box<ApplyJob>),
    /// It cannot be run. The worker gives this back as the outcome.
    Stopped(Stopped),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Renew {
    /// How many secrets the earlier answers held. They are all masked by now.
    pub secrets_known: usize,
    /// It has been told not to go on, and waits for its engine.
    pub is_stopping: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Renewed {
    pub goes_on: bool,
    /// Those of another state, which the engine is about to be shown.
    #[serde(serialize_with = "wire::secrets")]
    pub secrets: Vec<Secret>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reports {
    /// How many came before these. Those that the server has are passed over.
    pub first: i64,
    pub reports: Vec<Report>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Log(String),
    CheckedOut(Commit),
    Resource(ResourceEvent),
}

#[derive(Serialize, Deserialize)]
pub struct Files {
    pub directory: String,
    pub files: BTreeMap<String, SentFile>,
}

#[derive(Serialize, Deserialize)]
pub enum Inputs {
    /// Ask again, with this file too.
    Needs {
        path: String,
        limit: u64,
    },
    Found(Result<Vec<Input>, Failure>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Outcome {
    Planned(Box<Planned>),
    /// State that the engine could not save was sent before this.
    Applied {
        result: Result<(), Stopped>,
        killed: bool,
        left_state: bool,
    },
    /// For an apply, before its engine started.
    Stopped(Stopped),
    /// The worker was restarted, and does not know.
    Unknown,
}
