# Starts and stops the servers that the tests share. Needs common.sh.
# A rig is one temporary folder, $rig, with each server's data, log and process id.

rig=
gitea_token=
declare -A rig_ports=()

# Prints a live process's start time. With its id, that tells it from a later process with the same id.
process_birth() {
  local stat fields
  { stat=$(<"/proc/$1/stat"); } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "${fields[19]}"
}

is_running() {
  local pid birth
  [[ -f $rig/$1.pid ]] && read -r pid birth <"$rig/$1.pid" && [[ -n $birth && $(process_birth "$pid") == "$birth" ]]
}

# launch NAME COMMAND... starts a server in a session of its own, so that it outlives the terminal.
launch() {
  local name=$1
  shift
  setsid env --chdir="$rig" "$@" </dev/null >"$rig/$name.log" 2>&1 &
  echo "$! $(process_birth $!)" >"$rig/$name.pid"
  disown $!
}

# await NAME COMMAND... repeats the command until it succeeds, for as long as the server lives.
await() {
  local name=$1 deadline=$((SECONDS + 180))
  shift
  until "$@" >/dev/null 2>&1; do
    is_running "$name" || die_with_log "$rig/$name.log" "$name stopped while starting. Its log is above."
    ((SECONDS < deadline)) || die_with_log "$rig/$name.log" "$name was not ready in 3 minutes. Its log is above."
    sleep 0.2
  done
}

# halt NAME SIGNAL signals a server, and kills it if it is still there after ten seconds.
halt() {
  local pid deadline=$((SECONDS + 10))
  is_running "$1" || return 0
  read -r pid _ <"$rig/$1.pid"
  kill "-$2" "$pid" 2>/dev/null || true
  while is_running "$1" && ((SECONDS < deadline)); do sleep 0.1; done
  if is_running "$1"; then kill -KILL "$pid" 2>/dev/null || true; fi
}

port_in_use() { grep -qs "$(printf ':%04X ' "$1")" /proc/net/tcp /proc/net/tcp6; }

# Ports are taken from below the kernel's ephemeral range, where no outgoing connection can land on one.
reserve_ports() {
  local name port
  for name; do
    while :; do
      port=$((20000 + RANDOM % 12000))
      [[ " ${rig_ports[*]} " != *" $port "* ]] && ! port_in_use "$port" && break
    done
    rig_ports[$name]=$port
  done
}

start_postgres() {
  local user=() bin
  # The real folder, since the unprivileged user may be unable to enter the one with the links.
  bin=$(dirname "$(readlink -f "$tools/bin/initdb")")
  mkdir -m 700 "$rig/postgres"
  if ((EUID == 0)); then
    user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
    chown nobody "$rig/postgres"
    "${user[@]}" test -x "$bin/initdb" ||
      die "PostgreSQL refuses to run as root, and the user nobody cannot reach $bin. Set LOCKHOUSE_TOOLS to a folder that all users can read."
  fi
  env --chdir="$rig" "${user[@]}" "$bin/initdb" --pgdata="$rig/postgres" --username=postgres --auth=trust \
    --encoding=UTF8 --no-locale --no-sync >"$rig/initdb.log" 2>&1 ||
    die_with_log "$rig/initdb.log" "initdb failed. Its log is above."
  # Tests make a login ask for its password by giving it this role.
  sed -i '1i host all +needs_password 127.0.0.1/32 scram-sha-256' "$rig/postgres/pg_hba.conf"
  launch postgres "${user[@]}" "$bin/postgres" -D "$rig/postgres" -h 127.0.0.1 -p "${rig_ports[postgres]}" \
    -c unix_socket_directories= -c max_connections=400 \
    -c fsync=off -c synchronous_commit=off -c full_page_writes=off
  await postgres pg_isready -h 127.0.0.1 -p "${rig_ports[postgres]}" -U postgres
  psql -qX -h 127.0.0.1 -p "${rig_ports[postgres]}" -U postgres -c 'CREATE ROLE needs_password'
}

start_moto() {
  launch moto moto_server --host 127.0.0.1 --port "${rig_ports[moto]}"
  await moto port_in_use "${rig_ports[moto]}"
}

start_gitea() {
  local home=$rig/gitea user=() gitea name
  mkdir "$home"
  # Its Git hooks call the program, which the unprivileged user must be able to reach.
  ln -L "$tools/bin/gitea" "$home/" 2>/dev/null || cp "$tools/bin/gitea" "$home/"
  cat >"$home/app.ini" <<INI
WORK_PATH = $home
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${rig_ports[gitea]}
ROOT_URL = http://127.0.0.1:${rig_ports[gitea]}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
# Every list has several pages.
MAX_RESPONSE_ITEMS = 2
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
INI
  if ((EUID == 0)); then
    user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups env USER=nobody)
    chown nobody "$home" "$home/app.ini"
  fi
  gitea=("${user[@]}" env --chdir="$home" HOME="$home" "$home/gitea" --config "$home/app.ini")
  {
    "${gitea[@]}" migrate &&
      for name in bot author maintainer stranger; do
        "${gitea[@]}" admin user create --username "$name" --email "$name@example.com" --random-password \
          --must-change-password=false "--admin=$([[ $name == bot ]] && echo true || echo false)" || break
      done &&
      gitea_token=$("${gitea[@]}" admin user generate-access-token --username bot --scopes all --raw)
  } >"$rig/gitea-setup.log" 2>&1 || die_with_log "$rig/gitea-setup.log" "Gitea could not be set up. Its log is above."
  launch gitea "${gitea[@]}" web
  await gitea port_in_use "${rig_ports[gitea]}"
}

# The server's certificate is signed by a separate authority: rustls refuses one that is its own.
make_kubernetes_keys() (
  umask 077
  cd "$rig" &&
    openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=lockhouse-rig -keyout ca.key -out ca.crt &&
    openssl req -newkey rsa:2048 -nodes -subj /CN=kube-apiserver -keyout server.key -out server.csr &&
    openssl x509 -req -in server.csr -CA ca.crt -CAkey ca.key -set_serial 2 -days 30 -out server.crt \
      -extfile <(printf '%s\n' subjectAltName=IP:127.0.0.1 extendedKeyUsage=serverAuth) &&
    openssl genrsa -out accounts.key 2048
)

# write_kubeconfig FILE TOKEN
write_kubeconfig() (
  umask 077
  cat >"$1" <<YAML
apiVersion: v1
kind: Config
current-context: rig
contexts:
  - name: rig
    context: {cluster: rig, user: rig}
clusters:
  - name: rig
    cluster:
      server: https://127.0.0.1:${rig_ports[kubernetes]}
      certificate-authority-data: $(base64 -w0 "$rig/ca.crt")
users:
  - name: rig
    user:
      token: "$2"
YAML
)

cluster_admin() { kubectl --kubeconfig="$rig/admin.kubeconfig" --cache-dir="$rig/kubectl" --request-timeout=20s "$@"; }

# The built-in roles are empty, and so grant nothing, until the controller manager has filled them.
roles_are_aggregated() {
  local role
  for role in view edit admin; do
    [[ $(cluster_admin get clusterrole "$role" -o 'jsonpath={.rules[*].resources}') == *'"pods"'* ]] || return 1
  done
}

# kubectl does not wait for a definition that has no conditions yet. It fails, so ask again.
are_established() { cluster_admin wait --for=condition=Established "$@"; }

start_kubernetes() {
  local token client=http://127.0.0.1:${rig_ports[etcd]} peer=http://127.0.0.1:${rig_ports[etcd_peer]}
  make_kubernetes_keys >"$rig/openssl.log" 2>&1 || die_with_log "$rig/openssl.log" "openssl could not make the cluster's keys."
  token=$(openssl rand -hex 24)
  (umask 077 && echo "$token,rig-admin,rig-admin,system:masters" >"$rig/tokens.csv")
  write_kubeconfig "$rig/admin.kubeconfig" "$token"

  launch etcd etcd --name=rig --data-dir=etcd --logger=zap --initial-cluster="rig=$peer" \
    --listen-peer-urls="$peer" --initial-advertise-peer-urls="$peer" \
    --listen-client-urls="$client" --advertise-client-urls="$client"
  await etcd port_in_use "${rig_ports[etcd]}"

  launch kube-apiserver kube-apiserver --etcd-servers="$client" \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port="${rig_ports[kubernetes]}" \
    --tls-cert-file=server.crt --tls-private-key-file=server.key \
    --token-auth-file=tokens.csv --authorization-mode=RBAC \
    --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
    --service-account-issuer="https://127.0.0.1:${rig_ports[kubernetes]}" \
    --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/20
  await kube-apiserver cluster_admin get --raw=/readyz

  launch kube-controller-manager kube-controller-manager --kubeconfig=admin.kubeconfig \
    --leader-elect=false --secure-port=0 --flex-volume-plugin-dir=volume-plugins \
    --root-ca-file=ca.crt --service-account-private-key-file=accounts.key
  await kube-controller-manager roles_are_aggregated

  local manifest
  for manifest in kubernetes-target kubernetes-operations kubernetes-sweeper config-connector; do
    cluster_admin apply -f "$root/deploy/$manifest.yaml" >/dev/null
  done
  cluster_admin apply --server-side -f "${LOCKHOUSE_TEST_IAM_CRD:-$root/server/tests/it/access/targets/iampolicymember.yaml}" >/dev/null
  await kube-apiserver are_established crd/iampolicymembers.iam.cnrm.cloud.google.com
  cluster_admin apply --server-side -f "${LOCKHOUSE_TEST_ISTIO_CRDS:-$root/server/tests/it/mesh/definitions.yaml}" >/dev/null
  await kube-apiserver are_established crd/{virtualservices,destinationrules}.networking.istio.io
  token=$(cluster_admin create token lockhouse --namespace=lockhouse --duration=720h)
  write_kubeconfig "$rig/least.kubeconfig" "$token"
}

print_exports() {
  printf 'export %s=%q\n' \
    LOCKHOUSE_TEST_ENGINES "$tools/engines" \
    LOCKHOUSE_TEST_MIRROR "$tools/mirror" \
    LOCKHOUSE_TEST_POSTGRES "postgres://postgres@127.0.0.1:${rig_ports[postgres]}/postgres" \
    LOCKHOUSE_TEST_KUBECONFIG "$rig/admin.kubeconfig" \
    LOCKHOUSE_TEST_KUBECONFIG_LEAST "$rig/least.kubeconfig" \
    LOCKHOUSE_TEST_AWS "http://127.0.0.1:${rig_ports[moto]}" \
    LOCKHOUSE_TEST_GITEA "http://127.0.0.1:${rig_ports[gitea]}" \
    LOCKHOUSE_TEST_GITEA_TOKEN "$gitea_token" \
    CHECKPOINT_DISABLE 1 \
    AWS_EC2_METADATA_DISABLED true
  printf "export PATH=%q:\"\$PATH\"\n" "$tools/bin"
}

rig_is_up() {
  [[ -f $rig/env ]] && is_running postgres && is_running moto && is_running gitea && is_running etcd &&
    is_running kube-apiserver && is_running kube-controller-manager
}

# Starts a new rig and writes its exports to $rig/env. It is stopped when the calling script exits.
rig_start() {
  local PATH=$tools/bin:$PATH
  [[ -x $tools/bin/kube-apiserver && -x $tools/bin/initdb ]] ||
    die "the servers are not in $tools. Run scripts/install-tools first."
  rig=$(mktemp -d -t lockhouse-rig.XXXXXX)
  trap rig_stop EXIT
  chmod 711 "$rig"
  reserve_ports postgres etcd etcd_peer kubernetes moto gitea
  start_postgres
  start_moto
  start_gitea
  start_kubernetes
  print_exports >"$rig/env"
}

rig_stop() {
  # The data is thrown away, so only PostgreSQL, which has children and shared memory, gets to clean up.
  halt kube-controller-manager KILL
  halt kube-apiserver KILL
  halt etcd KILL
  halt moto KILL
  halt gitea KILL
  halt postgres QUIT
  if [[ ${rig##*/} == lockhouse-rig.* ]]; then rm -rf "$rig"; fi
}

rig_enter() {
  # shellcheck source=/dev/null
  source "$rig/env"
}
