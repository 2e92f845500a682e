//! `lockhouse.toml`: what a root module publishes and consumes.

use std::collections::BTreeSet;

use lockhouse_domain::{
    Error, Result, ServiceId, check_label,
    text::{self, quoted},
};
use lockhouse_kernel::TomlFile;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

pub(crate) const MANIFEST: &str = "lockhouse.toml";
const MOST_ENTRIES: usize = 100;
const LONGEST_PATTERN: usize = 2_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Manifest {
    pub publish: Vec<Publish>,
    pub consume: Vec<Consume>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Publish {
    pub name: String,
    output: Option<String>,
    /// A path from the root module's folder.
    pub schema: Option<String>,
    pub deprecated: Option<String>,
    /// The services that may read it, besides the producer's own; `*` stands for all.
    pub readers: Option<Vec<String>>,
}

impl Publish {
    pub fn output(&self) -> &str {
        self.output.as_deref().unwrap_or(&self.name)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Consume {
    #[serde(rename = "match")]
    pub include: Pattern,
    pub exclude: Option<Pattern>,
    pub variable: String,
    /// It is no fault if nothing matches.
    #[serde(default)]
    pub optional: bool,
}

impl Consume {
    pub fn matches(&self, name: &str) -> bool {
        self.include.matches(name) && !self.exclude.as_ref().is_some_and(|it| it.matches(name))
    }

    /// The contracts that the pattern spells out, such as the two of `base|foo_v1`.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        let text = self.include.text.trim_start_matches('^').trim_end_matches('$');
        let text = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
        let is_flat = !text.contains(['(', ')', '[', '\\']);
        let is_plain = |part: &&str| part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        text.split('|').filter(move |part| is_flat && !part.is_empty()).filter(is_plain).filter(|it| self.matches(it))
    }

    /// Whether only the names that it spells out can match.
    pub fn is_spelled_out(&self) -> bool {
        self.include.whole.is_none()
    }

    /// What it needs and does not find among `published`: the names that it spells out, or else the whole pattern.
    pub fn missing<'a>(&self, published: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let found: BTreeSet<&str> = published.into_iter().filter(|name| self.matches(name)).collect();
        let absent: Vec<String> = self.named().filter(|name| !found.contains(name)).map(str::to_owned).collect();
        match () {
            () if self.optional => Vec::new(),
            () if absent.is_empty() && found.is_empty() => vec![self.include.text.clone()],
            () => absent,
        }
    }
}

/// A regular expression on a whole name.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Pattern {
    pub text: String,
    /// `None` where it only lists names. Each new contract is tried on every consumer, and compiling is slow.
    whole: Option<Regex>,
}

impl Pattern {
    fn matches(&self, name: &str) -> bool {
        self.whole.as_ref().map_or_else(|| self.text.split('|').any(|it| it == name), |whole| whole.is_match(name))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() || text.len() > LONGEST_PATTERN {
            return Err(format!("a pattern has 1 to {LONGEST_PATTERN} characters"));
        }
        if text.chars().all(|c| c.is_ascii_alphanumeric() || "-_|".contains(c)) {
            return Ok(Self { text, whole: None });
        }
        let build = |text: &str| RegexBuilder::new(text).size_limit(1 << 20).nest_limit(20).build();
        // It is read alone first, so that `a)|(b` cannot get out of the anchors.
        match build(&text).and_then(|_| build(&format!("^(?:{text})$"))) {
            Ok(whole) => Ok(Self { text, whole: Some(whole) }),
            Err(cause) => {
                let cause = cause.to_string();
                let why = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(format!("{} is not a regular expression: {why}", quoted(&text)))
            }
        }
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}

impl Manifest {
    /// `file` is what errors call it.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let file = TomlFile::new(file, text);
        let manifest: Self = file.parse()?;
        manifest.check().map_err(|error| file.locate(error))?;
        Ok(manifest)
    }

    pub fn publishes(&self, name: &str) -> bool {
        self.publish.iter().any(|publish| publish.name == name)
    }

    fn check(&self) -> Result<()> {
        for (table, count) in [("publish", self.publish.len()), ("consume", self.consume.len())] {
            if count > MOST_ENTRIES {
                return Err(Error::invalid(table, format!("there can be at most {MOST_ENTRIES} of these")));
            }
        }
        for (index, publish) in self.publish.iter().enumerate() {
            let key = |key: &str| format!("publish[{index}].{key}");
            check_label(&key("name"), &publish.name)?;
            if self.publish[..index].iter().any(|earlier| earlier.name == publish.name) {
                return Err(Error::invalid(key("name"), format!("{} is published twice", publish.name)));
            }
            check_identifier(&key("output"), publish.output())?;
            if let Some(advice) = &publish.deprecated {
                let checked = text::line("deprecated", advice, 500);
                checked.map_err(|error| error.field(key("deprecated")).hint("say what readers should use instead"))?;
            }
            for reader in publish.readers.iter().flatten().filter(|reader| *reader != "*") {
                reader.parse::<ServiceId>().map_err(|error| error.field(key("readers")))?;
            }
        }
        for (index, consume) in self.consume.iter().enumerate() {
            check_identifier(&format!("consume[{index}].variable"), &consume.variable)?;
        }
        Ok(())
    }
}

fn check_identifier(field: &str, name: &str) -> Result<()> {
    let is_valid = name.len() <= 128
        && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    if is_valid { Ok(()) } else { Err(Error::invalid(field, format!("{} is not a Terraform name", quoted(name)))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn consume(lines: &str) -> Consume {
        Manifest::parse(MANIFEST, &format!("[[consume]]\nvariable = 'v'\n{lines}")).unwrap().consume.remove(0)
    }

    #[test]
    fn a_pattern_is_about_the_whole_name() {
        let both = consume("match = 'base|foo_v1'");
        assert!(both.matches("base") && both.matches("foo_v1"));
        assert!(!both.matches("database") && !both.matches("foo_v10") && !both.matches("base2"));
        let most = consume("match = 'foo_.*'\nexclude = '.*_v1'");
        assert!(most.matches("foo_v10") && !most.matches("foo_v1"));
    }

    #[test]
    fn what_is_missing_is_named() {
        assert_eq!(consume("match = '(base|foo_v1)'").missing(["base"]), ["foo_v1"]);
        assert_eq!(consume("match = 'foo_(a|b|c)'").missing(["base"]), ["foo_(a|b|c)"]);
        assert!(consume("match = 'foo_(a|b|c)'").missing(["foo_a"]).is_empty());
        assert!(consume("match = 'a|b'\nexclude = 'b'").missing(["a"]).is_empty());
        assert!(consume("match = 'a'\noptional = true").missing([]).is_empty());
    }

    #[test]
    fn an_error_names_the_line_and_the_key() {
        for (text, wanted) in [
            ("[[consume]]\nvariable = 'v'\nmatch = 'a)|(b'", "line 3: consume[0].match: \"a)|(b\" is not a regular"),
            ("[[publish]]\nname = 'a'\n[[publish]]\nname = 'a'", "line 4: publish[1].name: a is published twice"),
            ("[[publish]]\nname = 'foo/v1'", "line 2: publish[0].name: \"foo/v1\" is not a valid name"),
            ("[[publish]]\nname = 'a'\nshema = 'x'", "line 3: publish[0].shema: unknown key"),
            ("[[consume]]\nmatch = 'a'\nvariable = 'var.a'", "line 3: consume[0].variable"),
        ] {
            let message = Manifest::parse(MANIFEST, text).unwrap_err().message;
            assert!(message.contains(wanted), "{message}");
        }
    }

    #[test]
    fn any_damage_to_a_file_is_read_or_refused() {
        let clean = "[[publish]]\nname = \"a\"\nreaders = [\"b\"]\n[[consume]]\nmatch = \"(b|c)\"\nvariable = \"v\"\n";
        let ordinary = format!("\u{feff}# note\r\n{}", clean.replace('\n', "  \r\n"));
        assert!(Manifest::parse(MANIFEST, &ordinary).unwrap().consume[0].matches("c"));
        let mut rng = fastrand::Rng::with_seed(12);
        for _ in 0..500 {
            let mut text: Vec<char> = clean.chars().collect();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..text.len());
                text[at] = rng.choice("()|\\[]\"\n é.*".chars().collect::<Vec<_>>()).unwrap();
            }
            match Manifest::parse(MANIFEST, &text.into_iter().collect::<String>()) {
                Ok(read) => assert!(read.consume.iter().all(|it| it.named().all(|name| it.matches(name)))),
                Err(error) => assert!(error.message.starts_with(MANIFEST), "{error}"),
            }
        }
    }
}
