# The production deployment. docs/deployment.md says how to make the two secrets and the first administrator.
x-equipoise: &equipoise
  build: .
  image: equipoise:local
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  environment: &environment
    EQUIPOISE_DATABASE_URL: postgresql+psycopg://equipoise:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/equipoise
    EQUIPOISE_BROKER_URL: redis://redis:6379/0
    EQUIPOISE_SECRET_KEY: ${EQUIPOISE_SECRET_KEY:?set it in .env}
    EQUIPOISE_PUBLIC_URL: ${EQUIPOISE_PUBLIC_URL:-}
    EQUIPOISE_SMTP_URL: ${EQUIPOISE_SMTP_URL:-}
    EQUIPOISE_MAIL_FROM: ${EQUIPOISE_MAIL_FROM:-}
    EQUIPOISE_MAIL_TO: ${EQUIPOISE_MAIL_TO:-}
    EQUIPOISE_ALERTS_TO: ${EQUIPOISE_ALERTS_TO:-}
    EQUIPOISE_WEBHOOK_URLS: ${EQUIPOISE_WEBHOOK_URLS:-}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-check: &check
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 30s

# Succeeds if the API's /health says that the named part is alive.
x-probe: &probe >-
  import json, sys, urllib.request;
  sys.exit(not json.load(urllib.request.urlopen(sys.argv[1], timeout=8))[sys.argv[2]])

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: equipoise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      interval: 5s
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, equipoise]

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing here needs to last: the database knows every job.
    command: [redis-server, --save, ""]
    healthcheck:
      <<: *check
      interval: 5s
      test: [CMD, redis-cli, ping]

  migrate:
    <<: *equipoise
    command: [equipoise, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *equipoise
    command: [uvicorn, --factory, "app.api.main:from_environment", --host, 0.0.0.0, --port, "8000", --no-access-log]
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, *probe, "http://127.0.0.1:8000/health", database]

  worker:
    <<: *equipoise
    command: [celery, -A, workers.main, worker, --queues, trials, --concurrency, "4",
              --without-mingle, --without-gossip, --without-heartbeat]
    # Signed checkpoints of the audit logs, which must outlast a loss of the database.
    environment:
      <<: *environment
      EQUIPOISE_CHECKPOINT_FILE: /checkpoints/checkpoints.jsonl
    volumes: ["checkpoints:/checkpoints"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, *probe, "http://api:8000/health", worker]

  # On a queue of their own, so that no simulation holds up a look. For more cores: --scale simulations=N.
  simulations:
    <<: *equipoise
    command: [celery, -A, workers.main, worker, --queues, simulations, --concurrency, "1",
              --without-mingle, --without-gossip, --without-heartbeat]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, *probe, "http://api:8000/health", broker]

  scheduler:
    <<: *equipoise
    command: [celery, -A, workers.main, beat]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, *probe, "http://api:8000/health", scheduler]

volumes:
  checkpoints:
  database:
