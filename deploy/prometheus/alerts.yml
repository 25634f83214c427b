# Alerts on the metrics of `redfence monitor`.
groups:
  - name: redfence
    rules:
      - alert: RedfenceNoQuorum
        expr: redfence_group_spare_masters < 0
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "No majority of the masters votes, so no lock is granted."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfencenoquorum
      - alert: RedfenceCanaryFailing
        expr: >-
          increase(redfence_canary_total{result="failed"}[1m]) > ignoring (result) increase(redfence_canary_total{result="ok"}[1m])
          and ignoring (result) redfence_group_spare_masters >= 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A majority votes, but the monitor cannot take a lock."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfencecanaryfailing
      - alert: RedfenceUnsafeSetup
        expr: redfence_doctor_findings{level="unsafe"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The check {{ $labels.check }} of redfence doctor fails."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfenceunsafesetup
      - alert: RedfenceNoSpareMaster
        expr: redfence_group_spare_masters == 0 and count without (master) (redfence_master_voting) > 2
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "If one more master fails, locking stops."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfencenosparemaster
      - alert: RedfenceMasterNotVoting
        expr: redfence_master_voting == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.master }} does not vote."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfencemasternotvoting
      - alert: RedfenceMasterRestarting
        expr: increase(redfence_master_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.master }} keeps restarting."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfencemasterrestarting
      - alert: RedfenceMasterSlow
        expr: histogram_quantile(0.99, rate(redfence_master_round_trip_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.master }} answers slowly."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfencemasterslow
      - alert: RedfenceClockOffset
        expr: abs(redfence_master_clock_offset_seconds) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.master }} is over a second from the monitor's."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfenceclockoffset
      - alert: RedfenceMonitorAbsent
        expr: absent(redfence_group_spare_masters)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "No monitor is scraped, so no other alert can fire."
          runbook_url: https://github.com/redfence/redfence/blob/main/docs/operations.md#redfencemonitorabsent
