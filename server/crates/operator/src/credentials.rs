//! Which Lockhouse the operator talks to, and with which token.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use lockhouse_api::{Client, Result};
use lockhouse_domain::{Error, Secret, text::without_bom};
use serde_json::Value;

use crate::Settings;

const LARGEST_FILE: u64 = 64 << 10;
/// The host in files that were written for HashiCorp's service. It is never taken for Lockhouse's address.
const HASHICORP: &str = "app.terraform.io";

type Tokens = BTreeMap<String, Secret>;

pub struct Connection {
    url: Option<String>,
    token: Option<Secret>,
    file: PathBuf,
    /// The client, with a digest of the address and token that it was made for.
    kept: Mutex<Option<(String, Client)>>,
}

impl Connection {
    pub fn new(settings: &Settings) -> Self {
        let (url, token) = (settings.url.clone(), settings.token.clone());
        Self { url, token, file: settings.credentials_file.clone(), kept: Mutex::default() }
    }

    /// Reads the file each time, so that a replaced token needs no restart.
    pub fn client(&self) -> Result<Client> {
        let (url, token) = match (&self.url, &self.token) {
            (Some(url), Some(token)) => (url.clone(), token.clone()),
            (url, token) => {
                let found = read(&self.file).and_then(|tokens| choose(tokens, url.as_deref()));
                let (url, from_file) = found.map_err(|why| {
                    Error::unauthenticated(format!("the credentials file {} {why}", self.file.display())).hint(
                        "set LOCKHOUSE_URL and LOCKHOUSE_TOKEN, or write there: credentials \"HOST\" { token = \"TOKEN\" }",
                    )
                })?;
                (url, token.clone().unwrap_or(from_file))
            }
        };
        let (digest, mut kept) =
            (format!("{url} {}", token.digest()), self.kept.lock().unwrap_or_else(PoisonError::into_inner));
        match &*kept {
            Some((known, client)) if *known == digest => Ok(client.clone()),
            _ => Ok(kept.insert((digest, Client::new(&url, &token)?)).1.clone()),
        }
    }
}

/// The error completes "the credentials file …".
fn read(file: &Path) -> Result<Tokens, String> {
    let mut text = String::new();
    let size = File::open(file).and_then(|file| file.take(LARGEST_FILE + 1).read_to_string(&mut text));
    if size.map_err(|cause| format!("cannot be read ({})", cause.kind()))? as u64 > LARGEST_FILE {
        return Err("is larger than the limit of 64 KiB".to_owned());
    }
    parse(&text).map_err(|line| format!("has a mistake on line {line}"))
}

/// A lone token serves any address, since inside a cluster the server often has another name.
fn choose(mut tokens: Tokens, url: Option<&str>) -> Result<(String, Secret), String> {
    let Some(url) = url else {
        tokens.remove(HASHICORP);
        return match (tokens.pop_first(), tokens.is_empty()) {
            (Some((host, token)), true) => Ok((format!("https://{host}"), token)),
            (Some(_), false) => Err("names several hosts, so LOCKHOUSE_URL must choose one".to_owned()),
            (None, _) => Err("names no host of a Lockhouse, and LOCKHOUSE_URL is not set".to_owned()),
        };
    };
    let address = Client::server_url(url).map_err(|problem| format!("is of no use while {problem}"))?;
    let token = tokens.get(address.authority()).or(tokens.values().next().filter(|_| tokens.len() == 1));
    Ok((url.to_owned(), token.ok_or_else(|| format!("has no token for {}", address.authority()))?.clone()))
}

/// Reads a CLI configuration. The error is a line's number, since its text may be a token.
///
/// These files are in HCL 1, where a label such as `example.com` needs no quotes. Parsers of HCL 2 refuse that.
pub(crate) fn parse(text: &str) -> Result<Tokens, usize> {
    let (text, mut tokens) = (without_bom(text), Tokens::new());
    let mut keep = |host: &str, token: &str| {
        tokens.insert(host.to_lowercase().trim_end_matches(":443").to_owned(), Secret::new(token.trim()));
    };
    if text.trim_start().starts_with('{') {
        let document: Value = serde_json::from_str(text).map_err(|error| error.line())?;
        let hosts = document["credentials"].as_object().into_iter().flatten();
        hosts.filter_map(|(host, it)| Some((host, it["token"].as_str()?))).for_each(|(host, token)| keep(host, token));
        return Ok(tokens);
    }
    // The words that lead here, and how many of them each open bracket had before it.
    let (mut path, mut depths, mut is_value, mut rest) = (Vec::new(), Vec::new(), false, text.trim_start());
    while let Some(first) = rest.chars().next() {
        let line = || text[..text.len() - rest.len()].matches('\n').count() + 1;
        let length = match first {
            _ if first == '#' || rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            _ if rest.starts_with("/*") => rest[2..].find("*/").ok_or_else(line)? + 4,
            '=' | ',' | '{' | '[' | '}' | ']' => {
                is_value = first == '=';
                match first {
                    '{' | '[' => depths.push(path.len()),
                    '}' | ']' => {
                        depths.pop().ok_or_else(line)?;
                        path.truncate(depths.last().copied().unwrap_or(0));
                    }
                    _ => {}
                }
                1
            }
            _ => {
                let word = &rest[..word_length(rest).ok_or_else(line)?];
                path.push(word.trim_matches('"'));
                if std::mem::take(&mut is_value) {
                    if let ["credentials", host, "token", token] = path[..] {
                        keep(host, token);
                    }
                    path.truncate(depths.last().copied().unwrap_or(0));
                }
                word.len()
            }
        };
        rest = rest[length..].trim_start();
    }
    if depths.is_empty() && path.is_empty() { Ok(tokens) } else { Err(text.trim_end().lines().count()) }
}

/// Of the bare word or the quoted string that `text` starts with.
fn word_length(text: &str) -> Option<usize> {
    if !text.starts_with('"') {
        return Some(text.find(|c: char| c.is_whitespace() || "=,{}[]\"#".contains(c)).unwrap_or(text.len()));
    }
    let mut is_escaped = false;
    let end = text.char_indices().skip(1).take_while(|(_, c)| *c != '\n').find(|(_, c)| {
        let closes = *c == '"' && !is_escaped;
        is_escaped = *c == '\\' && !is_escaped;
        closes
    });
    end.map(|(index, _)| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(text: &str, url: Option<&str>) -> Result<String, String> {
        choose(parse(text).unwrap(), url).map(|(url, token)| format!("{url} {}", token.expose()))
    }

    #[test]
    fn every_spelling_gives_the_same_token() {
        for text in [
            "credentials lockhouse.example.com {\n  token = \"t\"\n}\n",
            "\u{feff}# mine\r\ncredentials \"Lockhouse.example.com:443\" { // here\r\n  /* } */ token=\"t\"\r\n}",
            "credentials = { \"lockhouse.example.com\" = { token = \"t\", other = \"a\\\"\" } }",
            "\u{feff} {\"credentials\": {\"lockhouse.example.com\": {\"token\": \"t\"}}}\r\n",
            "disable_checkpoint = true\nprovider_installation { direct { exclude = [\"a/*/*\", \"b\"] } }\n\
             # credentials old.example.com { token = \"old\" }\ncredentials lockhouse.example.com { token = \"t\" }",
        ] {
            assert_eq!(chosen(text, None), Ok("https://lockhouse.example.com t".to_owned()), "{text}");
        }
        for (text, line) in
            [("a {\n token = \"t\n}", 2), ("}", 1), ("a {\n\n b = 1\n", 3), ("{\n\"a\"", 2), ("token", 1)]
        {
            assert_eq!(parse(text).err(), Some(line), "{text}");
        }
    }

    #[test]
    fn the_address_chooses_among_tokens() {
        let (article, two) = (
            "credentials app.terraform.io { token = \"t\" }",
            "credentials a:8443 { token = \"1\" } credentials b { token = \"2\" }",
        );
        assert_eq!(chosen(article, Some("http://lockhouse")), Ok("http://lockhouse t".to_owned()));
        assert_eq!(chosen(two, Some("https://a:8443/")), Ok("https://a:8443/ 1".to_owned()));
        assert!(chosen(article, None).unwrap_err().contains("LOCKHOUSE_URL is not set"));
        assert!(chosen(two, None).unwrap_err().contains("several hosts"));
        assert!(chosen(two, Some("https://c")).unwrap_err().contains("no token for c"));
    }

    #[test]
    fn any_text_is_read_or_refused_at_one_of_its_lines() {
        let mut rng = fastrand::Rng::with_seed(8);
        let pieces =
            ["credentials ", "a ", "token", "=", "\"", "\\", "{", "}", "[", "]", "#", "/", "*", "\n", "é", ","];
        for _ in 0..5_000 {
            let text: String = (0..rng.usize(..16)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            match parse(&text) {
                Ok(tokens) => assert!(tokens.is_empty() || text.contains("credentials"), "{text}"),
                Err(line) => assert!((1..=text.split('\n').count()).contains(&line), "{text}"),
            }
        }
    }
}
