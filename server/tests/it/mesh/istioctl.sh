#!/bin/sh
# Stands in for istioctl. Its commands, flags and output follow Istio's source: pkg/version/cobra.go, and
# manifest-generate.go and install.go in operator/cmd/mesh. The test puts a version in place of the word below.
set -eu
case "$*" in
  "version --remote=false --output=json")
    echo '{"clientVersion": {"version": "VERSION", "tag": "VERSION"}}'
    ;;
  "manifest generate --filename "*)
    [ -z "${KUBECONFIG:-}" ] || exit 3
    if ! grep -q '^kind: IstioOperator' "$4"; then
      echo 'Error: generate config: the file holds no IstioOperator' >&2
      exit 1
    fi
    printf 'apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: istiod\n  namespace: istio-system\nspec:\n'
    printf '  replicas: %s\n  template:\n    spec:\n      containers:\n' "$(sed -n 's/.*replicaCount: //p' "$4")"
    printf '      - image: example.com/pilot:VERSION\n        name: discovery\n\n---\n'
    ;;
  "install --skip-confirmation --filename "*)
    grep -q 'a cluster' "$KUBECONFIG"
    echo 'Processing resources for Istiod.'
    if grep -q hangs "$4"; then exec sleep 600; fi
    echo 'Installation complete'
    ;;
  *)
    echo "Error: unknown command: $*" >&2
    exit 1
    ;;
esac
