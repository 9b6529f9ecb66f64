# For `signerctl log watch --metrics`. The rules expect the scrape job to be named pith-watch.
# The watcher has already given a condition its --grace, so those rules do not wait.
groups:
  - name: pith-watch
    rules:
      - alert: WatchFork
        expr: pith_watch_condition{condition="fork"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has found a fork. Keep its mirror, run the log compare command in its event, and publish the evidence."

      - alert: WatchNotSound
        expr: pith_watch_condition{condition="not_sound"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} finds that the log breaks a rule. Keep its mirror, and send its event to the registry's operators."

      - alert: WatchQuorumLost
        expr: pith_watch_condition{condition="quorum_lost"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} sees no quorum for the log's newest entries. Ask the witnesses' operators whether they are down or see another log."

      - alert: WatchUndecided
        expr: pith_watch_condition{condition="undecided"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot decide. Check its pin, and ask the registry's operators about a stale cache or a withheld statement."

      - alert: WatchUnreachable
        expr: pith_watch_condition{condition="unreachable"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot reach the registry. Check the network, then tell the registry's operators."

      - alert: WatchFailed
        expr: pith_watch_condition{condition="failed"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has a fault on its own side. Read its event, and look at the mirror's disk first."

      - alert: WatchListsUnreadable
        expr: pith_watch_condition{condition="lists_unreadable"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot mirror cosignatures or anchors. Ask the registry's operators to serve /log/witnessed/ and /log/anchor/."

      - alert: WatchWithheld
        expr: pith_watch_condition{condition="withheld"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} was sent a checkpoint that the site does not reach. Ask the registry's operators whether a second daemon is running."

      - alert: WatchStalled
        expr: pith_watch_condition{condition="stalled"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has seen nothing new. Compare the site with another view of the log, or raise --stalled-after for an idle registry."

      - alert: WatchDatedAhead
        expr: pith_watch_condition{condition="dated_ahead"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} sees an entry that is dated ahead. Check its own clock, then tell the registry's operators."

      - alert: WatchKeyHistoryChanged
        # The count is 0 from each start until an audit has ended.
        expr: pith_watch_history_statements > (max_over_time(pith_watch_history_statements[1d] offset 15m) > 0)
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has seen a key change. Read its statement events, and check that the registry announced it."

      - alert: WatchDown
        expr: up{job="pith-watch"} == 0 or absent(up{job="pith-watch"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "A watcher is down, or none is scraped. Read its log with journalctl."

      - alert: WatchNoSoundAudit
        # The time is 0 from each start until an audit has ended.
        expr: time() - pith_watch_last_sound_timestamp_seconds > 900
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has had no sound audit for a while. Read its events. With none, it is still auditing or is stuck."

      - alert: WatchWebhookBacklog
        expr: pith_watch_webhook_backlog > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has events that its webhook does not take. They are kept. Check the receiver and the webhook's URL."
