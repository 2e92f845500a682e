//! Checks that cover whatever is added later: every route, both schemas, and the crate graph.

mod config_keys;
mod crates;
mod document;
mod interface;
mod queries;
mod references;
mod routes;
mod schemas;
mod world;
