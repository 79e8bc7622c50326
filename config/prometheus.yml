# A whole Prometheus config. On an existing server, copy the job and the rule files.
rule_files: ["rules/*.yml"]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # MitaxDown looks for this name.
  - job_name: mitax
    # No faster than mitax's interval_seconds, or some scrapes repeat the last one.
    scrape_interval: 15s
    static_configs:
      # mitax listens on loopback. To scrape it from elsewhere, set its listen_address.
      - targets: ["127.0.0.1:15753"]
