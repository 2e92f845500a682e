//! Questions to Prometheus's HTTP API.

use std::collections::BTreeMap;

use lockhouse_domain::{Error, Period, Result, Time, text::shortened};
use lockhouse_kernel::{config::Mesh, outbound};
use reqwest::Method;
use serde_json::Value;

/// A chart has one more point than this.
pub const STEPS: usize = 60;

#[derive(Debug, Clone)]
pub struct Series {
    /// The values of its labels.
    pub name: String,
    /// One for each step. `None` where there is no data.
    pub values: Vec<Option<f64>>,
}

fn seconds(time: Time) -> String {
    format!("{:.3}", time.as_millis() as f64 / 1e3)
}

async fn ask(mesh: &Mesh, path: &str, form: &[(&str, String)]) -> Result<Vec<Value>> {
    let url = mesh.prometheus_url.as_ref().ok_or_else(|| Error::conflict("this mesh has no prometheus_url"))?;
    let sent = async {
        let request = outbound::request(Method::GET, &format!("{url}/api/v1/{path}"))?.query(form);
        outbound::send(mesh.prometheus_token.iter().fold(request, |request, token| request.bearer_auth(token.expose())))
            .await
    };
    let answer = sent.await.map_err(|it| Error::unavailable(format!("Prometheus cannot be reached: {}", it.cause)))?;
    let mut json = answer.json();
    match json.pointer_mut("/data/result").map(Value::take) {
        Some(Value::Array(results)) if answer.is_success() => Ok(results),
        _ => {
            let said = shortened(json["error"].as_str().unwrap_or("no result"), 300).replace('\0', "");
            Err(Error::unavailable(format!("Prometheus answered {}: {said}", answer.status)))
        }
    }
}

fn name_of(result: &Value) -> String {
    let labels = result["metric"].as_object().into_iter().flatten().filter(|(key, _)| *key != "__name__");
    shortened(&labels.filter_map(|(_, value)| value.as_str()).collect::<Vec<_>>().join("/"), 200)
}

/// A ratio of nothing is NaN, and that is no data.
fn value_of(sample: &Value) -> Option<f64> {
    sample[1].as_str()?.parse().ok().filter(|value: &f64| value.is_finite())
}

pub(super) async fn at(mesh: &Mesh, query: String, time: Time) -> Result<BTreeMap<String, f64>> {
    let results = ask(mesh, "query", &[("query", query), ("time", seconds(time))]).await?;
    Ok(results.iter().filter_map(|it| Some((name_of(it), value_of(&it["value"])?))).collect())
}

pub(super) async fn over(mesh: &Mesh, query: String, start: Time, step: Period) -> Result<Vec<Series>> {
    let end = start + Period::seconds(step.as_secs() * STEPS as i64);
    let form =
        [("query", query), ("start", seconds(start)), ("end", seconds(end)), ("step", step.as_secs().to_string())];
    let series = |result: &Value| {
        let mut values = vec![None; STEPS + 1];
        for sample in result["values"].as_array().into_iter().flatten() {
            let since = sample[0].as_f64().unwrap_or_default() - start.as_millis() as f64 / 1e3;
            if let Some(place) = values.get_mut((since / step.as_secs() as f64).round() as usize) {
                *place = value_of(sample);
            }
        }
        Series { name: name_of(result), values }
    };
    Ok(ask(mesh, "query_range", &form)
        .await?
        .iter()
        .map(series)
        .filter(|it| it.values.iter().any(Option::is_some))
        .collect())
}
