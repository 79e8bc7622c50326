# shellcheck shell=dash
# Two authorities. `ca` signs the server and a client, and `other` signs a stranger and a renewal.
set -e

issue() {
	local name="$1"
	shift
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
		-subj "/CN=$name" -keyout "$name.key" -out "$name.crt" "$@"
}

sign() {
	issue "$2" -CA "$1.crt" -CAkey "$1.key" \
		-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
}

issue ca
issue other
sign ca server
sign ca client
sign other stranger
sign other renewal
