//! The pages of fabrics.

use lockhouse_app::{
    Permit::Allowed,
    Section,
    pages::fabrics::{self, Lifetime, Member, MemberStatus, Status, Summary, build, destroy, fabric, member},
};

use super::Gallery;
use crate::samples::{MINUTE, NOW, Samples};

fn members(s: Samples, count: usize) -> Vec<Member> {
    use MemberStatus::*;
    let name = |at: usize| s.text(&format!("part-{at}"));
    let one = |at: usize| Member {
        name: name(at),
        service: s.text("payments"),
        workspace: Some(s.text("site-part")),
        run: Some(s.text("run-1")),
        status: [Done, Done, Failed, NeedsOwner, NeedsConfirmation, Running, Waiting][at * 7 / count],
        is_removed: at == 3,
        wave: (at + 1).ilog2() as usize + 1,
        needs: at.checked_sub(1).map(|before| name(before / 2)).into_iter().collect(),
        blocked_by: vec![name(2)],
        awaits_approval: at == 6,
        is_yours: true,
        problem: (at == 2).then(|| s.text("its plan failed")),
        failure: (at == 2).then(|| s.text("Unsupported argument")),
        took: Some(MINUTE),
        ..Member::default()
    };
    (0..count).map(one).collect()
}

pub fn pages(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Infrastructure));
    let lifetime =
        Lifetime { since: NOW, expires_at: NOW + 60 * MINUTE, destroy_at: NOW + 90 * MINUTE, retry_at: None };
    let summary = Summary {
        name: s.text("site"),
        environment: s.text("test"),
        owner: s.text("developer"),
        status: Status::Failed,
        done: 2,
        total: 7,
        started_at: NOW - MINUTE,
        lifetime: Some(lifetime),
        ..Summary::default()
    };
    let path = s.texts(&["part-0", "part-2", "part-6"]);
    show!(gallery, &shell, fabrics { fabrics: vec![summary.clone()] });
    show!(
        gallery,
        &shell,
        fabric { fabric: summary.clone(), members: members(s, 7), critical_path: path.clone(), resume: Allowed }
    );
    let large = fabric::Model {
        fabric: Summary { status: Status::Building, done: 429, total: 1_500, ..summary.clone() },
        members: members(s, 1_500),
        critical_path: path.clone(),
        ..Default::default()
    };
    gallery.push(("fabric-large".to_owned(), fabric::render(&shell, &large)));
    let definition = member::Definition {
        repo: s.text("https://git.example.com/a.git"),
        branch: Some(s.text("main")),
        dir: s.text("network"),
        engine: Some(s.text("tofu")),
        variables: vec![(s.text("size"), s.text("terraform"), Some(s.text("2"))), (s.text("KEY"), s.text("env"), None)],
    };
    let failed = members(s, 7).remove(2);
    show!(
        gallery,
        &shell,
        member { fabric: summary, member: failed, needed_by: path.clone(), definition: Some(definition) }
    );
    let outline = build::Outline { added: path.clone(), waves: vec![path], ..Default::default() };
    let form = s.refused(&[("name", "site"), ("file", "environment =")], "file", "line 1: a value is missing");
    show!(gallery, &shell, build { form: form, outline: Some(outline) });
    let doomed = vec![(s.text("network"), s.text("payments"), Some(3)), (s.text("index"), s.text("search"), None)];
    show!(
        gallery,
        &shell,
        destroy { name: s.text("site"), code: s.text("K7PQ2M"), members: doomed, only_removed: true }
    );
    gallery
}
