//! Lockhouse's workspaces, runs and state.
