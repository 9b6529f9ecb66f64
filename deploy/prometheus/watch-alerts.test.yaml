# Each test counts the alerts that are firing.
rule_files: [watch-alerts.yaml]
evaluation_interval: 1m
tests:
  - name: A watcher of a sound log raises nothing, even at its start
    interval: 1m
    input_series:
      - { series: 'up{job="pith-watch", instance="a"}', values: 1x40 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="fork"}', values: 0x40 }
      - { series: 'pith_watch_last_sound_timestamp_seconds{job="pith-watch", instance="a"}', values: 0+60x20 0x4 1560+60x14 }
      - { series: 'pith_watch_webhook_backlog{job="pith-watch", instance="a"}', values: 0x19 1x5 0x15 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: Each condition has its own alert, for as long as it holds
    interval: 1m
    input_series:
      - { series: 'up{job="pith-watch", instance="a"}', values: 1x40 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="fork"}', values: 1 0 0 0 0 0 0 0 0 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="not_sound"}', values: 0 1 0 0 0 0 0 0 0 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="quorum_lost"}', values: 0 0 1 0 0 0 0 0 0 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="undecided"}', values: 0 0 0 1 0 0 0 0 0 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="unreachable"}', values: 0 0 0 0 1 0 0 0 0 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="failed"}', values: 0 0 0 0 0 1 0 0 0 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="lists_unreadable"}', values: 0 0 0 0 0 0 1 0 0 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="stalled"}', values: 0 0 0 0 0 0 0 1 0 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="dated_ahead"}', values: 0 0 0 0 0 0 0 0 1 0 }
      - { series: 'pith_watch_condition{job="pith-watch", instance="a", condition="withheld"}', values: 0 0 0 0 0 0 0 0 0 1 0 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples:
          - { labels: '{alertname="WatchFork"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - { labels: '{alertname="WatchNotSound"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - { labels: '{alertname="WatchQuorumLost"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="WatchUndecided"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="WatchUnreachable"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="WatchFailed"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="WatchListsUnreadable"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="WatchStalled"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="WatchDatedAhead"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - { labels: '{alertname="WatchWithheld"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: A watcher that stays down raises an alert
    interval: 1m
    input_series:
      - { series: 'up{job="pith-watch", instance="a"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="WatchDown"}', value: 1 }

  - name: So does one that was never scraped
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="WatchDown"}', value: 1 }

  - name: Half an hour with no sound audit raises an alert
    interval: 1m
    input_series:
      - { series: 'up{job="pith-watch", instance="a"}', values: 1x40 }
      - { series: 'pith_watch_last_sound_timestamp_seconds{job="pith-watch", instance="a"}', values: 60x40 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 29m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 33m
        exp_samples:
          - { labels: '{alertname="WatchNoSoundAudit"}', value: 1 }

  - name: A backlog that lasts raises an alert
    interval: 1m
    input_series:
      - { series: 'up{job="pith-watch", instance="a"}', values: 1x40 }
      - { series: 'pith_watch_webhook_backlog{job="pith-watch", instance="a"}', values: 2x40 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="WatchWebhookBacklog"}', value: 1 }

  - name: A new statement raises an alert for a while, and a restart does not
    interval: 1m
    input_series:
      - { series: 'up{job="pith-watch", instance="a"}', values: 1x90 }
      - { series: 'pith_watch_history_statements{job="pith-watch", instance="a"}', values: 0 0 3x20 0 3x20 4x40 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 38m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - { labels: '{alertname="WatchKeyHistoryChanged"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: []
