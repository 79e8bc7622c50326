# shellcheck shell=dash
# Takes the chart and three free ports. Prints what the server holds once the chart is installed.
set -eu
chart=$1 store=http://127.0.0.1:$2 peer=http://127.0.0.1:$3 port=$4
export HOME="$PWD" KUBECONFIG="$PWD/kubeconfig"
exec 3>&1 >&2

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens
openssl genrsa -out accounts.key 2048
etcd --listen-client-urls "$store" --advertise-client-urls "$store" --listen-peer-urls "$peer" >etcd.log 2>&1 3>&- &
etcd=$!
# The cache needs a newer etcd than conda-forge has.
kube-apiserver --etcd-servers "$store" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$port" \
	--watch-cache=false --endpoint-reconciler-type none --cert-dir . --token-auth-file tokens --authorization-mode RBAC \
	--service-account-issuer test --service-account-key-file accounts.key \
	--service-account-signing-key-file accounts.key >server.log 2>&1 3>&- &
server=$!
trap 'kill -9 $server $etcd; tail -n 5 server.log' EXIT

kubectl config set-cluster test --server "https://127.0.0.1:$port" --certificate-authority apiserver.crt
kubectl config set-credentials test --token "$token"
kubectl config set-context test --cluster test --user test
kubectl config use-context test
tries=120
until kubectl get --raw /readyz >/dev/null 2>&1; do
	[ $((tries -= 1)) -gt 0 ]
	sleep 1
done

helm install mitax "$chart" --namespace kube-system --values "$chart/values-talos.yaml"

# These stand in for the operator's own, which also check each field.
for kind in PodMonitor PrometheusRule; do
	plural=$(echo "${kind}s" | tr '[:upper:]' '[:lower:]')
	kubectl apply --filename - <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: $plural.monitoring.coreos.com }
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: { kind: $kind, plural: $plural }
  versions:
    - { name: v1, served: true, storage: true,
        schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } } }
END
done
kubectl wait --for condition=established --all customresourcedefinitions
rm -rf .kube

helm install mitax "$chart" --namespace mitax --create-namespace --values "$chart/values-openshift.yaml" \
	--set referencesConfigMap=references --set operator.labels.release=stack
kubectl get --namespace mitax --output json daemonsets,configmaps,rolebindings,podmonitors,prometheusrules >&3
