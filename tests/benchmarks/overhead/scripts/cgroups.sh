# shellcheck shell=dash
# Ever more cgroups, and then none again.
. daemon.sh
JOBS=/sys/fs/cgroup/jobs.slice

# Runs a command among the jobs, between two looks at mitax.
phase() {
	name=$1
	shift
	footprint "$name"
	(cd $JOBS && "$@")
	sleep 10
	scrape "$name"
	footprint "$name"
}

mkdir $JOBS
start_mitax
sleep 10
phase before sleep 60
# Each of these takes a minute.
phase 200 meter visit 200 300000
phase 2000 meter visit 2000 30000
rmdir $JOBS/job-*
phase 10000 meter churn 10000 6000
sleep 200
phase after sleep 60
