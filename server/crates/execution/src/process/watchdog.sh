# shellcheck shell=sh
# Stops a child gracefully if the server dies. The only argument is the grace period in seconds.
#
# Standard input brings the child's id, and ends when the server does. Descriptors 1 and 2 are the reading ends of
# the child's output: if nobody held and drained them, the engine would die of SIGPIPE before it had saved its state.
trap '' HUP INT TERM
exec 3<&1 4<&2 >/dev/null 2>&1
if read -r child; then
  read -r _
  kill -s INT "$child"
  (sleep "$1"; kill -s KILL 0) &
  cat <&4 &
  cat <&3
fi
kill -s KILL 0
