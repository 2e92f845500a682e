//! An evaluator that stays alive and keeps its data, so that a question about one object does not send all the others.

use std::{
    io::{self, Write},
    sync::mpsc,
};

use lockhouse_domain::Period;
use regorus::{Engine, Value};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout},
};

use crate::{
    Evaluator, Files, Said,
    process::DIED,
    rego::{self, Rules, said},
};

pub(crate) const FLAG: &str = "--session";

/// Sets the value at a path under `data`, or with `None` removes it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Edit {
    pub path: Vec<String>,
    pub json: Option<String>,
}

/// One line on the pipe. The answer is a line too.
#[derive(Serialize, Deserialize)]
enum Request {
    Load(Files),
    Store(Vec<Edit>),
    Ask { assuming: Vec<Edit>, inputs: Vec<String> },
}

type Answer = Result<Vec<Vec<Said>>, String>;

/// After an error, or a call that was given up, it must be dropped.
pub struct Session {
    _child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    time_limit: Period,
}

impl Session {
    pub async fn start(evaluator: &Evaluator, files: Files) -> Result<Self, String> {
        let mut child = evaluator.spawn(&[FLAG])?;
        let (requests, answers) = child.stdin.take().zip(child.stdout.take()).ok_or("the evaluator has no pipes")?;
        let mut session =
            Self { _child: child, requests, answers: BufReader::new(answers), time_limit: evaluator.time_limit };
        session.call(&Request::Load(files)).await?;
        Ok(session)
    }

    pub async fn store(&mut self, edits: Vec<Edit>) -> Result<(), String> {
        self.call(&Request::Store(edits)).await.map(drop)
    }

    /// What the rules say of each input, a JSON object, if the data had those edits. They are not kept.
    pub async fn ask(&mut self, assuming: Vec<Edit>, inputs: Vec<String>) -> Answer {
        self.call(&Request::Ask { assuming, inputs }).await
    }

    async fn call(&mut self, request: &Request) -> Answer {
        let (line, mut answer) = (serde_json::to_string(request).map_err(said)? + "\n", String::new());
        let exchange = async {
            self.requests.write_all(line.as_bytes()).await?;
            self.answers.read_line(&mut answer).await
        };
        let ended = tokio::time::timeout(self.time_limit.to_duration(), exchange).await;
        ended.map_err(|_| format!("it ran for longer than the limit of {}", self.time_limit))?.map_err(|_| DIED)?;
        serde_json::from_str(&answer).unwrap_or_else(|_| Err(DIED.to_owned()))
    }
}

pub(crate) fn serve() -> io::Result<()> {
    let (sender, requests) = mpsc::channel();
    // A thread of its own, so that the process ends with its parent even while a rule runs on.
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line)).ok();
        std::process::exit(0)
    });
    let (mut loaded, mut data, mut stdout) = (None, Value::new_object(), io::stdout().lock());
    for line in requests {
        let answer: Answer = match serde_json::from_str(&line)? {
            Request::Load(files) => rego::load(&files).map(|it| loaded = Some(it)).map(|()| Vec::new()),
            Request::Store(edits) => apply(&mut data, edits).map(|_| Vec::new()),
            Request::Ask { assuming, inputs } => apply(&mut data, assuming).and_then(|undo| {
                let answer =
                    loaded.as_ref().ok_or("no rules are loaded".to_owned()).and_then(|it| ask(it, &data, &inputs));
                undo.into_iter().rev().for_each(|(path, value)| drop(replace(&mut data, &path, value)));
                answer
            }),
        };
        writeln!(stdout, "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}

/// A path, and what was there.
type Undo = (Vec<String>, Option<Value>);

fn apply(data: &mut Value, edits: Vec<Edit>) -> Result<Vec<Undo>, String> {
    let edit = |Edit { path, json }| {
        let value = json.as_deref().map(Value::from_json_str).transpose().map_err(said)?;
        let earlier = replace(data, &path, value);
        Ok((path, earlier))
    };
    edits.into_iter().map(edit).collect()
}

/// Leaves no empty map behind, since a rule could tell one from none.
fn replace(within: &mut Value, path: &[String], value: Option<Value>) -> Option<Value> {
    let ((first, rest), fields) = (path.split_first()?, within.as_object_mut().ok()?);
    let key = Value::from(first.as_str());
    if rest.is_empty() {
        return match value {
            Some(value) => fields.insert(key, value),
            None => fields.remove(&key),
        };
    }
    let inner = fields.get_or_insert_with(key.clone(), Value::new_object);
    let earlier = replace(inner, rest, value);
    if inner.as_object().is_ok_and(|it| it.is_empty()) {
        fields.remove(&key);
    }
    earlier
}

/// The copy of the engine shares the data, and is gone before the next edit, so nothing large is copied.
fn ask((engine, rules): &(Engine, Rules), data: &Value, inputs: &[String]) -> Answer {
    let mut engine = engine.clone();
    engine.add_data(data.clone()).map_err(said)?;
    let of_input = |json: &String| {
        let (mut input, mut review) = (Value::from_json_str(json).map_err(said)?, Value::new_object());
        // Conftest's rules read the object as `input`, and Gatekeeper's as `input.review.object`.
        review.as_object_mut().map_err(said)?.insert("object".into(), input.clone());
        input.as_object_mut().map_err(said)?.insert("review".into(), review);
        engine.set_input(input);
        // A rule that fails on one object refuses that object, and the others are still judged.
        let failed = |why| {
            vec![Said {
                package: "error".to_owned(),
                is_warning: false,
                message: format!("a rule failed on this object: {why}"),
            }]
        };
        Ok(rego::ask(&mut engine, rules).unwrap_or_else(failed))
    };
    inputs.iter().map(of_input).collect()
}
