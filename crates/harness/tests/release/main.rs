//! What every release owes its users: stored formats that still open, and a manual that still runs.

mod manual;
mod stored;
