# A small insurer's night: CSV drops into a SQLite warehouse. `scripts/demo` makes the drops and runs it.
name: insurer
timezone: Europe/London

connections:
  drops: { url: "file:drops" }
  landing: { url: "file:landing", link: uplink }
  warehouse: { url: "sqlite:warehouse.db" }

links:
  uplink: { rate: 1Gbit/s }

defaults:
  retry_delay: 1s
  owner: data-platform
  extract: { from: drops }
  transfer: { to: landing }
  publish: { to: warehouse }

tables:
  # A full file arrives every night, but only the rows that changed are loaded.
  policies:
    mode: diff
    priority: 10
    columns:
      premium: decimal(10,2)
      started: date
    extract: { file: "policies_{{ date }}.csv" }

  # Only new and changed claims are sent, with a trailer that shows that the file is complete.
  claims:
    mode: merge
    key: [claim_id]
    columns:
      claim_id: integer
      amount: decimal(12,2)
      loss_date: { type: date, format: DD/MM/YYYY }
    extract:
      file: "claims_{{ date }}.csv"
      trailer: { match: 'TRL,(?<rows>\d+)' }
    validate-counts: { min_rows: 1000 }

  # One slice a night, from a bank that writes 1.234,50 and marks its upload as done.
  payments:
    mode: nightly
    columns:
      claim_id: integer
      paid: decimal(12,2)
      paid_at: timestamp
    extract:
      file: "payments_{{ date | %Y%m%d }}.csv.gz"
      decimal_mark: ","
      ready: { marker: .done }

  brokers:
    columns:
      broker_id: integer
      active: boolean
    extract: { file: "brokers_{{ date }}.csv" }

  exchange_rates:
    after: [fetch_rates]
    columns:
      rate: decimal(9,6)
    extract: { file: "rates_{{ date }}.csv" }

tasks:
  fetch_rates:
    run: ./fetch-rates.sh

  morning_report:
    after: [policies, claims]
    connection: warehouse
    sql: |
      CREATE VIEW IF NOT EXISTS claims_by_product AS
      SELECT product, count(*) AS claims
        FROM claims JOIN policies USING (policy_number)
       GROUP BY product
