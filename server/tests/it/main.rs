//! Integration tests: the real server on a real port, with a fresh database for each test.

mod access;
mod audit;
pub mod harness;
mod services;
mod users;
