//! Lockhouse's HTTP doors: pages, the JSON API and the state backend.
