# shellcheck shell=bash
# A private apt configuration, for packages that are unpacked and never installed. The machine's apt is left as it is.

# private_apt FOLDER SOURCE_LINE...: from here on, apt-get and apt-cache see those sources alone.
# The packages are for $apt_architecture, which is amd64 unless it is set.
private_apt() {
    local state=$1
    mkdir -p "$state"/{lists,cache/archives}/partial "$state/empty"
    printf '%s\n' "${@:2}" >"$state/sources.list"
    : >"$state/status"
    cat >"$state/apt.conf" <<CONF
Dir::Etc::sourcelist "$state/sources.list";
Dir::Etc::sourceparts "$state/empty";
Dir::Etc::preferencesparts "$state/empty";
Dir::State::lists "$state/lists";
Dir::State::status "$state/status";
Dir::Cache "$state/cache";
APT::Architecture "${apt_architecture:-amd64}";
APT::Architectures { "${apt_architecture:-amd64}"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
CONF
    export APT_CONFIG=$state/apt.conf
    apt-get update -qq --error-on=any
}

# debian_source MIRROR [SUITE]
debian_source() {
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $1 ${2:-trixie} main contrib non-free non-free-firmware"
}

# download POOL FOLDER PACKAGE...: links the packages into FOLDER, and fetches those that POOL lacks.
download() {
    local pool=$1 folder=$2 files file
    mkdir -p "$pool/none"
    files=$(cd "$pool/none" && apt-get download --print-uris "${@:3}" | cut -d ' ' -f 2)
    (cd "$pool" && apt-get download -qq "${@:3}")
    for file in $files; do
        ln -f "$pool/$file" "$folder/" 2>/dev/null || cp "$pool/$file" "$folder/"
    done
}
