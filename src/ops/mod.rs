//! The commands. Those that write differ only in how they make their plan.

pub mod bump;
pub mod check;
mod conclude;
pub mod diff;
pub mod init;
pub mod list;
mod lookup;
pub mod objects;
mod outcome;
mod reach;
pub mod remove;
mod seal;
pub mod secret;
mod session;
pub mod set;
mod shown;
pub mod template;
mod versions;
pub mod workload;
mod workspace;

pub use outcome::{Action, ChartRow, Located, ObjectChange, Outcome};
pub use session::{Prompter, Session};

pub use shown::Shown;
