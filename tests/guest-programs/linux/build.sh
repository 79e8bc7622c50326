#!/bin/sh
# Builds Linux as a user-space program, with every thunk compiled in and this folder's work in it.
# Usage: build.sh SOURCE_TREE OUTPUT_DIRECTORY
set -eu
here=$(dirname "$(realpath "$0")")
out=$(realpath "$2")
cd "$1"

mkdir -p arch/um/work
cp "$here"/*.[chS] "$here/Kbuild" arch/um/work
grep -q work/ arch/um/Kbuild || echo 'obj-y += work/' >>arch/um/Kbuild
# The large model would make every call indirect, which no real kernel's are.
sed -i 's/-mcmodel=large//' arch/um/Makefile
# These two run in other processes, which have no thunks to jump to.
keep='-mfunction-return=keep -mindirect-branch=keep'
sed -i "s/-mcmodel=small -fPIC/-mcmodel=small $keep -fPIC/" arch/x86/um/vdso/Makefile
sed -i "s/^CFLAGS_NO_HARDENING := \\$/CFLAGS_NO_HARDENING := $keep $/" arch/um/Makefile

# These are the flags of arch/x86/Makefile.
thunks='-mfunction-return=thunk-extern -mindirect-branch=thunk-extern -mindirect-branch-register'
export ARCH=um KCFLAGS="$thunks -fno-jump-tables -fcf-protection=none -fno-pie -mno-red-zone"
make -s allnoconfig KCONFIG_ALLCONFIG="$here/config"
make -s -j"$(nproc)" vmlinux
cp vmlinux "$out/linux"
cp System.map "$out"
