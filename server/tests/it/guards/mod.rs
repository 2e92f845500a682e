//! Checks that cover whatever is added later: every route, both schemas, and the crate graph.

mod crates;
mod document;
mod interface;
mod references;
mod routes;
mod schemas;
