selinux: { enabled: true }
openshift: { enabled: true }
