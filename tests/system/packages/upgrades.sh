# shellcheck shell=dash disable=SC1091
. daemon.sh
trap 'journalctl --unit mitax --lines 30 >&2' EXIT

# The shell would run busybox's own.
dpkg() {
	PATH=/usr/sbin:/usr/bin /usr/bin/dpkg --force-depends --force-confold "$@"
}

# rpm hides this directory from scriptlets, and fails without it.
mkdir -p /home
rpm() {
	/usr/bin/rpm --nodeps "$@"
}

# The history is saved when the service stops.
keep_history() {
	workload getpid 2s >/dev/null
	sleep 40
	scrape "$1"
	systemctl restart mitax
	/usr/bin/mitax history --json >"/out/$1.json"
	cp -R /var/lib/mitax/. "/out/$1-state"
}

# upgrade KIND COMMAND...
upgrade() {
	kind=$1
	shift
	sed -i 's/^budget_percent = .*/budget_percent = 2/' /etc/mitax/mitax.toml
	keep_history "$kind-before"
	"$@"
	scrape "$kind"
	keep_history "$kind-after"
}

dpkg --install /lab/old.deb
# Metrics name only the boot options that changed, so this fakes an earlier boot without the secret.
keep_history first
systemctl stop mitax
sed -i 's/,"rootpass=[^"]*"//' /var/lib/mitax/history-*.json
systemctl start mitax
upgrade deb dpkg --install /lab/new.deb
dpkg --purge mitax

rpm --install /lab/new.rpm
upgrade rpm rpm --upgrade --replacepkgs /lab/new.rpm
rpm --erase mitax
pidof mitax >/out/left || true
find /etc /usr /var/lib -name '*mitax*' | sort >>/out/left
