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
