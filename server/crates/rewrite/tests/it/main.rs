//! The engine against real plans. No object is made: what is "real" is what a second version of the code would create.

mod cases;
mod property;
mod rig;
mod upgrade;
