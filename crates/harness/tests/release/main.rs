//! What every release owes its users: earlier programs that still work with it, stored formats that
//! still open, a manual that still runs, and no false all-clear.

mod incident;
mod interface;
mod journey;
mod manual;
mod rolling_upgrade;
mod stored;
mod upgrade;
