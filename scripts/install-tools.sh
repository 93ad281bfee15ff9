#!/bin/sh
# Installs the real programs that the tests run against into .tools/.
set -eu
cd "$(dirname "$0")/.."
. scripts/conda.sh

from_conda='mongod minio weed restic getfattr setfattr time docker-compose'
from_debian='chromium faketime ip pigz strace tinyproxy'

# The package tinyproxy would also start one as a service.
package_of() {
  case $1 in tinyproxy) echo tinyproxy-bin ;; ip) echo iproute2 ;; *) echo "$1" ;; esac
}

lacking() {
  for program in "$@"; do [ -x ".tools/bin/$program" ] || echo "$program"; done
}

mkdir -p .tools/bin
if [ -n "$(lacking $from_conda)" ] && command -v micromamba >/dev/null; then
  conda_prefix "$PWD/.tools/conda" 'mongodb=8.0' minio-server 'seaweedfs=4.18' 'restic=0.18' attr time docker-compose
  for program in $from_conda; do ln -sf "../conda/bin/$program" .tools/bin/; done
fi

packages=$(for program in $(lacking $from_debian); do command -v "$program" >/dev/null || package_of "$program"; done)
if [ -n "$packages" ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $packages >/dev/null
fi

for program in $(lacking $from_conda $from_debian); do
  # Where sh is bash, "time" is found as a keyword.
  found=$(command -v "$program" | grep /) || case " $from_debian " in
  *" $program "*) fail "The tests need $program. Put it on PATH: sudo apt-get install $(package_of "$program")" ;;
  *) fail "The tests need $program. Put it on PATH, or install micromamba and they will fetch it." ;;
  esac
  ln -sf "$found" ".tools/bin/$program"
done

sh scripts/install-databases.sh
