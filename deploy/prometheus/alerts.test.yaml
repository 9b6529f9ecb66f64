# Each test counts the alerts that are firing.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: A healthy daemon with a pending rollover raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="pith-signer", instance="a"}', values: 1x30 }
      - { series: 'signerd_ready{job="pith-signer", instance="a"}', values: 1x30 }
      - { series: 'signerd_warnings{job="pith-signer", instance="a"}', values: 0x30 }
      - { series: 'signerd_log_entries{job="pith-signer", instance="a"}', values: 1+100x30 }
      - { series: 'signerd_history_statements{job="pith-signer", instance="a"}', values: 2x30 }
      - { series: 'signerd_next_rollover_seconds{job="pith-signer", instance="a"}', values: 3600-60x30 }
      - { series: 'signerd_failed_reloads_total{job="pith-signer", instance="a"}', values: 1x30 }
      - { series: 'signerd_refusals_total{job="pith-signer", instance="a", reason="INVALID_JSON"}', values: 0+5x30 }
      - { series: 'signerd_sign_duration_seconds_bucket{job="pith-signer", instance="a", le="0.004"}', values: 0+100x30 }
      - { series: 'signerd_sign_duration_seconds_bucket{job="pith-signer", instance="a", le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: ALERTS
        eval_time: 30m
        exp_samples: []

  - name: Signing is critical only once no replica is ready
    interval: 1m
    input_series:
      - { series: 'signerd_ready{job="pith-signer", instance="a"}', values: 0x10 }
      - { series: 'signerd_ready{job="pith-signer", instance="b"}', values: 1 1 1 1 1 0x5 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerCannotSign", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerCannotSign", alertstate="firing"})
        eval_time: 7m
        exp_samples: [{ value: 1 }]

  - name: A daemon that was never scraped cannot sign
    interval: 1m
    input_series:
      - { series: 'up{job="pith-signer", instance="a"}', values: 0x5 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerCannotSign", alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ value: 1 }]

  - name: A replica that stays down or unready is named
    interval: 1m
    input_series:
      - { series: 'up{job="pith-signer", instance="a"}', values: 0x10 }
      - { series: 'up{job="pith-signer", instance="b"}', values: 1x10 }
      - { series: 'signerd_ready{job="pith-signer", instance="b"}', values: 0x10 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerReplicaDown", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerReplicaDown", alertstate="firing"})
        eval_time: 6m
        exp_samples: [{ value: 2 }]

  - name: A log that shrinks is noticed
    interval: 1m
    input_series:
      - { series: 'signerd_log_entries{job="pith-signer", instance="a"}', values: 10 20 30 25 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerLogShrank", alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerLogShrank", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{ value: 1 }]

  - name: A key change is one alert for all replicas, and passes
    interval: 1m
    input_series:
      - { series: 'signerd_history_statements{job="pith-signer", instance="a"}', values: 1 1 2x30 }
      - { series: 'signerd_history_statements{job="pith-signer", instance="b"}', values: 1 1 2x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerKeyHistoryChanged", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerKeyHistoryChanged", alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ value: 1 }]
      - expr: count(ALERTS{alertname="SignerKeyHistoryChanged", alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: A rollover is overdue a minute after rotates_at
    interval: 1m
    input_series:
      - { series: 'signerd_next_rollover_seconds{job="pith-signer", instance="a"}', values: 30-60x3 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerRolloverOverdue", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerRolloverOverdue", alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ value: 1 }]

  - name: A lasting warning is raised
    interval: 1m
    input_series:
      - { series: 'signerd_warnings{job="pith-signer", instance="a"}', values: 1x20 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerHasWarnings", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerHasWarnings", alertstate="firing"})
        eval_time: 16m
        exp_samples: [{ value: 1 }]

  - name: One failed reload is raised
    interval: 1m
    input_series:
      - { series: 'signerd_failed_reloads_total{job="pith-signer", instance="a"}', values: 0 0 1 1 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerReloadFailed", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerReloadFailed", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{ value: 1 }]

  - name: Lasting overload is raised
    interval: 1m
    input_series:
      - { series: 'signerd_refusals_total{job="pith-signer", instance="a", reason="OVERLOADED"}', values: 0+5x20 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerOverloaded", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerOverloaded", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ value: 1 }]

  - name: Lasting refusals of callers are raised for each reason
    interval: 1m
    input_series:
      - { series: 'signerd_refusals_total{job="pith-signer", instance="a", reason="UNAUTHENTICATED"}', values: 0+1x20 }
      - { series: 'signerd_refusals_total{job="pith-signer", instance="a", reason="PERMISSION_DENIED"}', values: 0+1x20 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerRefusesCallers", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerRefusesCallers", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ value: 2 }]

  - name: A slow tail is raised
    interval: 1m
    input_series:
      - { series: 'signerd_sign_duration_seconds_bucket{job="pith-signer", instance="a", le="2.048"}', values: 0+90x20 }
      - { series: 'signerd_sign_duration_seconds_bucket{job="pith-signer", instance="a", le="4.096"}', values: 0+100x20 }
      - { series: 'signerd_sign_duration_seconds_bucket{job="pith-signer", instance="a", le="+Inf"}', values: 0+100x20 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerSlow", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerSlow", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ value: 1 }]

  - name: Witnesses and calendars that keep up raise nothing
    interval: 1m
    input_series:
      - { series: 'signerd_ready{job="pith-signer", instance="a"}', values: 1x180 }
      - { series: 'signerd_warnings{job="pith-signer", instance="a"}', values: 0x180 }
      - { series: 'signerd_witness_up{job="pith-signer", instance="a", witness="one"}', values: 1x180 }
      - { series: 'signerd_witness_quorum{job="pith-signer", instance="a"}', values: 1x180 }
      - { series: 'signerd_witnessed_age_seconds{job="pith-signer", instance="a"}', values: 0+60x60 0+60x60 0+60x60 }
      - { series: 'signerd_calendar_up{job="pith-signer", instance="a", calendar="one"}', values: 1x180 }
      - { series: 'signerd_anchor_pending_seconds{job="pith-signer", instance="a"}', values: 0+60x180 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 180m
        exp_samples: []

  - name: A witness that stays down raises one alert for all replicas, and hides no other warning
    interval: 1m
    input_series:
      - { series: 'signerd_ready{job="pith-signer", instance="a"}', values: 1x180 }
      - { series: 'signerd_warnings{job="pith-signer", instance="a"}', values: 1x20 2x20 }
      - { series: 'signerd_witness_up{job="pith-signer", instance="a", witness="one"}', values: 0x41 }
      - { series: 'signerd_witness_up{job="pith-signer", instance="b", witness="one"}', values: 0x41 }
      - { series: 'signerd_witness_up{job="pith-signer", instance="a", witness="two"}', values: 1x41 }
      - { series: 'signerd_witness_quorum{job="pith-signer", instance="a"}', values: 1x41 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="SignerWitnessDown"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="SignerWitnessDown"}', value: 1 }
          - { labels: '{alertname="SignerHasWarnings"}', value: 1 }

  - name: A quorum that stays lost raises an alert, and so does its age
    interval: 1m
    input_series:
      - { series: 'signerd_ready{job="pith-signer", instance="a"}', values: 1x180 }
      - { series: 'signerd_warnings{job="pith-signer", instance="a"}', values: 1x180 }
      - { series: 'signerd_witness_quorum{job="pith-signer", instance="a"}', values: 0x180 }
      - { series: 'signerd_witnessed_age_seconds{job="pith-signer", instance="a"}', values: 0+60x180 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 119m
        exp_samples:
          - { labels: '{alertname="SignerQuorumLost"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 130m
        exp_samples:
          - { labels: '{alertname="SignerQuorumLost"}', value: 1 }
          - { labels: '{alertname="SignerWitnessedLongAgo"}', value: 1 }

  - name: A calendar that stays down raises an alert, and so does a stamp after a day
    interval: 1m
    input_series:
      - { series: 'signerd_ready{job="pith-signer", instance="a"}', values: 1x180 }
      - { series: 'signerd_warnings{job="pith-signer", instance="a"}', values: 1x150 2x30 }
      - { series: 'signerd_calendar_up{job="pith-signer", instance="a", calendar="one"}', values: 0x180 }
      - { series: 'signerd_anchor_pending_seconds{job="pith-signer", instance="a"}', values: 77400+60x180 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 110m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 130m
        exp_samples:
          - { labels: '{alertname="SignerCalendarDown"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 180m
        exp_samples:
          - { labels: '{alertname="SignerCalendarDown"}', value: 1 }
          - { labels: '{alertname="SignerStampOverdue"}', value: 1 }

  - name: A lost quorum and an overdue stamp are two warnings
    interval: 1m
    input_series:
      - { series: 'signerd_ready{job="pith-signer", instance="a"}', values: 1x180 }
      - { series: 'signerd_warnings{job="pith-signer", instance="a"}', values: 2x20 }
      - { series: 'signerd_witness_quorum{job="pith-signer", instance="a"}', values: 0x20 }
      - { series: 'signerd_anchor_pending_seconds{job="pith-signer", instance="a"}', values: 90000x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="SignerQuorumLost"}', value: 1 }
          - { labels: '{alertname="SignerStampOverdue"}', value: 1 }

  - name: A retraction is told once for all replicas, and taking it back is not told
    interval: 1m
    input_series:
      - { series: 'signerd_retracted_signatures{job="pith-signer", instance="a"}', values: 3x20 5x40 0x20 1x20 }
      - { series: 'signerd_retracted_signatures{job="pith-signer", instance="b"}', values: 3x21 5x39 0x20 1x20 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 23m
        exp_samples: [{ value: 1 }]
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 45m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 65m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 85m
        exp_samples: [{ value: 1 }]

  - name: A retraction between one pod and the next is told
    interval: 1m
    input_series:
      - { series: 'signerd_retracted_signatures{job="pith-signer", instance="a"}', values: 0x20 stale }
      - { series: 'signerd_retracted_signatures{job="pith-signer", instance="b"}', values: _x90 2x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 91m
        exp_samples: [{ value: 1 }]
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 115m
        exp_samples: []

  - name: A new pod with the same retractions raises nothing
    interval: 1m
    input_series:
      - { series: 'signerd_retracted_signatures{job="pith-signer", instance="a"}', values: 2x20 stale }
      - { series: 'signerd_retracted_signatures{job="pith-signer", instance="b"}', values: _x90 2x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerRetracted", alertstate="firing"})
        eval_time: 91m
        exp_samples: []

  - name: Keys with no backup wait for the timer's turn, through a restart, until one is taken
    interval: 1m
    input_series:
      - { series: 'signerd_backup_needed{job="pith-signer", instance="a"}', values: 1x600 stale }
      - { series: 'signerd_backup_needed{job="pith-signer", instance="b"}', values: _x610 1x1000 0x10 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerBackupNeeded", alertstate="firing"})
        eval_time: 25h
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerBackupNeeded", alertstate="firing"})
        eval_time: 26h5m
        exp_samples: [{ value: 1 }]
      - expr: count(ALERTS{alertname="SignerBackupNeeded", alertstate="firing"})
        eval_time: 26h55m
        exp_samples: []

  - name: Adoption is asked for until every replica has done without it
    interval: 1m
    input_series:
      - { series: 'signerd_adoption_needed{job="pith-signer", instance="a"}', values: 0x5 1x10 0x20 }
      - { series: 'signerd_adoption_needed{job="pith-signer", instance="b"}', values: 0x5 1x20 0x10 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SignerAdoptionNeeded", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count(ALERTS{alertname="SignerAdoptionNeeded", alertstate="firing"})
        eval_time: 13m
        exp_samples: [{ value: 1 }]
      - expr: count(ALERTS{alertname="SignerAdoptionNeeded", alertstate="firing"})
        eval_time: 22m
        exp_samples: [{ value: 1 }]
      - expr: count(ALERTS{alertname="SignerAdoptionNeeded", alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: A caller is held against its own past, across pods
    interval: 1m
    input_series:
      - { series: 'signerd_signatures_total{job="pith-signer", instance="a", caller="busy"}', values: 0+100x1560 156000+5000x30 306000+100x90 }
      - { series: 'signerd_signatures_total{job="pith-signer", instance="a", caller="idle"}', values: 0x1560 0+100x30 3000x90 }
      - { series: 'signerd_signatures_total{job="pith-signer", instance="a", caller="moved"}', values: 0+100x1500 stale }
      - { series: 'signerd_signatures_total{job="pith-signer", instance="b", caller="moved"}', values: _x1560 0+5000x30 150000+100x90 }
    promql_expr_test:
      - expr: count by (caller) (ALERTS{alertname="SignerCallerSurges", alertstate="firing"})
        eval_time: 26h
        exp_samples: []
      - expr: count by (caller) (ALERTS{alertname="SignerCallerSurges", alertstate="firing"})
        eval_time: 26h30m
        exp_samples:
          - { labels: '{caller="busy"}', value: 1 }
          - { labels: '{caller="idle"}', value: 1 }
          - { labels: '{caller="moved"}', value: 1 }
      - expr: count by (caller) (ALERTS{alertname="SignerCallerSurges", alertstate="firing"})
        eval_time: 28h
        exp_samples: []

  - name: A caller that is steady, restarted, quiet, new or nightly does not surge
    interval: 1m
    input_series:
      - { series: 'signerd_signatures_total{job="pith-signer", instance="a", caller="steady"}', values: 0+1000x1600 }
      - { series: 'signerd_signatures_total{job="pith-signer", instance="a", caller="restarted"}', values: 0+1000x1560 0+1000x40 }
      - { series: 'signerd_signatures_total{job="pith-signer", instance="a", caller="quiet"}', values: 0x1560 0+20x40 }
      - { series: 'signerd_signatures_total{job="pith-signer", instance="a", caller="new"}', values: _x600 0x960 0+5000x40 }
      - { series: 'signerd_signatures_total{job="pith-signer", instance="a", caller="nightly"}', values: 0x120 0+5000x30 150000x1408 150000+5000x40 }
    promql_expr_test:
      - expr: count by (caller) (ALERTS{alertname="SignerCallerSurges", alertstate="firing"})
        eval_time: 2h30m
        exp_samples: []
      - expr: count by (caller) (ALERTS{alertname="SignerCallerSurges", alertstate="firing"})
        eval_time: 26h30m
        exp_samples: []

  - name: A credential that nears its end is named once for all replicas, until it is renewed
    interval: 1m
    input_series:
      - { series: 'signerd_credential_renewal_needed{job="pith-signer", instance="a", credential="grpc.cert_file"}', values: 0x4 1x10 0x5 }
      - { series: 'signerd_credential_renewal_needed{job="pith-signer", instance="b", credential="grpc.cert_file"}', values: 0x4 1x10 0x5 }
      - { series: 'signerd_credential_renewal_needed{job="pith-signer", instance="a", credential="token:builder"}', values: 0x21 }
    promql_expr_test:
      - expr: count by (credential) (ALERTS{alertname="SignerCredentialExpiring", alertstate="firing"})
        eval_time: 12m
        exp_samples: [{ labels: '{credential="grpc.cert_file"}', value: 1 }]
      - expr: count by (credential) (ALERTS{alertname="SignerCredentialExpiring", alertstate="firing"})
        eval_time: 18m
        exp_samples: []
