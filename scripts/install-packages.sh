#!/bin/sh
# Installs the npm packages, unless those of this lock file are already there.
set -eu
cd "$(dirname "$0")/.."

stamp=node_modules/.installed-lock.json
cmp -s package-lock.json "$stamp" && exit 0
npm ci --include=dev
cp package-lock.json "$stamp"
