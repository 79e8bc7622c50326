tls_server_config:
  client_auth_type: NoClientCert
http_server_config:
  http2: false
  headers:
    X-Frame-Options: deny
basic_auth_users:
  prometheus: $2y$04$evlgfpcemqavqfribtmpse4p6OVl7cdQ2EQXXi1icd/eRgzftnw0e
