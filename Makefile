# Each target installs what it needs on Debian and Ubuntu, as root or through sudo.

TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
TOOLS_DIR := $(TARGET_DIR)/tools
DIST := $(TARGET_DIR)/dist
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH):$(TOOLS_DIR)

# The probes and the kernel's side of tests/guest-programs/linux are missing here: their builds treat warnings as errors.
LAB_C := $(filter-out tests/guest-programs/linux/%,$(wildcard tests/guest-programs/*/*.c tests/harness/qemu-plugin/*.c))
CHECK_C := clang -fsyntax-only -D_GNU_SOURCE -Wall -Wextra -Werror
SHELL_SCRIPTS := .ci/run $(wildcard scripts/* packaging/debian/p*) $(shell find crates tests -name '*.sh' -not -path '*/node_modules/*')

.PHONY: build run build-arm64 deb dist lint check test test-full soak accept accuracy accuracy-silicon study update-noise bench bench-host fleet dashboards lint-browser fuzz build-tools test-tools
# The package manager and cargo each take a lock.
.NOTPARALLEL:

# Only the last crate takes the flag: a procedural macro cannot be static.
STATIC := -p mitax --bin mitax -- -C target-feature=+crt-static
ARM64 := aarch64-unknown-linux-gnu

# A test builds the binary that it needs, unless make has just done so.
export MITAX_BUILT := 1
# sudo drops the environment.
AS_ROOT := scripts/as-root env PATH="$$PATH" CARGO_TARGET_DIR="$(TARGET_DIR)" MITAX_BUILT=1 \
	MITAX_AMD64="$$MITAX_AMD64" MITAX_ARM64="$$MITAX_ARM64" MITAX_PORT="$$MITAX_PORT"

build: build-tools
	cargo rustc --release --locked $(STATIC)

run: build
	scripts/as-root "$(TARGET_DIR)/release/mitax" run $(ARGS)

build-arm64: build-tools
	scripts/install-tools arm64
	cargo rustc --release --locked --target $(ARM64) $(STATIC)

# Only this machine's Debian package, in target/dist.
deb: build
	scripts/build-deb "$$(dpkg --print-architecture)" "$(TARGET_DIR)/release/mitax" "$(TARGET_DIR)/release/mitax" "$(DIST)"

# Static binaries, packages and the container image, in target/dist, for this machine and for arm64.
dist: build build-arm64
	scripts/install-packages buildah rpm
	install -D "$(TARGET_DIR)/$(ARM64)/release/mitax" "$(DIST)/mitax_arm64"
	install -D "$(TARGET_DIR)/release/mitax" "$(DIST)/mitax_$$(dpkg --print-architecture)"
	for binary in "$(DIST)"/mitax_a??64; do \
		for kind in deb rpm; do \
			scripts/build-$$kind "$${binary##*_}" "$$binary" "$(TARGET_DIR)/release/mitax" "$(DIST)" || exit; \
		done; \
	done
	scripts/build-image "$(TARGET_DIR)/release/mitax" "$(DIST)"

# The last release's package, which the tests upgrade.
LAST_RELEASE := 6687819
$(TARGET_DIR)/last-release/mitax_amd64.deb:
	mkdir -p "$(@D)" && git archive $(LAST_RELEASE) | tar -x -C "$(@D)"
	$(MAKE) -C "$(@D)" build CARGO_TARGET_DIR=target
	cd "$(@D)" && scripts/build-deb amd64 target/release/mitax target/release/mitax .

lint: test-tools lint-browser
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy -p mitax-measure --target $(ARM64) --locked -- -D warnings
	$(CHECK_C) $(LAB_C)
	$(CHECK_C) --target=aarch64-linux-gnu $(LAB_C)
	$(CHECK_C) --target=x86_64-linux-gnu tests/guest-programs/linux/*_user.c
	shellcheck $(SHELL_SCRIPTS)

# The quick gate: the linters and every test that needs no guest, with the debug binary.
CRATE_TESTS := $(basename $(notdir $(wildcard crates/*/tests/*.rs))) \
	$(notdir $(patsubst %/main.rs,%,$(wildcard crates/*/tests/*/main.rs)))
DEBUG_TEST := MITAX_AMD64="$(TARGET_DIR)/debug/mitax" MITAX_ARM64="$(TARGET_DIR)/debug/mitax" \
	cargo test --workspace --locked --no-fail-fast --quiet
check: lint
	$(DEBUG_TEST) --lib $(addprefix --bin ,mitax accuracy bench) $(addprefix --test ,$(CRATE_TESTS) web noise packages)
	$(DEBUG_TEST) --test guests --test harness -- fleet::rules:: fleet::dashboards:: a_delay_is_refused
	$(DEBUG_TEST) --doc

# The build uses the cores that the installers and the linters leave idle.
test: build-tools
	$(MAKE) build & $(MAKE) lint && cargo test --workspace --locked --no-run; \
		status=$$?; wait $$! && exit $$status
	cargo test --workspace --locked --no-fail-fast

# Adds arm64, the packages, the other kernels and the long runs that CI has no time for.
test-full: lint dist $(TARGET_DIR)/last-release/mitax_amd64.deb
	scripts/install-packages firefox-esr
	scripts/unpack-kubernetes "$(TOOLS_DIR)"
	cargo build --release --locked -p mitax-measure --example windows
	cargo test --workspace --locked --no-fail-fast -- --include-ignored --skip $(SOAKS)

# Runs the probes for an hour on each of three kernels, and looks for leaks.
SOAKS := an_hour_of_windows
soak: build test-tools
	cargo test --workspace --locked --test guests -- --ignored $(SOAKS)

# RUN=bench checks in the results of the last `make bench`. So do accuracy, accuracy-silicon and bench-host.
# With or without RUN, it then writes the checked-in results into docs/accuracy.md.
accept: build-tools
	cargo run --locked -p mitax-harness --bin accept -- $(if $(RUN),"$(TARGET_DIR)/$(RUN)/results.yml")

# ARGS="--check tax --cpu amd" chooses a part. ARGS=--help lists the choices.
accuracy: build build-arm64 test-tools
	cargo run --locked -p mitax-accuracy -- --out "$(TARGET_DIR)/accuracy" $(ARGS)

# By hand only, on a quiet machine: this one attaches mitax to the running kernel.
# ARGS="--check counts --scenario light --seconds 60" chooses a part.
accuracy-silicon: build test-tools
	scripts/install-packages bc bison flex jq linux-perf perl postgresql python3 sqlite3 wget xz-utils
	cargo build --locked --workspace --bin accuracy
	$(AS_ROOT) "$(TARGET_DIR)/debug/accuracy" silicon --out "$(TARGET_DIR)/accuracy-silicon" $(ARGS)

# CPUS="amd neoverse-n1" chooses other CPU models.
study: build build-arm64 test-tools
	scripts/install-packages jq
	cargo build --locked -p mitax-harness --bin lab
	PATH="$(TARGET_DIR)/release:$(TARGET_DIR)/debug:$$PATH" tests/study/lab.sh "$(TARGET_DIR)/study" $(CPUS)

# By hand only: this one attaches mitax to the running kernel. Delete target/noise to record anew.
update-noise: build test-tools
	scripts/install-packages wget
	cargo test --locked --workspace --test noise --config profile.dev.package.mitax-model.opt-level=3 --config \
		"target.'cfg(unix)'.runner = ['$(CURDIR)/scripts/as-root', 'env', 'PATH=$$PATH', 'CARGO_TARGET_DIR=$(TARGET_DIR)', 'MITAX_BUILT=1', 'MITAX_NOISE=$(TARGET_DIR)/noise']" \
		-- --ignored --nocapture

# CHECKS="slowdown latency" chooses some. CHECKS=--help lists them.
bench: build test-tools
	cargo run --locked -p mitax-harness --bin bench -- --out "$(TARGET_DIR)/bench" $(CHECKS)

# By hand only, on a quiet machine: this one attaches mitax to the running kernel.
# CHECKS="slowdown --rounds 2" chooses some.
bench-host: build test-tools
	scripts/install-packages wget
	scripts/unpack-servers "$(TOOLS_DIR)" node_exporter
	cargo build --locked --workspace --bin bench
	$(AS_ROOT) "$(TARGET_DIR)/debug/bench" host --out "$(TARGET_DIR)/bench-host" $(CHECKS)

# The rules and the dashboards' queries, timed on a synthetic fleet. ARGS=--help lists the choices.
fleet: test-tools
	cargo run --locked -p mitax-harness --bin fleet -- --out "$(TARGET_DIR)/fleet" $(ARGS)

# Checks the dashboards against Grafana's libraries, and draws them from that fleet.
dashboards: lint-browser fleet
	scripts/install-packages chromium
	npm --prefix tests/harness/browser run draw -- "$(TARGET_DIR)/fleet"

lint-browser: tests/harness/browser/build/driver.js

# The driver is built last, so it is newer than its sources only once they have passed the linters.
tests/harness/browser/build/driver.js: tests/harness/browser/node_modules/.package-lock.json tests/harness/browser/tsconfig.json \
		$(wildcard tests/harness/browser/src/* crates/mitax/templates/*.js)
	npm --prefix tests/harness/browser run lint
	npm --prefix tests/harness/browser run driver

tests/harness/browser/node_modules/.package-lock.json: tests/harness/browser/package.json tests/harness/browser/package-lock.json
	command -v npm >/dev/null || scripts/install-packages npm
	npm --prefix tests/harness/browser ci

# SECONDS=600 gives each kind of input longer. What it finds is kept in target/fuzz.
fuzz: build-tools
	scripts/install-packages g++
	[ -x "$(TOOLS_DIR)/bin/cargo-fuzz" ] || cargo install --locked --root "$(TOOLS_DIR)" cargo-fuzz
	PATH="$(TOOLS_DIR)/bin:$$PATH" crates/mitax/fuzz/run.sh "$(TARGET_DIR)/fuzz" $(SECONDS)

build-tools:
	scripts/install-tools build

test-tools: build-tools
	scripts/install-tools arm64
	scripts/install-tools test
	scripts/unpack-servers "$(TOOLS_DIR)"
