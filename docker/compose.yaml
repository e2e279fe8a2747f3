# The API, PostgreSQL, a Ray head and workers on one machine. See docs/deployment.md.
name: sweepd

x-ray-token: &ray-token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?put a long random RAY_AUTH_TOKEN in docker/.env}

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile
  args:
    BASE_IMAGE: ${BASE_IMAGE:-python:3.11-slim-bookworm}
    TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}

x-node: &node
  # `head` builds it for all: Compose can refuse several services that build one tag.
  image: sweepd:cpu
  pull_policy: never
  environment: *ray-token
  networks: [ray]
  init: true
  restart: unless-stopped
  # Ray's object store, which holds the data sets in use, takes at most 90% of it.
  shm_size: ${SHM_SIZE:-8gb}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test: [CMD, test, -e, /tmp/node/ready]
    interval: 5s
    start_period: 60s

x-worker: &worker
  <<: *node
  volumes: ["cache:/home/sweepd/.cache"]
  depends_on:
    head: {condition: service_healthy}

services:
  api:
    <<: *node
    command: [sweepd, serve]
    environment:
      <<: *ray-token
      SWEEPD_HOST: 0.0.0.0
      SWEEPD_RAY_ADDRESS: head:6379
      SWEEPD_TOKEN: ${SWEEPD_TOKEN:?put a long random SWEEPD_TOKEN in docker/.env}
      SWEEPD_DATABASE_URL: postgresql://sweepd:${POSTGRES_PASSWORD:?put a long random POSTGRES_PASSWORD in docker/.env}@postgres/sweepd
    networks: [ray, database]
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["home:/data", "cache:/home/sweepd/.cache"]
    depends_on:
      head: {condition: service_healthy}
      postgres: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8470/api/v1/health")
      interval: 10s
      start_period: 120s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: sweepd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a long random POSTGRES_PASSWORD in docker/.env}
    networks: [database]
    restart: unless-stopped
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sweepd]
      interval: 5s
      start_period: 30s

  head:
    <<: *node
    build: {<<: *build, target: cpu}
    command: [sweepd, node, head, --host, head, --cpus, "0", --gpus, "0", --folder, /tmp/node]
    # The whole of Ray's dashboard, for whoever has Ray's token. Users have the API's /ray/.
    ports: ["127.0.0.1:8265:8265"]

  cpu-worker:
    <<: *worker
    profiles: [cpu]
    command: [sweepd, node, join, "head:6379", --cpus, "${WORKER_CPUS:-4}", --folder, /tmp/node]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    # Each replica takes another of the machine's GPUs.
    command:
      [sweepd, node, join, "head:6379", --cpus, "${WORKER_CPUS:-4}", --folder, /tmp/node,
       --one-gpu, /home/sweepd/.cache/gpus]
    image: sweepd:cuda
    build: {<<: *build, target: cuda}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

networks:
  ray: {}
  database: {internal: true}

volumes:
  home: {}
  database: {}
  cache: {}
