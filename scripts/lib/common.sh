# Shared by the scripts in the folder above.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=${LOCKHOUSE_TOOLS:-$root/.tools}
[[ $tools == /* ]] || tools=$PWD/$tools
# Scripts call each other from other folders, so pass the override on as an absolute path.
[[ -z ${LOCKHOUSE_TOOLS:-} ]] || export LOCKHOUSE_TOOLS=$tools

say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

# Prints the last lines of a log, then fails with a message.
die_with_log() {
  local log=$1
  shift
  tail -n 30 "$log" >&2
  die "$*"
}

require_cargo() {
  have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  have cargo || die "cargo is not on PATH. Install Rust, then run this again."
}

# Prints the folder that cargo builds into, which a user's settings can move.
target_dir() {
  (cd "$root" && cargo metadata --no-deps --locked --format-version 1) |
    sed -n 's/.*"target_directory":"\([^"]*\)".*/\1/p'
}
