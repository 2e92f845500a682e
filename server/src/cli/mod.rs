//! The command line. Apart from the server's own commands, each one is a call or two to the JSON API.

mod access;
mod audit;
mod changes;
mod connection;
mod connections;
mod console;
mod contracts;
mod drift;
mod encoding;
mod examples;
mod fabrics;
mod failures;
mod forges;
mod git;
mod input;
mod insights;
mod issuer;
mod keys;
mod login;
mod manual;
mod mesh;
mod migrate;
mod modules;
mod operations;
mod operator;
mod paging;
mod people;
mod policies;
mod pools;
mod printable;
mod proposals;
mod providers;
mod pulls;
mod queue;
mod reports;
mod repositories;
mod runs;
mod sandboxes;
mod search;
mod services;
mod state;
mod status;
mod storage;
mod sweep;
mod switch_over;
mod table;
mod upgrades;
mod usage;
mod variable_sets;
mod variables;
mod worker;
mod workspaces;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use lockhouse_domain::Error;

use self::console::{Console, Exit, Outcome};

use crate::{demo, serve};

const AFTER_HELP: &str = "\
The server is found by LOCKHOUSE_URL and LOCKHOUSE_TOKEN, else by what `lockhouse login` saved.
Exit status: 0 done; 1 refused, failed, or findings; 2 wrong usage; 3 stopped, waiting for a person.";

/// Terraform and OpenTofu runs, temporary access, and guardrails for Istio.
#[derive(Parser)]
#[command(name = "lockhouse", version, after_help = AFTER_HELP, args_override_self = true)]
struct Cli {
    /// Print one JSON value on stdout; logs and progress go to stderr
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(serve::Args),
    /// Run the server with sample accounts, services and repositories
    Demo(demo::Args),
    /// Perform the runs of a pool, on this machine or as Kubernetes Jobs
    Worker(worker::Command),
    /// Write the whole database to an encrypted file
    Backup(storage::Backup),
    /// Fill an empty database from a backup
    Restore(storage::Restore),
    /// Write every workspace's state as a plain file, with no server
    Export(storage::Export),
    /// Make and rotate the master key
    #[command(subcommand)]
    Key(keys::Command),
    /// Move from local accounts, local Git and SQLite to an identity provider, a forge and PostgreSQL
    #[command(subcommand)]
    SwitchOver(switch_over::Command),
    /// Check a token and save it for later commands
    Login(login::Login),
    /// Forget the saved token
    Logout,
    /// Show the account and the server in use
    Whoami,
    /// Show how the server is doing (admins)
    Status,
    /// Have the server try its database, keys, engines, identity provider, forges and targets (admins)
    Doctor,
    /// Add and change local accounts
    #[command(subcommand)]
    User(people::UserCommand),
    /// Make, list and revoke API tokens
    #[command(subcommand)]
    Token(people::TokenCommand),
    /// Apply and read the service catalogue
    #[command(subcommand)]
    Service(services::ServiceCommand),
    /// List and add environments
    #[command(subcommand)]
    Environment(services::EnvironmentCommand),
    /// Create, change and list workspaces
    #[command(subcommand)]
    Workspace(Box<workspaces::Command>),
    /// Set and list a workspace's variables
    #[command(subcommand)]
    Var(variables::Command),
    /// Share variables among the workspaces of a service or an environment
    #[command(subcommand)]
    Varset(variable_sets::Command),
    /// Show what an apply would change
    Plan(runs::Plan),
    /// Plan, and apply that plan once it is confirmed
    Apply(runs::Apply),
    /// Destroy all that a workspace manages
    Destroy(runs::Destroy),
    /// Follow, confirm and stop runs
    #[command(subcommand)]
    Run(runs::Command),
    /// Show which runs wait and why, and limit a service's runs
    Queue(queue::Command),
    /// List pools and their workers; add pools and make their tokens (admins)
    #[command(subcommand)]
    Pool(pools::Command),
    /// Print a workspace's outputs
    Output(state::Output),
    /// Read, push, roll back and unlock state
    #[command(subcommand)]
    State(state::Command),
    /// Copy workspaces, variables and state from HCP Terraform or Terraform Enterprise
    Migrate(Box<migrate::Command>),
    /// Find changes made outside the code, and keep or undo them
    #[command(subcommand)]
    Drift(drift::Command),
    /// Write the code for objects that exist already
    Import(proposals::Import),
    /// Show, merge and close the changes to code that Lockhouse wrote
    #[command(subcommand)]
    Proposal(proposals::Command),
    /// List the data that workspaces publish for each other, and who reads it
    #[command(subcommand)]
    Contract(contracts::Command),
    /// Build, resume and tear down a whole site from one file
    #[command(subcommand)]
    Fabric(fabrics::Command),
    /// Propose to move a workspace to a newer Terraform or to OpenTofu, code and state
    Upgrade(upgrades::Upgrade),
    /// Show which engine versions are in use
    Fleet(upgrades::Fleet),
    /// Upgrade many workspaces in batches
    #[command(subcommand)]
    Campaign(upgrades::CampaignCommand),
    /// Publish modules from Git tags, and see who uses them
    #[command(subcommand)]
    Module(modules::Command),
    /// List and fill the provider mirror
    #[command(subcommand)]
    Provider(providers::Command),
    /// List, plan and apply pull requests
    #[command(subcommand)]
    Pr(pulls::Command),
    /// Onboard repositories, and see how they are followed
    #[command(subcommand)]
    Repo(repositories::Command),
    /// Make and list short-lived copies of workspaces
    #[command(subcommand)]
    Sandbox(sandboxes::Command),
    /// Add, try and list the policies that check each plan
    #[command(subcommand)]
    Policy(policies::Command),
    /// Rank unexplained failures, and write rules for them
    #[command(subcommand)]
    Failure(failures::Command),
    /// Request, review and end temporary access
    #[command(subcommand)]
    Access(access::Command),
    /// Restart and scale what a service runs, without holding access
    #[command(subcommand)]
    Operation(operations::Command),
    /// Lint, guard, probe and upgrade an Istio mesh
    #[command(subcommand)]
    Mesh(mesh::Command),
    /// Report on who had access, grants, break-glass and time to approval
    Report(reports::Command),
    /// Count runs, their waits and failures, open drift, and access, day by day
    Insights(insights::Command),
    /// Find a service, a workspace, a module, a resource, a run or a request
    Search(search::Command),
    /// List and test the systems where access is granted (admins)
    #[command(subcommand)]
    Target(connections::TargetCommand),
    /// List and test where notices go (admins)
    #[command(subcommand)]
    Channel(connections::ChannelCommand),
    /// List the Git hosts, and link their accounts (admins)
    #[command(subcommand)]
    Forge(forges::Command),
    /// Show and rotate the keys that sign runs' tokens (admins)
    #[command(subcommand)]
    Issuer(issuer::Command),
    /// Remove expired access from the targets, with no server
    Sweep(sweep::Command),
    /// Look after the Workspace resources of one Kubernetes namespace
    Operator(operator::Command),
    /// Print every CustomResourceDefinition, for kubectl apply -f -
    Crds,
    /// Read, export and verify the audit trail
    #[command(subcommand)]
    Audit(audit::Command),
    /// Print the script that completes commands and flags in a shell
    Completions(manual::Completions),
    /// Print the man page, or write one for each command
    Man(manual::Man),
}

impl Command {
    async fn run(self, console: Console) -> Outcome {
        match self {
            Self::Serve(args) => Ok(serve::run(args).await.map(|()| Exit::Done)?),
            Self::Demo(args) => Ok(demo::run(args).await.map(|()| Exit::Done)?),
            Self::Worker(command) => command.run(console).await,
            Self::Backup(command) => command.run(console).await,
            Self::Restore(command) => command.run(console).await,
            Self::Export(command) => command.run(console).await,
            Self::Key(command) => command.run(console).await,
            Self::SwitchOver(command) => command.run(console).await,
            Self::Login(args) => login::login(args, console).await,
            Self::Logout => login::logout(console),
            Self::Whoami => login::whoami(console).await,
            Self::Status => status::show(console).await,
            Self::Doctor => status::doctor(console).await,
            Self::User(command) => command.run(console).await,
            Self::Token(command) => command.run(console).await,
            Self::Service(command) => command.run(console).await,
            Self::Environment(command) => command.run(console).await,
            Self::Workspace(command) => command.run(console).await,
            Self::Var(command) => command.run(console).await,
            Self::Varset(command) => command.run(console).await,
            Self::Drift(command) => command.run(console).await,
            Self::Import(command) => command.run(console).await,
            Self::Proposal(command) => command.run(console).await,
            Self::Contract(command) => command.run(console).await,
            Self::Fabric(command) => command.run(console).await,
            Self::Upgrade(command) => command.run(console).await,
            Self::Fleet(command) => command.run(console).await,
            Self::Campaign(command) => command.run(console).await,
            Self::Module(command) => command.run(console).await,
            Self::Provider(command) => command.run(console).await,
            Self::Pr(command) => command.run(console).await,
            Self::Repo(command) => command.run(console).await,
            Self::Sandbox(command) => command.run(console).await,
            Self::Policy(command) => command.run(console).await,
            Self::Failure(command) => command.run(console).await,
            Self::Forge(command) => command.run(console).await,
            Self::Issuer(command) => command.run(console).await,
            Self::Plan(command) => command.run(console).await,
            Self::Apply(command) => command.run(console).await,
            Self::Destroy(command) => command.run(console).await,
            Self::Run(command) => command.run(console).await,
            Self::Queue(command) => command.run(console).await,
            Self::Pool(command) => command.run(console).await,
            Self::Output(command) => command.run(console).await,
            Self::State(command) => command.run(console).await,
            Self::Migrate(command) => command.run(console).await,
            Self::Access(command) => command.run(console).await,
            Self::Operation(command) => command.run(console).await,
            Self::Mesh(command) => command.run(console).await,
            Self::Report(command) => command.run(console).await,
            Self::Target(command) => command.run(console).await,
            Self::Channel(command) => command.run(console).await,
            Self::Sweep(command) => command.run(console).await,
            Self::Operator(command) => command.run(console).await,
            Self::Crds => operator::print_definitions(console),
            Self::Audit(command) => command.run(console).await,
            Self::Insights(command) => command.run(console).await,
            Self::Search(command) => command.run(console).await,
            Self::Completions(command) => command.run(console),
            Self::Man(command) => command.run(console),
        }
    }
}

/// Every command and flag, with their examples.
pub fn definition() -> clap::Command {
    examples::added_to(Cli::command())
}

pub fn main() -> ExitCode {
    // The server calls itself this way. It is no command for people, and it needs no runtime.
    if std::env::args_os().nth(1).is_some_and(|word| word == lockhouse_policy::COMMAND) {
        return lockhouse_policy::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let cli = match usage::parse(std::env::args_os().collect()) {
        Ok(cli) => cli,
        Err(exit) => return exit.into(),
    };
    let console = Console { json: cli.json };
    let outcome = match tokio::runtime::Builder::new_multi_thread().enable_all().build() {
        Ok(runtime) => {
            let outcome = runtime.block_on(cli.command.run(console));
            // A prompt that was given up still holds a thread on stdin.
            runtime.shutdown_background();
            outcome
        }
        Err(cause) => Err(Error::unavailable(format!("cannot start: {cause}")).into()),
    };
    outcome.unwrap_or_else(|problem| console.refuse(problem)).into()
}
