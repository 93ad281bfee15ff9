# Run ./prepare-compose once, then: docker compose up --build
name: circus

x-service: &service
  build:
    context: ../..
    dockerfile: deploy/circus/Dockerfile
  user: '1000:1000'
  init: true
  restart: unless-stopped

services:
  reader:
    <<: *service
    command: [node, dist/deploy/circus/reader.js]
    # Time to resume the queue if it is stopped in the middle of a backup.
    stop_grace_period: 1m
    ports: ['127.0.0.1:8080:8080']
    secrets: [scraper, reader]
    environment:
      DATA: /data
      # Empty with no BACKUP_PATH, which turns backups off.
      BACKUP: ${BACKUP_PATH:+/backup}
      TZ: ${TZ:-UTC}
      SCRAPER_URL: http://scraper:8081
      SCRAPER_TOKEN_FILE: /run/secrets/scraper
      ADMIN_TOKEN_FILE: /run/secrets/reader
    volumes:
      - type: bind
        source: ./data
        target: /data
        bind: { create_host_path: false }
      # Never created: with a share that is not mounted, backups would land on the wrong disk.
      - type: bind
        source: ${BACKUP_PATH:-./backup}
        target: /backup
        bind: { create_host_path: false }

  scraper:
    <<: *service
    command: [node, dist/deploy/circus/scraper.js]
    secrets: [scraper]
    environment:
      DATA: /data
      SCRAPER_TOKEN_FILE: /run/secrets/scraper
    volumes:
      - type: bind
        source: ./data/scraper
        target: /data/scraper
        bind: { create_host_path: false }

secrets:
  scraper:
    file: ${SCRAPER_TOKEN_PATH:-./.secrets/scraper}
  reader:
    file: ./.secrets/reader
