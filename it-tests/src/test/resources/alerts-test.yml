# For `promtool test rules`. In each case the instance "bad" must fire, on time, and "good" must not.
rule_files:
  - ../../../../conf/alerts.yml
evaluation_interval: 1m
tests:
  - name: down for a minute, but not for one scrape
    interval: 1m
    input_series:
      - {series: 'up{instance="bad", job="binlog-relay"}', values: '1 0x9'}
      - {series: 'up{instance="good", job="binlog-relay"}', values: '1 0 1x8'}
      - {series: 'up{instance="other", job="mysqld"}', values: '0x9'}
    alert_rule_test:
      - {alertname: BinlogRelayDown, eval_time: 1m}
      - alertname: BinlogRelayDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, job: binlog-relay}
            exp_annotations:
              summary: bad does not answer. Check its process and its log.

  - name: halted, at once
    interval: 1m
    input_series:
      - {series: 'binlog_relay_syncer_state{instance="bad", state="halted"}', values: '0 1'}
      - {series: 'binlog_relay_syncer_state{instance="good", state="halted"}', values: '0 0'}
    alert_rule_test:
      - {alertname: BinlogRelayHalted, eval_time: 0m}
      - alertname: BinlogRelayHalted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, state: halted}
            exp_annotations:
              summary: bad has halted and will not retry. SHOW REPLICA STATUS names the remedy.

  - name: a consumer that stays away, but not one that restarts, and not once it is forgotten
    interval: 1m
    input_series:
      - {series: 'binlog_relay_gone_consumer_since_timestamp_seconds{instance="bad", consumer="db7", user="repl", server_id="16"}', values: '0x11 stale'}
      - {series: 'binlog_relay_gone_consumer_since_timestamp_seconds{instance="good", consumer="db8", user="repl", server_id="17"}', values: '0x4 stale'}
    alert_rule_test:
      - {alertname: BinlogRelayConsumerGone, eval_time: 9m}
      - alertname: BinlogRelayConsumerGone
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, consumer: db7, user: repl, server_id: "16"}
            exp_annotations:
              summary: repl@db7 left bad 10m 0s ago. Start it, or run FORGET CONSUMER 16.
      - {alertname: BinlogRelayConsumerGone, eval_time: 12m}

  - name: a gone consumer of which only a name is known
    interval: 1m
    input_series:
      - {series: 'binlog_relay_gone_consumer_since_timestamp_seconds{instance="bad", consumer="u1"}', values: '0x11'}
    alert_rule_test:
      - alertname: BinlogRelayConsumerGone
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, consumer: u1}
            exp_annotations:
              summary: u1 left bad 10m 0s ago. Start it, or run FORGET CONSUMER with that name in quotes.

  - name: stalled while streaming, but not between rare heartbeats or while it reconnects
    interval: 1m
    input_series:
      - {series: 'binlog_relay_syncer_silence_seconds{instance="bad"}', values: '0+60x2'}
      - {series: 'binlog_relay_syncer_state{instance="bad", state="streaming"}', values: '1x2'}
      - {series: 'binlog_relay_syncer_silence_seconds{instance="good"}', values: '0+60x2'}
      - {series: 'binlog_relay_syncer_lag_seconds{instance="good"}', values: '0x2'}
      - {series: 'binlog_relay_syncer_state{instance="good", state="streaming"}', values: '1x2'}
      - {series: 'binlog_relay_syncer_silence_seconds{instance="retrying"}', values: '0+60x2'}
      - {series: 'binlog_relay_syncer_state{instance="retrying", state="streaming"}', values: '0x2'}
    alert_rule_test:
      - {alertname: BinlogRelayStalled, eval_time: 1m}
      - alertname: BinlogRelayStalled
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: bad is connected, but has stored nothing for 2m 0s. Check its disk and link.

  - name: history cut short, but not on a new relay or one that keeps a week
    interval: 1m
    input_series:
      - {series: 'binlog_relay_store_oldest_timestamp_seconds{instance="bad"}', values: '-7200 -3600x20'}
      - {series: 'binlog_relay_store_oldest_timestamp_seconds{instance="new"}', values: '0x21'}
      - {series: 'binlog_relay_store_oldest_timestamp_seconds{instance="good"}', values: '-604800+60x21'}
    alert_rule_test:
      - {alertname: BinlogRelayShortHistory, eval_time: 10m}
      - alertname: BinlogRelayShortHistory
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad holds only 1h 11m 0s of binlog. Give it more room under [retention].

  - name: a certificate with under two weeks left
    interval: 1m
    input_series:
      - {series: 'binlog_relay_certificate_expiry_timestamp_seconds{instance="bad", key="listen.tls_cert"}', values: '1209630x2'}
      - {series: 'binlog_relay_certificate_expiry_timestamp_seconds{instance="good", key="listen.tls_cert"}', values: '2592000x2'}
    alert_rule_test:
      - {alertname: BinlogRelayCertificateExpiring, eval_time: 0m}
      - alertname: BinlogRelayCertificateExpiring
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, key: listen.tls_cert}
            exp_annotations:
              summary: listen.tls_cert of bad has 14 days left. Renew it, then reload.

  - name: flapping, but not one reconnect
    interval: 1m
    input_series:
      - {series: 'binlog_relay_syncer_state{instance="bad", state="streaming"}', values: '1x5 0 0 0 1 0 0 0 1 0 0'}
      - {series: 'binlog_relay_syncer_state{instance="good", state="streaming"}', values: '1x12 0 1 1'}
    alert_rule_test:
      - {alertname: BinlogRelayNotStreaming, eval_time: 7m}
      - alertname: BinlogRelayNotStreaming
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, state: streaming}
            exp_annotations:
              summary: bad is not streaming from its source. SHOW REPLICA STATUS says why.

  - name: holding up commits, but not for one reconnect
    interval: 1m
    input_series:
      - {series: 'binlog_relay_syncer_may_hold_commits{instance="bad"}', values: '0 1x4'}
      - {series: 'binlog_relay_syncer_may_hold_commits{instance="good"}', values: '0 1 0x3'}
    alert_rule_test:
      - {alertname: BinlogRelayHoldingCommits, eval_time: 1m}
      - alertname: BinlogRelayHoldingCommits
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: Commits on the source may be waiting for bad. SHOW REPLICA STATUS names the way out.

  - name: a source that is left behind, but not during a switch
    interval: 1m
    input_series:
      - {series: 'binlog_relay_syncer_source_is_behind{instance="bad"}', values: '0 1x4'}
      - {series: 'binlog_relay_syncer_source_is_behind{instance="good"}', values: '0 1 0x3'}
    alert_rule_test:
      - {alertname: BinlogRelaySourceLeftBehind, eval_time: 1m}
      - alertname: BinlogRelaySourceLeftBehind
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: bad follows a server that another candidate is ahead of. SHOW REPLICA STATUS names it.

  - name: a deletion that keeps failing, but not one that fails once
    interval: 1m
    input_series:
      - {series: 'binlog_relay_store_undeleted_bytes{instance="bad"}', values: '0 4096x8'}
      - {series: 'binlog_relay_store_undeleted_bytes{instance="good"}', values: '0 4096 0x7'}
    alert_rule_test:
      - {alertname: BinlogRelayCannotDelete, eval_time: 5m}
      - alertname: BinlogRelayCannotDelete
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad cannot free the space of purged files, so its disk may fill up. Its log says why.

  - name: staying behind the source, but not a burst
    interval: 1m
    input_series:
      - {series: 'binlog_relay_syncer_lag_seconds{instance="bad"}', values: '90x9'}
      - {series: 'binlog_relay_syncer_lag_seconds{instance="good"}', values: '90 90 90 5x6'}
    alert_rule_test:
      - {alertname: BinlogRelayBehindSource, eval_time: 4m}
      - alertname: BinlogRelayBehindSource
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad is 1m 30s behind its source. Check its disk and link.

  - name: damage that is not mended
    interval: 1m
    input_series:
      - {series: 'binlog_relay_store_damaged_files{instance="bad"}', values: '1x10'}
      - {series: 'binlog_relay_store_damaged_files{instance="good"}', values: '1 1 0x8'}
    alert_rule_test:
      - {alertname: BinlogRelayDamagedFile, eval_time: 9m}
      - alertname: BinlogRelayDamagedFile
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: bad has not been able to fetch a damaged file again. Its status page names it.

  - name: slow fsyncs, but not many fast ones
    interval: 1m
    input_series:
      - {series: 'binlog_relay_fsync_seconds_total{instance="bad"}', values: '0+30x15'}
      - {series: 'binlog_relay_fsync_seconds_total{instance="good"}', values: '0+30x15'}
      - {series: 'binlog_relay_fsyncs_total{instance="bad"}', values: '0+60x15'}
      - {series: 'binlog_relay_fsyncs_total{instance="good"}', values: '0+6000x15'}
    alert_rule_test:
      - {alertname: BinlogRelaySlowFsync, eval_time: 9m}
      - alertname: BinlogRelaySlowFsync
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: An fsync on bad takes 500ms. With semi-sync, so does a commit.

  - name: a consumer that stays behind, but not one that catches up
    interval: 1m
    input_series:
      - {series: 'binlog_relay_consumer_lag_seconds{instance="bad", user="cdc", consumer="etl"}', values: '600x10'}
      - {series: 'binlog_relay_consumer_lag_seconds{instance="good", user="cdc", consumer="etl"}', values: '600-60x10'}
    alert_rule_test:
      - {alertname: BinlogRelayConsumerBehind, eval_time: 9m}
      - alertname: BinlogRelayConsumerBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, user: cdc, consumer: etl}
            exp_annotations:
              summary: cdc@etl is 10m 0s behind bad.

  - name: parked again and again, but not for a moment
    interval: 1m
    input_series:
      - {series: 'binlog_relay_consumers{instance="bad", state="parked"}', values: '1 1 1 0 1 1 1 0 1'}
      - {series: 'binlog_relay_consumers{instance="good", state="parked"}', values: '0x6 3 0'}
    alert_rule_test:
      - {alertname: BinlogRelayConsumerParked, eval_time: 4m}
      - alertname: BinlogRelayConsumerParked
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, state: parked}
            exp_annotations:
              summary: Consumers wait for transactions that bad does not have. Its status page names them.

  - name: a new refusal, but not old ones or a restart
    interval: 1m
    input_series:
      - {series: 'binlog_relay_refused_dumps_total{instance="bad"}', values: '0 0 1 1'}
      - {series: 'binlog_relay_refused_dumps_total{instance="good"}', values: '4 4 0 0'}
    alert_rule_test:
      - {alertname: BinlogRelayRefusedDump, eval_time: 1m}
      - alertname: BinlogRelayRefusedDump
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad answered a dump with error 1236, which stops a replica. Its log says whose.

  - name: rejections that go on, but not one storm
    interval: 1m
    input_series:
      - {series: 'binlog_relay_rejected_connections_total{instance="bad"}', values: '0+5x12'}
      - {series: 'binlog_relay_rejected_connections_total{instance="good"}', values: '0 900x11'}
    alert_rule_test:
      - {alertname: BinlogRelayRejectingConnections, eval_time: 9m}
      - alertname: BinlogRelayRejectingConnections
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad keeps turning clients away with error 1040. Its log names the limit.

  - name: a new loss of audit lines, but not an old one
    interval: 1m
    input_series:
      - {series: 'binlog_relay_lost_audit_lines_total{instance="bad"}', values: '0 0 9 9'}
      - {series: 'binlog_relay_lost_audit_lines_total{instance="good"}', values: '4 4 4 4'}
    alert_rule_test:
      - alertname: BinlogRelayLostAuditLines
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad dropped lines of its audit trail. Check what reads its log.

  - name: an archive that is behind, but not a standby's, a follower's or a halted one
    interval: 1m
    input_series:
      - {series: 'binlog_relay_archive_lag_seconds{instance="bad"}', values: '600x6'}
      - {series: 'binlog_relay_archive_lag_bytes{instance="bad"}', values: '9000x6'}
      - {series: 'binlog_relay_archive_state{instance="bad", state="halted"}', values: '0x6'}
      - {series: 'binlog_relay_archive_lag_seconds{instance="standby"}', values: '35x6'}
      - {series: 'binlog_relay_archive_lag_bytes{instance="standby"}', values: '9000x6'}
      - {series: 'binlog_relay_archive_lag_seconds{instance="follower"}', values: '600x6'}
      - {series: 'binlog_relay_archive_lag_bytes{instance="follower"}', values: '0x6'}
      - {series: 'binlog_relay_archive_lag_seconds{instance="halted"}', values: '600x6'}
      - {series: 'binlog_relay_archive_lag_bytes{instance="halted"}', values: '9000x6'}
      - {series: 'binlog_relay_archive_state{instance="halted", state="halted"}', values: '1x6'}
    alert_rule_test:
      - {alertname: BinlogRelayArchiveBehind, eval_time: 4m}
      - alertname: BinlogRelayArchiveBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The archive is 10m 0s behind bad, whose disk may fill up. Its status page says why.
      - alertname: BinlogRelayArchiveHalted
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical, instance: halted, state: halted}
            exp_annotations:
              summary: halted and its archive do not fit each other. Its status page names the remedy.

  - name: a refused reload or a pending restart, but not one that is seen to
    interval: 1m
    input_series:
      - {series: 'binlog_relay_config_reload_refused{instance="bad"}', values: '1x5'}
      - {series: 'binlog_relay_config_reload_refused{instance="good"}', values: '1x3 0 0'}
      - {series: 'binlog_relay_config_keys_awaiting_restart{instance="bad"}', values: '2x60'}
      - {series: 'binlog_relay_config_keys_awaiting_restart{instance="good"}', values: '2x58 0 0'}
    alert_rule_test:
      - {alertname: BinlogRelayReloadRefused, eval_time: 4m}
      - alertname: BinlogRelayReloadRefused
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad refused its edited config, which a restart would use. binlog-relay reload says why.
      - {alertname: BinlogRelayRestartPending, eval_time: 59m}
      - alertname: BinlogRelayRestartPending
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad has config changes that await a restart. binlog-relay status names them.

  - name: a gap or a damaged object, but not one that is mended
    interval: 1m
    input_series:
      - {series: 'binlog_relay_archive_missing_files{instance="bad"}', values: '0 3 3'}
      - {series: 'binlog_relay_archive_missing_files{instance="good"}', values: '0 3 0'}
      - {series: 'binlog_relay_archive_damaged_files{instance="bad"}', values: '1x10'}
      - {series: 'binlog_relay_archive_damaged_files{instance="good"}', values: '1x8 0 0'}
    alert_rule_test:
      - {alertname: BinlogRelayArchiveGap, eval_time: 1m}
      - alertname: BinlogRelayArchiveGap
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: bad lacks files that the archive lacks too. Keep the source from purging them; the status page names them.
      - {alertname: BinlogRelayArchiveDamaged, eval_time: 9m}
      - alertname: BinlogRelayArchiveDamaged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: bad has not been able to replace a damaged object in the archive. Its status page names it.
