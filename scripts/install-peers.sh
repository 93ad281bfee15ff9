#!/bin/sh
# Installs borg for the benchmarks. Their other peers come with the tests' programs.
set -eu
cd "$(dirname "$0")/.."
. scripts/conda.sh

! command -v borg >/dev/null || exit 0
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null ||
  fail "The benchmarks need borg 1.2. Put it on PATH: sudo apt-get install borgbackup"
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends borgbackup >/dev/null
