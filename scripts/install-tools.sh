#!/bin/sh
# Installs the real programs that the tests run against into .tools/.
set -eu
cd "$(dirname "$0")/.."

missing=
for program in mongod minio weed restic getfattr setfattr time; do
  [ -x ".tools/bin/$program" ] || missing="$missing $program"
done
[ -n "$missing" ] || exit 0

if command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$PWD/.tools" --override-channels --channel conda-forge \
    'mongodb=8.0' minio-server 'seaweedfs=4.18' 'restic=0.18' attr time
  exit 0
fi

mkdir -p .tools/bin
for program in $missing; do
  if ! found=$(command -v "$program"); then
    echo "The tests need $program. Put it on PATH, or install micromamba and they will fetch it." >&2
    exit 1
  fi
  ln -sf "$found" ".tools/bin/$program"
done
