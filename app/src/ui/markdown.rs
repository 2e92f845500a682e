//! Somebody's Markdown, built element by element, so that none of it reaches the page as markup.

use std::collections::HashSet;

use ::url::Url;
use leptos::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Html, Part, code, div, nothing, span};

/// What is nested more deeply keeps its text and loses its form.
const DEEPEST: usize = 16;

/// Its headings start at the third level, below a section's own.
pub fn markdown(text: &str) -> Html {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events: Vec<_> = Parser::new_ext(text, options).collect();
    let mut reader = Reader { anchors: anchors(&events), level: 2, ..Reader::default() };
    reader.known = reader.anchors.iter().flatten().cloned().collect();
    reader.anchors.reverse();
    div("markdown", reader.children(&mut events.into_iter(), 0))
}

/// For each heading, the anchor that a forge gives it, unless an earlier heading has that one.
fn anchors(events: &[Event]) -> Vec<Option<String>> {
    let (mut anchors, mut seen, mut title) = (Vec::new(), HashSet::new(), String::new());
    for event in events {
        match event {
            Event::Start(Tag::Heading { .. }) => title.clear(),
            Event::Text(text) | Event::Code(text) => title.push_str(text),
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = title.trim().to_lowercase().replace(' ', "-");
                anchor.retain(|c| c.is_alphanumeric() || "-_".contains(c));
                anchors.push(seen.insert(anchor.clone()).then_some(anchor));
            }
            _ => {}
        }
    }
    anchors
}

#[derive(Default)]
struct Reader {
    /// Of the headings that are yet to come, the next one last.
    anchors: Vec<Option<String>>,
    known: HashSet<String>,
    /// Of the last heading.
    level: usize,
    is_in_table_head: bool,
    is_in_anchor: bool,
}

macro_rules! element {
    ($name:ident, $body:expr) => {
        leptos::html::$name().child($body).into_any()
    };
}

impl Reader {
    /// Reads up to the end of the element that is open.
    fn children(&mut self, events: &mut std::vec::IntoIter<Event>, depth: usize) -> Html {
        let (mut children, mut flattened) = (Vec::new(), 0);
        while let Some(event) = events.next() {
            match event {
                Event::Start(tag) if depth < DEEPEST => children.push(self.element(tag, events, depth + 1)),
                Event::Start(tag) => {
                    if matches!(tag, Tag::Heading { .. }) {
                        self.anchors.pop();
                    }
                    flattened += 1;
                }
                Event::End(_) if flattened == 0 => break,
                Event::End(_) => flattened -= 1,
                Event::Text(text) | Event::Html(text) => children.push(text.as_ref().html()),
                Event::Code(text) => children.push(code(text.as_ref())),
                Event::InlineHtml(text) => children.push(self.inline_html(&text)),
                Event::SoftBreak => children.push(" ".html()),
                Event::HardBreak => children.push(leptos::html::br().into_any()),
                Event::Rule => children.push(leptos::html::hr().into_any()),
                Event::TaskListMarker(is_done) => children.push(if is_done { "[x] " } else { "[ ] " }.html()),
                _ => {}
            }
        }
        children.html()
    }

    /// terraform-docs fills its tables with line breaks and empty anchors. Other tags stay text.
    fn inline_html(&mut self, text: &str) -> Html {
        let was_in_anchor = std::mem::replace(&mut self.is_in_anchor, text.starts_with("<a name="));
        match text {
            "<br>" | "<br/>" | "<br />" => leptos::html::br().into_any(),
            "</a>" if was_in_anchor => nothing(),
            _ if self.is_in_anchor || is_comment(text) => nothing(),
            _ => text.html(),
        }
    }

    fn element(&mut self, tag: Tag, events: &mut std::vec::IntoIter<Event>, depth: usize) -> Html {
        if tag == Tag::HtmlBlock {
            let lines = events.map_while(|event| match event {
                Event::Html(line) | Event::Text(line) => Some(line.into_string()),
                _ => None,
            });
            let text: String = lines.collect();
            return if is_comment(text.trim()) { nothing() } else { div("written muted", text) };
        }
        self.is_in_table_head |= tag == Tag::TableHead;
        let body = self.children(events, depth);
        match tag {
            Tag::Paragraph => element!(p, body),
            Tag::Heading { level, .. } => self.heading(level as usize, body),
            Tag::BlockQuote(_) => element!(blockquote, body),
            Tag::CodeBlock(_) => view! { <pre class="listing" tabindex="0">{body}</pre> }.into_any(),
            Tag::List(Some(start)) => view! { <ol start=start.to_string()>{body}</ol> }.into_any(),
            Tag::List(None) => element!(ul, body),
            Tag::Item => element!(li, body),
            Tag::Table(_) => view! { <div class="wide" tabindex="0"><table>{body}</table></div> }.into_any(),
            Tag::TableHead | Tag::TableRow => {
                self.is_in_table_head = false;
                element!(tr, body)
            }
            Tag::TableCell if self.is_in_table_head => element!(th, body),
            Tag::TableCell => element!(td, body),
            Tag::Emphasis => element!(em, body),
            Tag::Strong => element!(strong, body),
            Tag::Strikethrough => element!(del, body),
            Tag::Link { dest_url, .. } => self.link(&dest_url, body),
            // Fetching one would tell its host who reads the page.
            Tag::Image { .. } => span("muted", body),
            _ => body,
        }
    }

    /// It skips no level, whatever the text does.
    fn heading(&mut self, level: usize, body: Html) -> Html {
        self.level = (level + 2).min(self.level + 1).min(5);
        let id = self.anchors.pop().flatten().map(|anchor| format!("readme-{anchor}"));
        match self.level {
            3 => view! { <h3 id=id>{body}</h3> }.into_any(),
            4 => view! { <h4 id=id>{body}</h4> }.into_any(),
            _ => view! { <h5 id=id>{body}</h5> }.into_any(),
        }
    }

    /// A link to another file, or with any other scheme, stays text.
    fn link(&self, target: &str, body: Html) -> Html {
        let inside = target.strip_prefix('#').filter(|anchor| self.known.contains(*anchor));
        let outside = Url::parse(target).ok().filter(|url| matches!(url.scheme(), "https" | "http" | "mailto"));
        match inside.map(|anchor| format!("#readme-{anchor}")).or(outside.map(String::from)) {
            Some(href) => view! { <a href=href rel="nofollow noreferrer">{body}</a> }.into_any(),
            None => body,
        }
    }
}

fn is_comment(text: &str) -> bool {
    text.starts_with("<!--") && text.find("-->").is_some_and(|end| end + 3 == text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn html(text: &str) -> String {
        markdown(text).to_html().replace("<!>", "")
    }

    #[test]
    fn a_generated_readme_reads_cleanly() {
        let page = html(
            "## Use it\n[below](#use-it) [site](https://example.com/a?b&c) [file](docs/a.md) ![logo](https://example.com/a.png)\n\n\
             <!-- BEGIN_TF_DOCS -->\n\n| Name |\n|:-:|\n| <a name=\"a\"></a>a<br/><b>b</b> |\n",
        );
        for part in [
            "<h3 id=\"readme-use-it\">Use it</h3>",
            "<a href=\"#readme-use-it\"",
            "<a href=\"https://example.com/a?b&amp;c\"",
            "</a> file <span class=\"muted\">logo</span>",
            "<th>Name</th></tr><tr><td>a<br>&lt;b&gt;b&lt;/b&gt;</td>",
        ] {
            assert!(page.contains(part), "{part} in {page}");
        }
        assert!(!page.contains("BEGIN_TF_DOCS"));
    }

    #[test]
    fn no_text_becomes_markup_or_an_unsafe_link() {
        let pieces = [
            "<img src=x>",
            "<iframe>",
            "<!--",
            "-->",
            "[a](",
            "![a](",
            "<",
            ">",
            ")",
            "javascript:a",
            "JAVA&#83;CRIPT:a",
            "data:a",
            "//a.example",
            "https://a.example/\"",
            "#a",
            "# a",
            "\n",
            "\n\n",
            "`",
            "*",
            "- ",
            "|a|\n|-|\n",
            "\"",
        ];
        let known = "div p h3 h4 h5 blockquote pre ol ul li table tr th td em strong del a span code br hr";
        let mut rng = fastrand::Rng::with_seed(11);
        let random = (0..2_000).map(|_| (0..rng.usize(..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect());
        for text in random.chain([">".repeat(20_000) + "# a", "- ".repeat(5_000)]) {
            let page = html(&text);
            for tag in page.split('<').skip(1).map(|rest| rest.split('>').next().unwrap()) {
                let name = tag.trim_start_matches('/').split(' ').next().unwrap();
                assert!(known.split(' ').any(|it| it == name), "{text:?} gave {page}");
                let is_safe = |href: &str| href.starts_with("#readme-") || href.starts_with("https://a.example/");
                assert!(tag.split("href=\"").skip(1).all(is_safe), "{text:?} gave {page}");
            }
        }
    }
}
