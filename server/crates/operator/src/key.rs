//! A run's key says which resource started it and for what. The server starts one run for each key.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Apply,
    Destroy,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunKey {
    /// Counts the resource's runs, so that going back to an earlier spec runs again.
    pub number: u64,
    pub goal: Goal,
    /// The digest of the spec.
    pub spec: String,
    /// The fingerprint of the sensitive and ConfigMap values, or nothing if there are none.
    pub values: String,
}

impl RunKey {
    pub fn text(&self, uid: &str) -> String {
        let goal = if self.goal == Goal::Apply { "apply" } else { "destroy" };
        format!("kubernetes:{uid}:{}:{goal}:{}:{}", self.number, self.spec, self.values)
    }

    /// `None` for a key that this resource did not make.
    pub fn parse(text: &str, uid: &str) -> Option<Self> {
        let rest = text.strip_prefix(&format!("kubernetes:{uid}:"))?;
        let [number, goal, spec, values] = rest.split(':').collect::<Vec<_>>()[..] else { return None };
        let goal = match goal {
            "apply" => Goal::Apply,
            "destroy" => Goal::Destroy,
            _ => return None,
        };
        Some(Self { number: number.parse().ok()?, goal, spec: spec.to_owned(), values: values.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_reads_back_only_for_its_own_resource() {
        for (goal, values) in [(Goal::Apply, "0f"), (Goal::Destroy, "")] {
            let key = RunKey { number: 12, goal, spec: "ab".into(), values: values.into() };
            assert_eq!(RunKey::parse(&key.text("uid"), "uid").as_ref(), Some(&key));
            assert_eq!(RunKey::parse(&key.text("uid-2"), "uid"), None);
        }
        assert_eq!(RunKey::parse("kubernetes:uid:1", "uid"), None);
    }
}
