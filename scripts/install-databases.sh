#!/bin/sh
# Installs the database servers and tools that the tests run against into .tools/. It starts no service.
set -eu
cd "$(dirname "$0")/.."
. scripts/conda.sh

# In a prefix of their own, since they and mongod need different versions of the same libraries.
prefix=$PWD/.tools/databases
for program in postgres initdb psql pg_dump pg_dumpall pg_restore mysqld mysql mysqldump mongodump mongorestore sqlite3 openssl; do
  [ ! -x "$prefix/bin/$program" ] || continue
  command -v micromamba >/dev/null ||
    fail "The tests need $program in $prefix/bin. Install micromamba and they will fetch it."
  conda_prefix "$prefix" 'postgresql=18' 'mysql-server=9.6' 'mysql-client=9.6' 'mongo-tools=100.13' sqlite openssl
  [ -x "$prefix/bin/$program" ] || fail "The packages in $prefix no longer bring $program."
done

# conda-forge has no MariaDB server. Debian's is unpacked rather than installed, which would start it.
[ ! -x .tools/mariadb/usr/sbin/mariadbd ] || exit 0
command -v apt-get >/dev/null || fail "The tests need MariaDB from Debian's packages, and there is no apt-get here."
work=$(mktemp -d "$PWD/.tools/mariadb.XXXXXX")
trap 'rm -rf "$work"' EXIT
download() {
  libraries=$(apt-cache depends mariadb-server-core mariadb-client-core |
    sed -n 's/^ *Depends: \(lib\(aio\|uring\|numa\|pmem\|edit\|ncurses\).*\)/\1/p')
  (cd "$work" && apt-get download -qq mariadb-server-core mariadb-server mariadb-client-core mariadb-client $libraries)
}
download 2>/dev/null || { apt-get update -qq && download; } ||
  fail "MariaDB's packages could not be downloaded. Run \"sudo apt-get update\", and try again."
for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$work/root"; done
rm -rf .tools/mariadb
mv "$work/root" .tools/mariadb
