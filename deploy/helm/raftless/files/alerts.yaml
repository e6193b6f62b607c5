# Prometheus rules. docs/runbook.md says what to do about each. A cluster is one job in one namespace.
groups:
  - name: raftless
    rules:
      - alert: RaftlessDown
        expr: |
          count by (namespace, job) (max_over_time(raftless_members[6h]))
            unless count by (namespace, job) (raftless_members)
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "No node of {{ $labels.job }} is serving." }
      - alert: RaftlessBackendUnreachable
        expr: etcd_server_has_leader == 0 and raftless_members
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot reach the backend, and refuses writes." }
      - alert: RaftlessHistoryLost
        # A node that starts after the loss counts it before its first scrape.
        expr: |
          increase(raftless_history_losses_total[1h]) > 0
            or (raftless_history_losses_total > 0 unless raftless_history_losses_total offset 1h)
        labels: { severity: critical }
        annotations: { summary: "The backend of {{ $labels.job }} may have lost acknowledged writes." }
      - alert: RaftlessAlarm
        expr: max by (namespace, job) (raftless_alarms) > 0
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.job }} has a NOSPACE or CORRUPT alarm, and refuses writes." }
      - alert: RaftlessDiskFull
        expr: raftless_disk_full == 1
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} refuses writes, because its disk is nearly full." }
      - alert: RaftlessViewRebuilt
        expr: increase(raftless_view_rebuilds_total[1h]) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has had to rebuild its copy of the data." }
      - alert: RaftlessSlowBackend
        expr: |
          histogram_quantile(0.99, rate(etcd_disk_wal_fsync_duration_seconds_bucket[5m])) > 0.5 and raftless_members
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "One in a hundred appends of {{ $labels.instance }} takes over half a second." }
      - alert: RaftlessNodeLagging
        expr: raftless_apply_lag_entries > 1000
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} is {{ $value }} entries behind the log." }
      - alert: RaftlessLeasesOverdue
        expr: min by (namespace, job) (raftless_lease_expiry_lag_seconds) > 10
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Leases of {{ $labels.job }} expire {{ $value | humanizeDuration }} late." }
      - alert: RaftlessQuotaNearlyUsed
        expr: etcd_mvcc_db_total_size_in_use_in_bytes / etcd_server_quota_backend_bytes > 0.8 and raftless_members
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.job }} has used {{ $value | humanizePercentage }} of its quota." }
      - alert: RaftlessOneZone
        expr: |
          max by (namespace, job) (raftless_zones) == 1
            and max by (namespace, job) (max_over_time(raftless_zones[1d])) > 1
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "The members of {{ $labels.job }} are now all in one zone." }
      - alert: RaftlessDnsFailing
        expr: increase(raftless_dns_failures_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} cannot keep the cluster's DNS records current." }
