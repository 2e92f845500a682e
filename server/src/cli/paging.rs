//! Lists that the server gives a page at a time.

use clap::Args;
use lockhouse_api::{LARGEST_PAGE, Result};
use serde::Serialize;

use super::console::{Console, Outcome};

const ROWS_FOR_PEOPLE: u32 = 100;

#[derive(Args)]
pub struct Limit {
    /// The most to print [default: 100, or all of them with --json]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
}

impl Limit {
    /// `page` gets the last item so far, and how many more are wanted.
    pub async fn print_newest<T: Serialize>(
        self,
        console: Console,
        mut page: impl AsyncFnMut(Option<&T>, u32) -> Result<Vec<T>>,
        text: impl FnOnce(&[T]) -> String,
    ) -> Outcome {
        let mut left = self.limit.unwrap_or(if console.json { u32::MAX } else { ROWS_FOR_PEOPLE });
        let mut found = Vec::new();
        while left > 0 {
            let wanted = left.min(LARGEST_PAGE);
            let more = page(found.last(), wanted).await?;
            let is_last = more.len() < wanted as usize;
            found.extend(more);
            if is_last {
                break;
            }
            left -= wanted;
        }
        let exit = console.print(&found, || text(&found));
        if left == 0 && self.limit.is_none() {
            console.note(&format!("These are the newest {}. See more with --limit.", found.len()));
        }
        exit
    }
}
