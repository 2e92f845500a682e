//! A PostgreSQL on a small disk of its own, for a test that crashes it or fills that disk.

use std::{fs, net::TcpListener, process::Stdio};

use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

/// The disk exists only in this namespace. In the inner one the user is not root, whom PostgreSQL would refuse.
const MOUNT: &str =
    "mount -t tmpfs -o size=256m disk disk && exec unshare --user --map-user=1 --map-group=1 sh -c \"$0\"";
/// Obeys a word on each line, and stops PostgreSQL when its input closes.
const SUPERVISE: &str = r#"
bin=$(dirname "$(readlink -f "$(command -v initdb)")")
control() { "$bin/pg_ctl" --pgdata=disk/data --log=postgres.log "$@" >>control.log 2>&1 </dev/null; }
start() { control start --options="-h 127.0.0.1 -p $PORT -c unix_socket_directories="; }
"$bin/initdb" --pgdata=disk/data --username=postgres --auth=trust --encoding=UTF8 --no-locale --wal-segsize=1 >control.log 2>&1
trap 'control stop --mode=immediate' EXIT
while read -r word; do
  case $word in
    start) control status || start ;;
    crash) control stop --mode=immediate ;;
    fill) ! cat /dev/zero >disk/ballast 2>/dev/null ;;
    free) rm disk/ballast ;;
  esac
  echo $?
done
"#;

pub struct OwnPostgres {
    pub url: String,
    supervisor: Child,
    answers: Lines<BufReader<ChildStdout>>,
    dir: TempDir,
}

impl OwnPostgres {
    pub async fn start() -> Self {
        let (dir, port) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        fs::create_dir(dir.path().join("disk")).unwrap();
        let mut unshare = Command::new("unshare");
        unshare.args(["--user", "--map-root-user", "--mount", "sh", "-c", MOUNT, SUPERVISE]).current_dir(dir.path());
        let mut supervisor =
            unshare.env("PORT", port.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(supervisor.stdout.take().unwrap()).lines();
        let url = format!("postgres://postgres@127.0.0.1:{port}/postgres");
        let mut postgres = Self { url, supervisor, answers, dir };
        postgres.obey("start").await;
        postgres
    }

    /// `start` if it is not running, `crash`, `fill` the disk or `free` it.
    pub async fn obey(&mut self, word: &str) {
        let _ = self.supervisor.stdin.as_mut().unwrap().write_all(format!("{word}\n").as_bytes()).await;
        let answer = self.answers.next_line().await.unwrap();
        let answer = answer.expect("this machine lets a user make a user namespace: see docs/testing.md");
        assert_eq!(answer, "0", "{word}: {}{}", self.read("control.log"), self.read("postgres.log"));
    }

    /// How often PostgreSQL has found its disk full.
    pub fn failed_writes(&self) -> usize {
        self.read("postgres.log").matches("No space left on device").count()
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.path().join(name)).unwrap_or_default()).into_owned()
    }
}

impl Drop for OwnPostgres {
    /// The folder must stay until PostgreSQL has stopped.
    fn drop(&mut self) {
        drop(self.supervisor.stdin.take());
        while matches!(self.supervisor.try_wait(), Ok(None)) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}
