use super::Gallery;
use crate::samples::Samples;

pub fn pages(_: Samples) -> Gallery {
    Gallery::new()
}
