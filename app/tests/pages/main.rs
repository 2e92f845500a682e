//! The pages as HTML. `every_page_is_a_sound_document` leaves them in `target/tmp/pages`, to look at in a browser.

mod behaviour;
mod gallery;
mod guards;
mod samples;
