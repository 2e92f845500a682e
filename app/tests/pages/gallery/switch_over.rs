//! The switch-over, before and after.

use lockhouse_app::{
    Section,
    pages::switch_over::{self, Account, Standing},
};

use super::Gallery;
use crate::samples::Samples;

pub fn pages(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Admin));
    let standings = [
        Standing::Emergency,
        Standing::Waiting(s.text("developer@example.com")),
        Standing::Automation,
        Standing::Disabled,
    ];
    show!(
        gallery,
        &shell,
        switch_over {
            accounts: standings.map(|standing| Account { name: s.text("developer"), standing }).into(),
            form: s.refused(&[("identity", "developer")], "identity", "developer is not an e-mail address"),
        }
    );
    let unmanaged = switch_over::Model { draft: Some(s.text("[[accounts]]")), ..Default::default() };
    gallery.push(("switch_over-unmanaged".to_owned(), switch_over::render(&shell, &unmanaged)));
    gallery
}
