# promtool test rules alerts_test.yml. Each case lists every alert that fires.
rule_files: [alerts.yml]
evaluation_interval: 10s
tests:
  - name: a restart, a warning of doctor and a few failed canaries are no alert
    interval: 10s
    input_series:
      - {series: 'redfence_group_spare_masters', values: 1 0 0 1x120}
      - {series: 'redfence_master_voting{master="a"}', values: 1 0 0 1x120}
      - {series: 'redfence_master_voting{master="b"}', values: 1x120}
      - {series: 'redfence_master_voting{master="c"}', values: 1x120}
      - {series: 'redfence_master_restarts_total{master="a"}', values: 0 0 1x120}
      - {series: 'redfence_canary_total{result="ok"}', values: 0+9x120}
      - {series: 'redfence_canary_total{result="failed"}', values: 0+1x120}
      - {series: 'redfence_doctor_findings{level="warning",check="host"}', values: 1x120}
    promql_expr_test:
      - eval_time: 20s
        expr: &firing count by (alertname, master) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 12m
        expr: *firing
        exp_samples: []
  - name: one master of three dies, and then another
    interval: 10s
    input_series:
      - {series: 'redfence_group_spare_masters', values: 0x41 -1x60}
      - {series: 'redfence_master_voting{master="a"}', values: 0x100}
      - {series: 'redfence_master_voting{master="b"}', values: 1x41 0x60}
      - {series: 'redfence_master_voting{master="c"}', values: 1x100}
      - {series: 'redfence_canary_total{result="ok"}', values: 0+10x41 410x60}
      - {series: 'redfence_canary_total{result="failed"}', values: 0x41 0+10x60}
    promql_expr_test:
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RedfenceNoSpareMaster"}', value: 1}
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RedfenceNoSpareMaster"}', value: 1}
          - {labels: '{alertname="RedfenceMasterNotVoting",master="a"}', value: 1}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RedfenceNoQuorum"}', value: 1}
          - {labels: '{alertname="RedfenceMasterNotVoting",master="a"}', value: 1}
  - name: a group of one never has a spare
    interval: 10s
    input_series:
      - {series: 'redfence_group_spare_masters', values: 0x60}
      - {series: 'redfence_master_voting{master="a"}', values: 1x60}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples: []
  - name: locks fail although a majority votes
    interval: 10s
    input_series:
      - {series: 'redfence_group_spare_masters', values: 1x60}
      - {series: 'redfence_canary_total{result="ok"}', values: 5x60}
      - {series: 'redfence_canary_total{result="failed"}', values: 0+10x60}
      - {series: 'redfence_doctor_findings{level="unsafe",check="acl"}', values: 1x60}
    promql_expr_test:
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RedfenceCanaryFailing"}', value: 1}
          - {labels: '{alertname="RedfenceUnsafeSetup"}', value: 1}
  - name: sick masters
    interval: 10s
    input_series:
      - {series: 'redfence_group_spare_masters', values: 1x90}
      - {series: 'redfence_master_restarts_total{master="a"}', values: 0+1x90}
      - {series: 'redfence_master_clock_offset_seconds{master="a"}', values: 0.2x90}
      - {series: 'redfence_master_clock_offset_seconds{master="b"}', values: -3x90}
      - {series: 'redfence_master_round_trip_seconds_bucket{master="b",le="0.25"}', values: 0+10x90}
      - {series: 'redfence_master_round_trip_seconds_bucket{master="b",le="1"}', values: 0+10x90}
      - {series: 'redfence_master_round_trip_seconds_bucket{master="b",le="+Inf"}', values: 0+10x90}
      - {series: 'redfence_master_round_trip_seconds_bucket{master="c",le="0.25"}', values: 0+5x90}
      - {series: 'redfence_master_round_trip_seconds_bucket{master="c",le="1"}', values: 0+10x90}
      - {series: 'redfence_master_round_trip_seconds_bucket{master="c",le="+Inf"}', values: 0+10x90}
    promql_expr_test:
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RedfenceMasterRestarting",master="a"}', value: 1}
          - {labels: '{alertname="RedfenceClockOffset",master="b"}', value: 1}
          - {labels: '{alertname="RedfenceMasterSlow",master="c"}', value: 1}
  - name: the monitor goes away
    interval: 10s
    input_series:
      - {series: 'redfence_group_spare_masters', values: 1 1 stale}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: []
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RedfenceMonitorAbsent"}', value: 1}
