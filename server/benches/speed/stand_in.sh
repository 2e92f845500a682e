#!/bin/sh
# An engine that does no work. The repository says what it prints.
case $1 in
  version) echo 'OpenTofu v1.99.0' ;;
  plan)
    if [ -f log-bytes ]; then
      yes 'null_resource.it[0]: Still creating, which is all that this line has to say of it.' | head -c "$(cat log-bytes)"
    fi
    exit 2
    ;;
  show) cat plan.json ;;
esac
