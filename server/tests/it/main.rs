//! Integration tests: the real server on a real port, with a fresh database for each test.

pub mod harness;


