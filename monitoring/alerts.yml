# Prometheus alerting rules. docs/operations.md says what to do about each.
groups:
  - name: equipoise
    rules:
      - alert: SitesCannotRandomize
        expr: absent(equipoise_up{part="database"} == 1)
        for: 1m
        annotations: {summary: No API process answers and reaches the database.}
      - alert: LookOverdue
        expr: max by (trial) (equipoise_look_overdue_seconds{mode="live"}) > 900
        for: 2m
        annotations: {summary: "A look of {{ $labels.trial }} fell due over 15 minutes ago, and has not been computed."}
      - alert: PartSilent
        expr: max by (part) (equipoise_up{part!="database"}) == 0
        for: 2m
        annotations: {summary: "The {{ $labels.part }} is silent. Sites can randomize, but looks wait."}
      - alert: JobsNotTaken
        expr: max by (queue) (equipoise_jobs{status="queued"}) > 0 and max by (queue) (equipoise_jobs{status="running"}) == 0
        for: 10m
        annotations: {summary: "No worker takes the jobs of the queue {{ $labels.queue }}."}
      - alert: JobFailed
        expr: max by (queue) (delta(equipoise_jobs{status="failed"}[15m])) > 0
        annotations: {summary: "A job of the queue {{ $labels.queue }} has failed."}
      - alert: RequestsFail
        expr: sum(rate(equipoise_request_seconds_count{status="5xx"}[5m])) > 0
        for: 10m
        annotations: {summary: Requests keep failing. The store may be out of space.}
      - alert: NoticesFail
        expr: max(equipoise_notices_failing) > 0
        for: 1h
        annotations: {summary: Mail or a webhook has been refused for an hour.}
