# For the scripts that install what the tests need.

fail() {
  echo "$*" >&2
  exit 1
}

# Makes the prefix $1 anew, with the other arguments as its conda-forge packages.
conda_prefix() {
  folder=$1
  shift
  # micromamba refuses a folder that an interrupted install left, and with --quiet would not say so.
  rm -rf "$folder"
  if ! output=$(micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge "$@" 2>&1); then
    rm -rf "$folder"
    printf '%s\n' "$output" | tail -n 20 >&2
    fail "micromamba could not install what the tests need: $*"
  fi
}

[ "$(uname -s)" = Linux ] || fail "The tests run on Linux only, and this is $(uname -s)."
