//! The real operator, started as the installed chart says and under its account, on the real API server.

mod article;
mod changes;
mod chart;
mod deletion;
mod ownership;
mod people;
mod scene;

use std::fs;

use serde_json::{Value, json};

use self::scene::{Scene, condition, confirm_destroy, inline};
use crate::harness::{assert_says, eventually, text};
