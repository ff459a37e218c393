//! Tests through the binary, one module for each topic.

mod support;

mod agent_clis;
mod attempts;
mod bad_input;
mod guards;
mod install;
mod outputs;
#[cfg(target_os = "linux")]
mod processes;
mod providers;
mod verdicts;
