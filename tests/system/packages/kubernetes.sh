# shellcheck shell=dash disable=SC1091
. daemon.sh
trap 'tail -n 25 /tmp/*.log /var/log/pods/*mitax*/*/*.log >&2' EXIT

mkdir -p /var /run/containerd /etc/containerd image/bin
mount -t tmpfs tmpfs /var
mount -t tmpfs tmpfs /run
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo root:x:0:0::/:/bin/sh >/etc/passwd
touch /etc/resolv.conf
ip address add 10.0.0.1/32 dev lo

# The guest's root is an initramfs, which cannot be pivoted, and overlayfs is a module.
cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/lab:1"
containerd.snapshotter = "native"
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { NoPivotRoot = true } }
END
containerd >containerd.log 2>&1 &
runtime=$!

cp /bin/busybox /usr/bin/workload image/bin
tar -cf layer.tar -C image .
echo '{"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/bin/busybox", "sleep", "9999"]},
	"rootfs": {"type": "layers", "diff_ids": ["sha256:'"$(sha256sum layer.tar | cut -c -64)"'"]}}' >config.json
echo '[{"Config": "config.json", "RepoTags": ["localhost/lab:1"], "Layers": ["layer.tar"]}]' >manifest.json
tar -cf lab.tar manifest.json config.json layer.tar
await test -S /run/containerd/containerd.sock
for image in lab.tar /lab/image.tar; do
	ctr --namespace k8s.io images import --snapshotter native $image >&2
done

cat >kubelet.yaml <<'END'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /pods
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
enableServer: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
authentication: { webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
END
# A static pod's name ends in its node's, which here looks like a Deployment's random letters.
kubelet --config kubelet.yaml --hostname-override x2x7q --node-ip 10.0.0.1 >kubelet.log 2>&1 &
kubelet=$!
prometheus --config.file /etc/prometheus.yml --web.listen-address 127.0.0.1:9090 --log.level warn &
await is_measuring

# pod WORKLOAD HASH SECONDS
pod() {
	echo '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "'"$1-$2"'", "namespace": "shop"},
		"spec": {"hostNetwork": true, "terminationGracePeriodSeconds": 1, "containers": [{"name": "load",
		"image": "localhost/lab:1", "command": ["/bin/busybox", "sh", "-c",
		"/bin/workload '"$1 $3"'s; exec /bin/busybox sleep 9999"]}]}}' >pod.json
	cp pod.json "/pods/$1-$2.json"
}

# finished WORKLOAD HASH SUFFIX: keeps what the pod printed.
finished() {
	await grep -q operations "/var/log/containers/$1-$2"*.log
	cut -d ' ' -f 4- "/var/log/containers/$1-$2"*.log >"/out/$1$3"
}

ask() {
	sleep 15
	wget -qO "/out/$1" 'http://127.0.0.1:9090/api/v1/query?query=mitax_cgroup_tax_seconds_total'
}

has_started() {
	ls "/var/log/containers/$1-$2"*.log
}

pod getpid 5d9f8c7b6 30
pod read 5d9f8c7b6 30
for name in getpid read; do
	await has_started $name 5d9f8c7b6
	finished $name 5d9f8c7b6 ''
done
ask first
mitax top --once >/out/top

rm /pods/read-*
pod read 76cb4d9f88 3
await has_started read 76cb4d9f88
finished read 76cb4d9f88 -again
ask second

kill -9 $kubelet
kill -STOP $runtime
mkdir held
mv /var/log/containers/* held
in_service kubepods/podlate workload getpid 3s >/dev/null
sleep 25
scrape unnamed
ln -s "$(printf '/var/log/pods/shop_<b>\033_late/load/0.log')" /var/log/containers/late.log
sleep 85
scrape named
# The log goes through it.
kill -CONT $runtime
sleep 2
cat /var/log/pods/*mitax*/*/*.log >/out/log
# pidof would also give the helper, which runs the same program.
cat "$(grep -lsx 'Name:.mitax' /proc/[0-9]*/status)" >/out/status
