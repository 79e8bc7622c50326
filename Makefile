# Each target installs what it needs on Debian and Ubuntu, as root or through sudo.

TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
TOOLS_DIR := $(TARGET_DIR)/tools
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH):$(TOOLS_DIR)

# The probes are missing here because their build script already treats warnings as errors.
LAB_C := $(wildcard tests/workloads/*.c tests/plugin/*.c tests/meter/*.c)
CHECK_C := clang -fsyntax-only -D_GNU_SOURCE -Wall -Wextra -Werror
SHELL_SCRIPTS := .ci/run $(wildcard scripts/* tests/src/*.sh tests/bench/scripts/*.sh tests/accuracy/src/*/*.sh tests/tests/daemon/*.sh)

.PHONY: build run build-arm64 lint test test-full accuracy accuracy-silicon bench bench-host build-tools test-tools
# The package manager and cargo each take a lock.
.NOTPARALLEL:

build: build-tools
	cargo build --release --locked

run: build
	scripts/as-root "$(TARGET_DIR)/release/mitax" run $(ARGS)

build-arm64: build-tools
	scripts/install-tools arm64
	cargo build --release --locked --target aarch64-unknown-linux-gnu

lint: test-tools
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(CHECK_C) $(LAB_C)
	$(CHECK_C) --target=aarch64-linux-gnu $(LAB_C)
	$(CHECK_C) --target=x86_64-linux-gnu tests/thunks/*.c
	shellcheck $(SHELL_SCRIPTS)

test: lint build build-arm64
	cargo test --workspace --locked --no-fail-fast

# Adds the kernels and the long runs that CI has no time for.
test-full: lint build build-arm64
	cargo build --release --locked -p mitax-measure --example windows
	cargo test --workspace --locked --no-fail-fast -- --include-ignored

# ARGS="--check tax --cpu amd" chooses a part. ARGS=--help lists the choices.
accuracy: build build-arm64 test-tools
	cargo run --locked -p mitax-accuracy -- --out "$(TARGET_DIR)/accuracy" $(ARGS)

# By hand only, on a quiet machine: this one attaches mitax to the running kernel.
accuracy-silicon: build test-tools
	cargo build --locked -p mitax-accuracy
	scripts/as-root env PATH="$$PATH" CARGO_TARGET_DIR="$(TARGET_DIR)" \
		"$(TARGET_DIR)/debug/accuracy" silicon --out "$(TARGET_DIR)/accuracy-silicon" $(ARGS)

# CHECKS="slowdown latency" chooses some. CHECKS=--help lists them.
bench: build test-tools
	cargo run --locked -p mitax-lab --bin bench -- $(CHECKS)

# By hand only, on a quiet machine: this one attaches mitax to the running kernel.
bench-host: build test-tools
	scripts/install-packages wget
	scripts/unpack-servers "$(TOOLS_DIR)" node_exporter
	cargo build --locked -p mitax-lab --bin bench
	scripts/as-root env PATH="$$PATH" CARGO_TARGET_DIR="$(TARGET_DIR)" "$(TARGET_DIR)/debug/bench" --host

build-tools:
	scripts/install-tools build

test-tools: build-tools
	scripts/install-tools arm64
	scripts/install-tools test
	scripts/unpack-servers "$(TOOLS_DIR)"
