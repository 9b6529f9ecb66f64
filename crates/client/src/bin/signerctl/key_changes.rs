//! `signerctl key rotate`, `cancel` and `revoke`. Each shows its effect, asks, and then acts only if
//! the history is still the one that was shown.

use pith_signer_core::text::count;
use pith_signer_proto::{
    CancelRolloverRequest, GetStatusResponse, RevokeKeyRequest, RotateKeyRequest,
    RotateKeyResponse, rotate_key_request::When,
};
use pith_signer_terminal::{self as terminal, Result, fail};
use serde_json::{Value, json};

use crate::{
    cli::{Connection, Consent, Revoke, Rotate},
    daemon::Daemon,
    output::{Output, given},
};

const TOP_LEVEL_WARNING: &str = "warning: whoever reads only the top level of the key document will then no longer verify\n\
                                 older signatures. They need its `keys`, or `signerctl verify`.";
const NO_LEAD_WARNING: &str = "warning: auditors cannot verify the new key's signatures until they fetch the key document again.";
const ADOPTION_WARNING: &str = "warning: this key was imported, and the rollover closes adoption for ever. If it is revoked later, only the\n\
                                earlier signatures that `signerctl log adopt` has logged by then still verify.";

/// The daemon, its status, and the sequence number that the change expects.
fn look(connection: &Connection, consent: &Consent) -> Result<(Daemon, GetStatusResponse, u64)> {
    let daemon = Daemon::connect(connection)?;
    let status = daemon.status()?;
    let sequence = consent.expect_sequence.unwrap_or(status.next_sequence);
    Ok((daemon, status, sequence))
}

pub fn rotate(connection: &Connection, arguments: &Rotate, output: Output) -> Result<()> {
    let (daemon, _, expected_sequence) = look(connection, &arguments.consent)?;
    let when = match (arguments.at, arguments.lead) {
        (Some(at), _) => When::At(at.to_string()),
        (None, Some(lead)) => When::InSeconds(lead.as_secs()),
        (None, None) => When::Now(true),
    };
    let call = |dry_run| {
        let request = RotateKeyRequest {
            expected_sequence,
            when: Some(when.clone()),
            force: arguments.force,
            dry_run,
        };
        daemon.admin(request, async |mut admin, request| {
            admin.rotate_key(request).await
        })
    };
    let plan = call(true)?;
    let moment = if arguments.now {
        "now"
    } else {
        &plan.rotates_at
    };
    terminal::note(format_args!(
        "from  {} ({}), which is then destroyed\nto    {} (a new key)\nat    {moment}\n{TOP_LEVEL_WARNING}",
        plan.key_id, plan.fingerprint, plan.next_key_id
    ));
    if arguments.now {
        terminal::note(NO_LEAD_WARNING);
    }
    if plan.closes_adoption {
        let so_far = if plan.never_adopted {
            " None has been adopted so far."
        } else {
            ""
        };
        terminal::note(format_args!("{ADOPTION_WARNING}{so_far}"));
    }
    if arguments.dry_run {
        let text = format!(
            "{} would take over at {}",
            plan.next_key_id, plan.rotates_at
        );
        return output.print(text, rollover_json(&plan));
    }
    terminal::confirm(
        if arguments.now {
            "Roll over now?"
        } else {
            "Schedule this rollover?"
        },
        arguments.consent.yes,
    )?;
    let done = call(false)?;
    let verb = if arguments.now {
        "took over"
    } else {
        "takes over"
    };
    output.print(
        format_args!(
            "{} ({}) {verb} at {}\npin {}",
            done.next_key_id, done.next_fingerprint, done.rotates_at, done.pin
        ),
        rollover_json(&done),
    )?;
    terminal::note("Take a backup now: no earlier one holds the new key.");
    Ok(())
}

fn rollover_json(rollover: &RotateKeyResponse) -> Value {
    json!({
        "key_id": rollover.key_id,
        "next_key_id": rollover.next_key_id,
        "next_fingerprint": given(&rollover.next_fingerprint),
        "rotates_at": rollover.rotates_at,
        "pin": given(&rollover.pin),
    })
}

pub fn cancel(connection: &Connection, consent: &Consent, output: Output) -> Result<()> {
    let (daemon, status, expected_sequence) = look(connection, consent)?;
    let Some(next) = given(&status.next_key_id) else {
        fail!(
            Refused,
            "no rollover is pending, so there is none to cancel"
        )
    };
    terminal::note(format_args!(
        "This calls off the rollover at {}. {next} is destroyed and never used, and {} stays active.\n\
         With rotate_every set, the daemon then schedules another.",
        status.rotates_at, status.active_key_id
    ));
    terminal::confirm("Call it off?", consent.yes)?;
    let done = daemon.admin(
        CancelRolloverRequest { expected_sequence },
        async |mut admin, request| admin.cancel_rollover(request).await,
    )?;
    output.print(
        format_args!("cancelled {}\npin {}", done.cancelled_key_id, done.pin),
        json!({ "cancelled_key_id": done.cancelled_key_id, "pin": done.pin }),
    )
}

pub fn revoke(connection: &Connection, arguments: Revoke, output: Output) -> Result<()> {
    let (daemon, _, expected_sequence) = look(connection, &arguments.consent)?;
    let key_id = arguments.key_id;
    let since = arguments
        .since
        .map(|since| since.to_string())
        .unwrap_or_default();
    let call = |dry_run| {
        let request = RevokeKeyRequest {
            expected_sequence,
            key_id: key_id.clone(),
            reason: arguments.reason.clone(),
            since: since.clone(),
            dry_run,
        };
        daemon.admin(request, async |mut admin, request| {
            admin.revoke_key(request).await
        })
    };
    let mut effect = call(true)?;
    let lost_since = given(&since)
        .map(|since| format!(" from {since} on"))
        .unwrap_or_default();
    let mut lines = vec![
        format!("Revoking {key_id}:"),
        format!(
            "  kept  {}, each with a proof from the log",
            count(effect.kept, "logged signature")
        ),
        format!(
            "  lost  {}{lost_since}, and every signature that is not in the log",
            count(effect.lost, "logged signature")
        ),
    ];
    lines.extend(given(&effect.new_key_id).map(|new| {
        format!("It is the active key, so {new} takes over at once.\n{NO_LEAD_WARNING}")
    }));
    lines.extend(
        given(&effect.cancelled_key_id)
            .map(|next| format!("The pending rollover to {next} is called off.")),
    );
    if !since.is_empty() && effect.lost == 0 {
        lines.push(
            "warning: --since cuts off no logged signature. Check its date and time zone.".into(),
        );
    }
    if effect.never_adopted {
        lines.push("warning: this key was imported, and its earlier signatures were never adopted. They will all stop verifying.".into());
        lines.extend(given(&effect.new_key_id).map(|_| {
            "Run `signerctl log adopt` on copies that you trust first: it cannot be done afterwards.".into()
        }));
    }
    terminal::note(lines.join("\n"));
    if !arguments.dry_run {
        terminal::confirm("Revoke it for good?", arguments.consent.yes)?;
        effect = call(false)?;
    }
    let verb = if arguments.dry_run {
        "would revoke"
    } else {
        "revoked"
    };
    let mut lines = vec![format!(
        "{verb} {key_id} at log size {}: {} kept, {} lost",
        effect.cutoff_size, effect.kept, effect.lost
    )];
    lines.extend(
        given(&effect.new_key_id)
            .filter(|_| !arguments.dry_run)
            .map(|new| format!("{new} has taken over; take a backup now")),
    );
    lines.extend(given(&effect.pin).map(|pin| format!("pin {pin}")));
    let json = json!({
        "key_id": key_id,
        "cutoff_size": effect.cutoff_size,
        "kept": effect.kept,
        "lost": effect.lost,
        "never_adopted": effect.never_adopted,
        "new_key_id": given(&effect.new_key_id),
        "cancelled_key_id": given(&effect.cancelled_key_id),
        "pin": given(&effect.pin),
    });
    output.print(lines.join("\n"), json)
}
