# Goes in Grafana's provisioning/dashboards/.
apiVersion: 1
providers:
  - name: mitax
    folder: mitax
    type: file
    options:
      # Copy fleet.json, host.json and update.json here.
      path: /var/lib/grafana/dashboards/mitax
