//! Integration tests: the real server on a real port, with a fresh database for each test.

mod access;
mod audit;
mod backups;
mod database;
mod demo;
mod doctor;
mod engine;
mod fabrics;
mod guards;
pub mod harness;
mod jobs;
mod keys;
mod mesh;
mod migrate;
mod notices;
mod oidc;
mod operator;
mod rate_limits;
mod registry;
mod server;
mod services;
mod sessions;
mod stock_cli;
mod storage;
mod switch_over;
mod users;
mod workflow;
