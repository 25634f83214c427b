# A Prometheus on the monitor's machine. Copy the two entries into your own.
global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: redfence
    static_configs:
      - targets: ["127.0.0.1:9479"]
