# promtool test rules monitoring/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: All is well, and a test trial's late look alerts nobody
    interval: 1m
    input_series:
      - {series: 'equipoise_up{part="database"}', values: 1x90}
      - {series: 'equipoise_up{part="worker"}', values: 1 1 0 1x87}
      - {series: 'equipoise_look_overdue_seconds{trial="a",mode="live"}', values: 0 60 120 0x87}
      - {series: 'equipoise_look_overdue_seconds{trial="b",mode="test"}', values: 0+60x90}
      - {series: 'equipoise_jobs{queue="simulations",status="queued"}', values: 8x90}
      - {series: 'equipoise_jobs{queue="simulations",status="running"}', values: 1x90}
      - {series: 'equipoise_jobs{queue="trials",status="failed"}', values: 2x90}
      - {series: 'equipoise_request_seconds_count{status="5xx"}', values: 3x90}
      - {series: equipoise_notices_failing, values: 0x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}
  - name: Everything but the database fails
    interval: 1m
    input_series:
      - {series: 'equipoise_up{part="database"}', values: 1x90}
      - {series: 'equipoise_up{part="worker"}', values: 1 0x89}
      - {series: 'equipoise_look_overdue_seconds{trial="a",mode="live"}', values: 0+60x90}
      - {series: 'equipoise_jobs{queue="trials",status="queued"}', values: 1x90}
      - {series: 'equipoise_jobs{queue="trials",status="running"}', values: 0x90}
      - {series: 'equipoise_jobs{queue="trials",status="failed"}', values: 0x65 1x24}
      - {series: 'equipoise_request_seconds_count{status="5xx"}', values: 0+1x90}
      - {series: equipoise_notices_failing, values: 1x90}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 70m, exp_samples: [{labels: '{}', value: 6}]}
    alert_rule_test:
      - alertname: PartSilent
        eval_time: 3m
        exp_alerts:
          - exp_labels: {part: worker}
            exp_annotations: {summary: "The worker is silent. Sites can randomize, but looks wait."}
      - alertname: LookOverdue
        eval_time: 18m
        exp_alerts:
          - exp_labels: {trial: a}
            exp_annotations: {summary: "A look of a fell due over 15 minutes ago, and has not been computed."}
  - name: The database goes, and then the API
    interval: 1m
    input_series:
      - {series: 'equipoise_up{part="database"}', values: 1 0 0 0 stale}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{}', value: 1}]}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: [{labels: '{}', value: 1}]}
