# Sample alerting rules for Prometheus. In prometheus.yml, list this file under rule_files, and scrape the relays with
# job_name: binlog-relay. Adjust the thresholds to your needs. docs/monitoring.md has the steps, and lists the metrics.
groups:
  - name: binlog-relay
    rules:
      - alert: BinlogRelayDown
        expr: up{job="binlog-relay"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer. Check its process and its log."

      - alert: BinlogRelayHalted
        expr: binlog_relay_syncer_state{state="halted"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has halted and will not retry. SHOW REPLICA STATUS names the remedy."

      # A relay that keeps reconnecting is in the state streaming for moments, which would reset a rule on the current
      # state. So this rule fires if the relay has streamed for less than half of the last 5 minutes.
      - alert: BinlogRelayNotStreaming
        expr: avg_over_time(binlog_relay_syncer_state{state="streaming"}[5m]) < 0.5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is not streaming from its source. SHOW REPLICA STATUS says why."

      # A relay whose disk hangs stops reading from its source, but stays in the state streaming. An idle source with a
      # long heartbeat_period is just as silent. The difference is that a stalled relay has no lag series.
      - alert: BinlogRelayStalled
        expr: >
          (binlog_relay_syncer_silence_seconds > 60 unless binlog_relay_syncer_lag_seconds)
          and ignoring (state) binlog_relay_syncer_state{state="streaming"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is connected, but has stored nothing for {{ $value | humanizeDuration }}. Check its disk and link."

      - alert: BinlogRelayBehindSource
        expr: binlog_relay_syncer_lag_seconds > 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind its source. Check its disk and link."

      # A relay that is down cannot report this metric. So with semi_sync, BinlogRelayDown also means that commits
      # may be waiting.
      - alert: BinlogRelayHoldingCommits
        expr: binlog_relay_syncer_may_hold_commits == 1
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "Commits on the source may be waiting for {{ $labels.instance }}. SHOW REPLICA STATUS names the way out."

      - alert: BinlogRelaySourceLeftBehind
        expr: binlog_relay_syncer_source_is_behind == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} follows a server that another candidate is ahead of. SHOW REPLICA STATUS names it."

      - alert: BinlogRelayDamagedFile
        expr: binlog_relay_store_damaged_files > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has not been able to fetch a damaged file again. Its status page names it."

      # Keep the threshold well above 35 s: a standby relay may learn that late of what another relay has uploaded.
      # The test of lag_bytes leaves out a relay with no [source]. Such a relay uploads nothing, and
      # BinlogRelayBehindSource covers its lag.
      - alert: BinlogRelayArchiveBehind
        expr: >
          binlog_relay_archive_lag_seconds > 120 and binlog_relay_archive_lag_bytes > 0
          unless ignoring (state) binlog_relay_archive_state{state="halted"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The archive is {{ $value | humanizeDuration }} behind {{ $labels.instance }}, whose disk may fill up. Its status page says why."

      - alert: BinlogRelayArchiveHalted
        expr: binlog_relay_archive_state{state="halted"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} and its archive do not fit each other. Its status page names the remedy."

      - alert: BinlogRelayArchiveGap
        expr: binlog_relay_archive_missing_files > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} lacks files that the archive lacks too. Keep the source from purging them; the status page names them."

      - alert: BinlogRelayArchiveDamaged
        expr: binlog_relay_archive_damaged_files > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has not been able to replace a damaged object in the archive. Its status page names it."

      - alert: BinlogRelayCannotDelete
        expr: binlog_relay_store_undeleted_bytes > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot free the space of purged files, so its disk may fill up. Its log says why."

      # Replace 24 * 3600 with the longest time for which a replica or CDC tool may be away. A new relay has little
      # binlog too, so the second line requires that a file was removed in the last 6 hours.
      - alert: BinlogRelayShortHistory
        expr: >
          time() - binlog_relay_store_oldest_timestamp_seconds < 24 * 3600
          and delta(binlog_relay_store_oldest_timestamp_seconds[6h]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} holds only {{ $value | humanizeDuration }} of binlog. Give it more room under [retention]."

      - alert: BinlogRelayCertificateExpiring
        expr: (binlog_relay_certificate_expiry_timestamp_seconds - time()) / 86400 < 14
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.key }} of {{ $labels.instance }} has {{ $value | printf \"%.0f\" }} days left. Renew it, then reload."

      - alert: BinlogRelaySlowFsync
        expr: rate(binlog_relay_fsync_seconds_total[5m]) / rate(binlog_relay_fsyncs_total[5m]) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "An fsync on {{ $labels.instance }} takes {{ $value | humanizeDuration }}. With semi-sync, so does a commit."

      - alert: BinlogRelayConsumerBehind
        expr: binlog_relay_consumer_lag_seconds > 300
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.user }}@{{ $labels.consumer }} is {{ $value | humanizeDuration }} behind {{ $labels.instance }}."

      # This alert ends when the consumer reconnects, when an admin runs FORGET CONSUMER, or when
      # retention.consumer_grace has passed.
      - alert: BinlogRelayConsumerGone
        expr: time() - binlog_relay_gone_consumer_since_timestamp_seconds
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.consumer }} left {{ $labels.instance }}
            {{ $value | humanizeDuration }} ago. Start it, or run FORGET CONSUMER
            {{ or $labels.server_id "with that name in quotes" }}.

      # A parked consumer waits for something that the relay does not have yet. It has no lag, so
      # BinlogRelayConsumerBehind misses it. The average bridges the moments after each park_timeout in which the
      # consumer reconnects.
      - alert: BinlogRelayConsumerParked
        expr: avg_over_time(binlog_relay_consumers{state="parked"}[5m]) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Consumers wait for transactions that {{ $labels.instance }} does not have. Its status page names them."

      - alert: BinlogRelayRefusedDump
        expr: increase(binlog_relay_refused_dumps_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} answered a dump with error 1236, which stops a replica. Its log says whose."

      - alert: BinlogRelayRejectingConnections
        expr: increase(binlog_relay_rejected_connections_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps turning clients away with error 1040. Its log names the limit."

      - alert: BinlogRelayReloadRefused
        expr: binlog_relay_config_reload_refused == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refused its edited config, which a restart would use. binlog-relay reload says why."

      - alert: BinlogRelayRestartPending
        expr: binlog_relay_config_keys_awaiting_restart > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has config changes that await a restart. binlog-relay status names them."

      - alert: BinlogRelayLostAuditLines
        expr: increase(binlog_relay_lost_audit_lines_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} dropped lines of its audit trail. Check what reads its log."
