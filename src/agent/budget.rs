//! Limits on what one command may spend on agent calls.

use serde_json::Value;

use super::{answer, stream};
use crate::config::Dollars;
use crate::error::Error;
use crate::model::Usage;

#[derive(Clone, Copy, Default)]
pub struct Budget {
    pub calls: Option<u64>,
    pub cost: Option<Dollars>,
}

impl Budget {
    /// Why no further call may start, if none may.
    pub(super) fn refusal(self, calls: u64, usage: Option<Usage>) -> Option<Error> {
        let cost = usage.and_then(|usage| usage.cost_usd).unwrap_or(0.0);
        let limit = match self {
            Self { calls: Some(most), .. } if calls >= most => format!("--max-calls {most}"),
            // Sums of cents are not exact in binary.
            Self { cost: Some(most), .. } if cost + 1e-9 >= most.0 => {
                format!("--max-cost {}", most.0)
            }
            _ => return None,
        };
        Some(Error::blocked(format!("the budget of {limit} is spent, and more needs an agent")))
    }
}

pub(super) fn no_cost(provider: &str) -> String {
    format!("{provider} reports no cost, so --max-cost cannot hold; use --max-calls")
}

/// The `usage` that a provider of the user's own gave in its answer.
pub(super) fn stated_usage(messages: &[String]) -> Option<Usage> {
    let (usage, _) = answer::last_object(messages.last()?, |object, _| {
        object.get("usage").filter(|usage| usage.is_object()).cloned()
    })?;
    let cost_usd = ["costUsd", "cost_usd", "cost"]
        .into_iter()
        .find_map(|key| usage.get(key).and_then(Value::as_f64));
    Some(Usage {
        cost_usd: cost_usd.filter(|cost| *cost >= 0.0),
        ..stream::tokens(&usage).unwrap_or_default()
    })
}
