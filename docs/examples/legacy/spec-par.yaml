version: 1
resources:
  db:
    provider: postgres
    migrations: migrations
programs:
  - path: build/*_test
    uses: {db: namespace}
    env: {DATABASE_URL: "{db.url}"}
