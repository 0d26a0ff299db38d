# Biasline for a team, on one machine; see docs/deployment.md. Settings go in a file `.env`.
name: biasline

x-environment: &environment
  BIASLINE_HOME: /data
  BIASLINE_DATABASE_URL: postgresql://biasline@db/biasline
  # Apart from the address, so that it may hold any character.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
  BIASLINE_BLOB_URL: ${BIASLINE_BLOB_URL:-/blobs}
  BIASLINE_LOG_FORMAT: ${BIASLINE_LOG_FORMAT:-json}

x-biasline: &biasline
  image: &image biasline:local
  pull_policy: never # the service `image` builds it
  init: true
  env_file: [{ path: .env, required: false }]
  environment: *environment
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging { driver: local }
  depends_on:
    migrate: { condition: service_completed_successfully }

x-worker: &worker
  <<: *biasline
  restart: unless-stopped
  stop_grace_period: 35s # 20 for its jobs to reach a checkpoint, and the rest to hand them back
  volumes: ["/data", "blobs:/blobs"] # each has a cache of its own
  healthcheck:
    test: [CMD, biasline, ready, --worker]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  # Builds the image and exits. Services that built one tag side by side would race for it.
  image:
    build: { context: ., args: { TORCH: "${TORCH:-default}" } }
    image: *image
    pull_policy: build
    command: [--help]
    network_mode: none
    logging: *logging

  db:
    image: postgres:17
    command: [postgres, -c, "max_connections=${POSTGRES_CONNECTIONS:-300}"]
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: biasline
      POSTGRES_DB: biasline
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    logging: *logging
    healthcheck:
      # Over TCP, as the server that sets a new volume up answers on its socket and then stops.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, biasline]
      interval: 5s
      retries: 24

  migrate:
    <<: *biasline
    command: [migrate]
    volumes: ["blobs:/blobs"]
    depends_on: &database
      image: { condition: service_completed_successfully }
      db: { condition: service_healthy }

  api:
    <<: *biasline
    command: [serve, --host, 0.0.0.0, --port, "8050", --no-worker]
    restart: unless-stopped
    environment:
      <<: *environment
      BIASLINE_URL: http://127.0.0.1:8050
    ports: ["${PUBLISH:-127.0.0.1:8050}:8050"]
    volumes: ["home:/data", "blobs:/blobs"]
    healthcheck:
      test: [CMD, biasline, ready]
      interval: 30s
      timeout: 30s
      start_period: 60s

  worker:
    <<: *worker
    command: [worker, --device, cpu]
    scale: ${WORKERS:-1}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: [worker, --queue, train, --device, cuda]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # Any command, as in `docker compose run --rm admin users add NAME`.
  admin:
    <<: *biasline
    profiles: [admin]
    command: [doctor]
    volumes: ["blobs:/blobs", "backups:/backups"]
    depends_on: *database # not on the migration, as this is what mends one that fails

volumes:
  database:
  blobs:
  home:
  backups:
