//! What this machine is: vulnerabilities, mechanisms, counters and cgroups.
