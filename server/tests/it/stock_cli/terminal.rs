//! A person's folder and terminal, with one engine in it.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
    time::timeout,
};

use crate::harness::{PATIENCE, Person, Site, assert_says, eventually, rig};

#[derive(Clone)]
pub struct Terminal {
    pub engine: PathBuf,
    pub dir: PathBuf,
    pub env: Vec<(&'static str, String)>,
    home: PathBuf,
    trusted: PathBuf,
}

/// A command that has not ended. Both of its outputs go to one file.
pub struct Running {
    child: Child,
    screen: tempfile::NamedTempFile,
    line: String,
}

impl Terminal {
    pub fn open(site: &Site, engine: &str, name: &str) -> Self {
        let home = site.dir().join(format!("home-{name}"));
        // Terraform 1.5 saves a token only if its own folder is there, which the check for updates would have made.
        ["code", ".terraform.d"].iter().for_each(|folder| fs::create_dir_all(home.join(folder)).unwrap());
        let engine = Path::new(&rig("LOCKHOUSE_TEST_ENGINES")).join(engine);
        Self { engine, dir: home.join("code"), env: Vec::new(), home, trusted: site.dir().join("trusted.pem") }
    }

    /// The same person, in another folder of their home.
    pub fn in_folder(&self, path: &str) -> Self {
        fs::create_dir_all(self.home.join(path)).unwrap();
        Self { dir: self.home.join(path), ..self.clone() }
    }

    pub fn sign_in(&self, host: &str, person: &Person) {
        fs::write(self.home.join(".terraformrc"), format!("credentials \"{host}\" {{ token = \"{}\" }}", person.token))
            .unwrap();
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.dir.join(name), text).unwrap();
    }

    /// The line's words have no spaces. There is no PATH, so `login` finds no browser to open.
    pub fn start(&self, line: &str) -> Running {
        let screen = tempfile::NamedTempFile::new_in(&self.home).unwrap();
        let file = File::options().append(true).open(&screen).unwrap();
        let mut command = Command::new(&self.engine);
        command.args(line.split_whitespace()).current_dir(&self.dir).env_clear().envs(self.env.clone());
        command.env("HOME", &self.home).env("SSL_CERT_FILE", &self.trusted).env("PATH", "");
        command.envs([("CHECKPOINT_DISABLE", "1"), ("AWS_EC2_METADATA_DISABLED", "true")]);
        command.stdin(Stdio::piped()).stdout(file.try_clone().unwrap()).stderr(file).kill_on_drop(true);
        Running { child: command.spawn().unwrap(), screen, line: format!("{} {line}", self.engine.display()) }
    }

    /// Asserts the exit status, and returns what the command printed.
    pub async fn exits(&self, line: &str, code: i32) -> String {
        let mut running = self.start(line);
        drop(running.child.stdin.take());
        running.exits(code).await
    }

    pub async fn ok(&self, line: &str) -> String {
        self.exits(line, 0).await
    }

    pub async fn says(&self, line: &str, code: i32, words: &[&str]) {
        assert_says(&self.exits(line, code).await, words);
    }

    /// Answers the command's one question.
    pub async fn answering(&self, line: &str, answer: &str) -> Running {
        let mut running = self.start(line);
        running.answer("Enter a value", answer).await;
        running
    }
}

impl Running {
    /// Without colours, the frames of errors, or the breaks that wrapping adds.
    fn screen(&self) -> String {
        let raw = String::from_utf8_lossy(&fs::read(&self.screen).unwrap()).into_owned();
        let mut pieces = raw.split('\x1b');
        let first = pieces.next().unwrap_or_default();
        let plain: String =
            [first].into_iter().chain(pieces.map(|piece| piece.split_once('m').map_or("", |it| it.1))).collect();
        plain.split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ")
    }

    pub async fn until_it_says(&mut self, words: &str) -> String {
        let (pid, what) = (self.child.id().unwrap(), format!("{words:?} from {}", self.line));
        let is_gone = || fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
        let screen = eventually(&what, || async {
            let is_gone = is_gone();
            Some(self.screen()).filter(|screen| is_gone || screen.contains(words))
        });
        let screen = screen.await;
        assert!(screen.contains(words), "wanted {what}, which ended with: {screen}");
        screen
    }

    pub async fn answer(&mut self, question: &str, answer: &str) {
        self.until_it_says(question).await;
        self.child.stdin.as_mut().unwrap().write_all(format!("{answer}\n").as_bytes()).await.unwrap();
    }

    pub fn press_ctrl_c(&self) {
        kill_process(Pid::from_raw(self.child.id().unwrap().try_into().unwrap()).unwrap(), Signal::INT).unwrap();
    }

    pub async fn exits(mut self, code: i32) -> String {
        let _keeps_input_open = self.child.stdin.take();
        let status = timeout(PATIENCE, self.child.wait()).await.map(|status| status.unwrap().code());
        assert_eq!(status.ok().flatten(), Some(code), "{}: {}", self.line, self.screen());
        self.screen()
    }
}
