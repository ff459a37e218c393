//! Running the checks as steps, and what follows from their results.

mod audit;
pub mod choices;
mod commands;
mod contract;
mod e2e;
mod findings;
mod fix;
pub mod flow;
mod helper;
mod quality;
mod routes;
mod schedule;
pub mod show;
pub mod skips;
mod step;
mod watch;
mod work;
