# The monitoring for user workloads gives every series mitax's own namespace, and moves the pod's to
# exported_namespace. Workloads of one name then add up across namespaces.
selinux: { enabled: true }
openshift: { enabled: true }
