# Cluster mode on one machine. It needs two passwords in .env: see docs/hosting.md.
name: linkboard

x-linkboard: &linkboard
  restart: unless-stopped
  init: true
  volumes:
    - data:/data
  env_file:
    - path: .env # LINKBOARD_ settings go beside the passwords
      required: false
  environment:
    LINKBOARD_DATABASE_URL: postgresql://linkboard:${POSTGRES_PASSWORD:?set it in .env}@postgres/linkboard
    LINKBOARD_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

x-worker: &worker
  <<: *linkboard
  build:
    context: .
    target: worker

services:
  web:
    <<: *linkboard
    build:
      context: .
      target: web
    ports:
      - ${WEB_ADDRESS:-127.0.0.1:8000}:8000

  proxy:
    image: nginx:stable
    profiles: [public]
    restart: unless-stopped
    command:
      - sh
      - -c
      - >-
        sed s/127.0.0.1:8000/web:8000/ /linkboard.conf > /etc/nginx/nginx.conf
        && exec nginx -g 'daemon off;'
    volumes:
      - ./deploy/nginx.conf:/linkboard.conf:ro
      - ${TLS_FOLDER:-./tls}:/etc/linkboard/tls:ro
    ports:
      - 80:80
      - 443:443
    depends_on:
      web:
        condition: service_started
        restart: true # nginx looks up its address only at the start

  score:
    <<: *worker
    command: [worker, --queue, score, --device, cpu]

  train:
    <<: *worker
    command: [worker, --queue, train, --queue, build, --device, cpu]

  gpu:
    <<: *worker
    profiles: [gpu]
    command: [worker, --queue, score, --queue, train, --device, cuda]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: linkboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, linkboard]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    # It saves nothing: the database holds every job.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]

volumes:
  data:
  postgres:
