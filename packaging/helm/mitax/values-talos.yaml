# Install into kube-system, which Talos exempts from Pod Security, or into a privileged namespace.
# Where Talos sets kernel.kptr_restrict to 2 or lockdown to confidentiality, thunks have only a range.
# Only /var is writable, and its history survives upgrades there.
stateDirectory: /var/lib/mitax
# Talos sets kernel.perf_event_paranoid to 3.
capabilities: [BPF, PERFMON, SYSLOG, SYS_ADMIN]
