//! Lockhouse's JSON wire types and their HTTP client.
