apiVersion: v2
name: mitax
description: Measures what CPU vulnerability mitigations cost each node and each pod
version: 0.2.0
appVersion: 0.2.0
