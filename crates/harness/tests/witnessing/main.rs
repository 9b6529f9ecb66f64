//! Outsiders who vouch for the log: witnesses, calendars, watchers, and the readers of evidence files.

mod anchors;
mod cosigning;
mod evidence;
mod faulty_witnesses;
mod own_witness;
mod registry;
mod watching;
mod what_is_kept;
