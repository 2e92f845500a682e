//! Lockhouse's access requests, grants and targets.
