# Installs programs from conda-forge, each in a folder of its own. Needs common.sh.

tofu_version=1.11.5
tofu_prefix=$tools/engines/opentofu-$tofu_version

# Prints the conda client to use; fails when there is none.
find_conda() {
  local client
  for client in micromamba mamba conda "$tools/pkgs/micromamba"; do
    command -v "$client" && return
  done
  return 1
}

fetch_micromamba() {
  local platform url file=$tools/pkgs/micromamba
  case $(uname -sm) in
    "Linux x86_64") platform=linux-64 ;;
    "Linux aarch64") platform=linux-aarch64 ;;
    *) die "there is no conda client on PATH. Install micromamba, then run this again." ;;
  esac
  url=https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform
  say "Fetching micromamba"
  mkdir -p "$tools/pkgs"
  if ! curl -fsSL -o "$file.part" "$url" || ! curl -fsSL -o "$file.sha256" "$url.sha256"; then
    die "could not download $url. Put micromamba, mamba or conda on PATH, then run this again."
  fi
  [[ $(sha256sum <"$file.part" | cut -c1-64) == "$(cut -c1-64 "$file.sha256")" ]] ||
    die "the download of $url does not match its checksum. Run this again."
  chmod +x "$file.part"
  mv "$file.part" "$file"
}

# conda_install PREFIX ARGUMENT...
# The stamp is written last, so an interrupted install or a changed version is done again.
conda_install() {
  local prefix=$1 log
  shift
  [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$*" ]] && return
  find_conda >/dev/null || fetch_micromamba
  say "Installing ${prefix##*/}"
  log=$tools/logs/${prefix##*/}.log
  rm -rf "$prefix"
  mkdir -p "${prefix%/*}" "${log%/*}"
  "$(find_conda)" create --yes --prefix "$prefix" --override-channels -c conda-forge "$@" >"$log" 2>&1 ||
    die_with_log "$log" "could not install ${prefix##*/} from conda-forge. The whole log is $log."
  printf '%s\n' "$*" >"$prefix/.installed"
}

install_tofu() { conda_install "$tofu_prefix" --no-deps "opentofu=$tofu_version"; }
