//! What every release owes its users: stored formats that still open, a manual that still runs,
//! and no false all-clear.

mod incident;
mod manual;
mod stored;
