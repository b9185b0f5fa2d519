# shellcheck shell=bash
# Shared by the scripts in ci/ and image/. Sourcing it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Outside the checkout, so that the compiler's and mkosi's work outlasts a clone.
cache=${ASSAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assay}
mkdir -p "$cache"

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 2
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "'$1' needs root, and sudo is missing. Run this command as root."
    fi
}

# The address of the "main" or the "security" archive that this machine's apt uses.
apt_mirror() {
    local label=Debian
    [[ $1 == security ]] && label=Debian-Security
    # shellcheck disable=SC2016 # apt expands the field.
    apt-get indextargets --format '$(REPO_URI)' "Label: $label" 'Identifier: Packages' | sed -n '1s,/$,,p'
}

commit() { git describe --always --dirty --abbrev=12 2>/dev/null || echo unknown; }

# Debian's name for an architecture.
architecture_named() {
    case ${1,,} in
    amd64 | x86_64 | x86-64) echo amd64 ;;
    arm64 | aarch64) echo arm64 ;;
    *) die "there is no architecture '$1'. Give x86-64 or arm64." ;;
    esac
}

# conda_packages FOLDER [OPTION]... PACKAGE...: installs them from conda-forge, unless that was done before.
conda_packages() {
    [[ ! -e $1/.complete ]] || return 0
    command -v micromamba >/dev/null || die "this needs micromamba, for packages of conda-forge that Debian lacks."
    rm -rf "$1"
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@" >&2
    touch "$1/.complete"
}
