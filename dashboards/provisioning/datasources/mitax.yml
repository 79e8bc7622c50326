# Goes in Grafana's provisioning/datasources/, unless it has your Prometheus already.
apiVersion: 1
datasources:
  - name: mitax
    uid: mitax
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      # The scrape interval, from which Grafana works out the windows of its rates.
      timeInterval: 15s
