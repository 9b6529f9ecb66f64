# The rules expect the scrape job to be named pith-signer, and one registry in that job.
groups:
  - name: pith-signer
    rules:
      - alert: SignerCannotSign
        expr: absent(signerd_ready{job="pith-signer"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No replica can sign. Run signerctl status, or read the daemon's log.

      - alert: SignerReplicaDown
        expr: up{job="pith-signer"} == 0 or signerd_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is down or cannot sign. Its /readyz says why."

      - alert: SignerLogShrank
        # Replicas are scraped at different moments, so they are compared only with what is older.
        expr: |
          signerd_log_entries < max_over_time(signerd_log_entries[1h])
          or on (job)
          max by (job) (signerd_store_entries) < max by (job) (max_over_time(signerd_log_entries[1h] offset 2m))
        labels: { severity: critical }
        annotations:
          summary: The log is shorter than it was. Unless a restore is under way, the store was rolled back.

      - alert: SignerKeyHistoryChanged
        # The second part is for a change between one set of pods and the next, up to a day apart.
        expr: |
          max by (job) (changes(signerd_history_statements[15m])) > 0
          or
          max by (job) (signerd_history_statements) > max by (job) (max_over_time(signerd_history_statements[1d] offset 15m))
        labels: { severity: warning }
        annotations:
          summary: The key history has changed. Check with signerctl key list that this was meant.

      - alert: SignerRetracted
        # In two parts, as above. A recovery may take retractions back, which is not one.
        expr: |
          max by (job) (signerd_retracted_signatures - min_over_time(signerd_retracted_signatures[15m])) > 0
          or
          max by (job) (signerd_retracted_signatures) > max by (job) (max_over_time(signerd_retracted_signatures[1d] offset 15m))
        labels: { severity: warning }
        annotations:
          summary: Signatures have been retracted, and the daemon's log says by whom. If that was not meant, shut that caller out and run signerd recovery prepare --unretract-since.

      - alert: SignerCallerSurges
        # The last hour, against a floor and the busiest hour of a week that ended six hours ago.
        # A caller has no usual rate until it has been known for a day.
        expr: |
          sum by (job, caller) (increase(signerd_signatures_total[1h])) > 1000
          > 5 * max_over_time(sum by (job, caller) (increase(signerd_signatures_total[1h]))[1w:15m] offset 6h)
          and on (job, caller) last_over_time(signerd_signatures_total[1w] offset 1d)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The caller {{ $labels.caller }} signs far more than usual. Ask its builder, and if that work is not theirs, follow the runbook for a leaked token.

      - alert: SignerBackupNeeded
        # The timer gets its daily turn first, and a restart does not begin the wait again.
        expr: min by (job) (last_over_time(signerd_backup_needed[30m])) == 1
        for: 26h
        labels: { severity: warning }
        annotations:
          summary: No backup holds the keys, so a restore could not sign. Run signerd backup, and see why pith-signer-backup.timer has not.

      - alert: SignerAdoptionNeeded
        expr: max by (job) (signerd_adoption_needed) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A rollover will close adoption for ever, and nothing has been adopted. Run signerctl log adopt, or set waive_adoption on every replica.

      - alert: SignerCredentialExpiring
        expr: max by (job, credential) (signerd_credential_renewal_needed) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.credential }} expires soon, or has expired. Run signerctl status, and renew it."

      - alert: SignerRolloverOverdue
        expr: signerd_next_rollover_seconds < -60
        labels: { severity: critical }
        annotations:
          summary: The next key did not take over at rotates_at. Run signerctl status.

      - alert: SignerHasWarnings
        # The count includes those that have alerts of their own below, which must not hide another.
        expr: |
          signerd_warnings > 0
          unless on (job, instance)
          signerd_warnings <= on (job, instance) count by (job, instance) (
            signerd_witness_up == 0
            or signerd_calendar_up == 0
            or signerd_anchor_pending_seconds > 86400
            or label_replace(signerd_witness_quorum == 0, "of", "quorum", "", "")
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The daemon signs, but has a problem. Run signerctl status.

      - alert: SignerReloadFailed
        expr: increase(signerd_failed_reloads_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A reload failed, so some earlier settings are still in force. Run signerctl status.

      - alert: SignerOverloaded
        expr: sum by (job) (rate(signerd_refusals_total{reason="OVERLOADED"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Calls keep being refused for load.

      - alert: SignerRefusesCallers
        expr: sum by (job, reason) (rate(signerd_refusals_total{reason=~"UNAUTHENTICATED|PERMISSION_DENIED"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Calls keep being refused as {{ $labels.reason }}. The daemon's log says whose.

      - alert: SignerSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(signerd_sign_duration_seconds_bucket[5m]))) > 2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One signing call in a hundred takes over two seconds. Look at the store's disk first.

      # Replicas share what witnesses and calendars have said, so each of these fires once for all.
      - alert: SignerWitnessDown
        expr: max by (job, witness) (signerd_witness_up) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The witness {{ $labels.witness }} does not cosign. Run signerctl status for the cause, and tell its operator.

      - alert: SignerQuorumLost
        expr: max by (job) (signerd_witness_quorum) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Too few witnesses cosign, so new signatures are undecided under the policy. Run signerctl status for each one's cause.

      - alert: SignerWitnessedLongAgo
        # Witnesses are asked hourly, even if the log is idle.
        expr: min by (job) (signerd_witnessed_age_seconds) > 7200
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The last quorum is over two hours old. Run signerctl status, and if it shows no problem, check the witnesses' clocks.

      - alert: SignerCalendarDown
        expr: max by (job, calendar) (signerd_calendar_up) == 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: The calendar {{ $labels.calendar }} failed when it was last asked. If that lasts, put another in anchors.calendars.

      - alert: SignerStampOverdue
        expr: min by (job) (signerd_anchor_pending_seconds) > 86400
        labels: { severity: warning }
        annotations:
          summary: A stamp has waited over a day for Bitcoin. Check that anchors.calendars names calendars and not pools, or add another.
