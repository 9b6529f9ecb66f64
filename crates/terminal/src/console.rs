//! Results on stdout and all else on stderr, with nothing that could drive a terminal.

use std::{
    fmt::Display,
    io::{self, BufRead, ErrorKind, IsTerminal, Write},
    process::{self, ExitCode},
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pith_signer_core::text;

use crate::{
    fail,
    failure::{Context, Exit, Result},
};

/// What a shell reports for a program that a closed pipe has ended.
const CLOSED_PIPE: i32 = 141;

/// Escapes all unsafe characters but line feeds. JSON stays the same JSON.
fn safe(lines: String) -> String {
    // A fold with no early exit is vectorised, and bulk output passes through here.
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) | (byte == b'\n');
    let suspect = lines
        .bytes()
        .fold(false, |found, byte| found | !is_plain(byte));
    if suspect {
        lines
            .split('\n')
            .map(text::printable)
            .collect::<Vec<_>>()
            .join("\n")
    } else {
        lines
    }
}

/// Writes a result and a line feed.
pub fn print(result: impl Display) -> Result<()> {
    print_lines(format!("{result}\n"))
}

pub fn print_lines(lines: String) -> Result<()> {
    write(safe(lines).as_bytes())
}

/// Writes text byte for byte, unless it goes to a terminal.
pub fn print_exact(text: &str) -> Result<()> {
    if is_interactive() {
        print_lines(text.into())
    } else {
        write(text.as_bytes())
    }
}

/// Whether results go to a terminal.
pub fn is_interactive() -> bool {
    io::stdout().is_terminal()
}

fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => process::exit(CLOSED_PIPE),
        written => written.or_exit(Exit::Refused, "cannot write the output"),
    }
}

pub fn note(message: impl Display) {
    let _ = io::stderr().write_all(safe(format!("{message}\n")).as_bytes());
}

/// Asks before a step that cannot be undone, unless `yes`.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    let _ = write!(io::stderr(), "{question} [y/N] ");
    let mut answer = String::new();
    if io::stdin().lock().read_line(&mut answer).unwrap_or(0) == 0 {
        note("");
        fail!(
            Usage,
            "nothing was changed, as there is nobody to ask; add --yes to go ahead"
        );
    }
    if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        fail!(Refused, "nothing was changed");
    }
    Ok(())
}

/// A bar on stderr, if that is a terminal. It is cleared when it is dropped.
pub fn progress(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            "{wide_bar} {percent:>3}% {msg}, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{spinner} {msg}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

/// Shows how many of a log's entries have been checked, and of how many, until it is dropped.
pub fn entry_progress() -> impl FnMut(u64, u64) {
    let bar = progress(Some(0));
    move |checked, total| {
        bar.set_length(total);
        bar.set_position(checked);
        bar.set_message(text::count(checked, "entry"));
    }
}

/// Ends a program: prints a failure, and gives the exit status.
pub fn conclude(outcome: Result<Exit>) -> ExitCode {
    let exit = outcome.unwrap_or_else(|failure| {
        note(format_args!("error: {failure}"));
        failure.exit
    });
    ExitCode::from(exit as u8)
}
