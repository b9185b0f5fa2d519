# shellcheck shell=bash
# For image/build: its options for clouds and Secure Boot, and what they add before and after mkosi.

clouds=() signing_key='' signing_certificate='' collector_key='' collector_url=''
# shellcheck disable=SC2034 # image/build prints it.
release_usage="[--cloud aws|gcp|azure|openstack]... [--secure-boot-key FILE --secure-boot-cert FILE]
    [--collector-key FILE.pub [--collector-url URL]]"

# Resolves a path against the caller's folder, because the scripts have changed directory.
given_file() { (cd "${ASSAY_CALLER:-.}" && realpath -e -- "$1" 2>/dev/null) || die "$1: does not exist."; }

# release_option NAME VALUE: fails if it is none of these.
release_option() {
    local cloud
    case $1 in
    --cloud)
        for cloud in ${2//,/ }; do
            [[ ${cloud,,} =~ ^(aws|gcp|azure|openstack)$ ]] || die "there is no cloud '$cloud'. Give aws, gcp, azure or openstack."
            clouds+=("${cloud,,}")
        done
        ;;
    --secure-boot-key) signing_key=$(given_file "$2") || exit 2 ;;
    --secure-boot-cert) signing_certificate=$(given_file "$2") || exit 2 ;;
    --collector-key) collector_key=$(given_file "$2") || exit 2 ;;
    --collector-url) collector_url=$2 ;;
    *) return 1 ;;
    esac
}

# Checks the keys before the long build, and lays them out for mkosi in $given.
prepare_release() {
    given=$(mktemp -d)
    trap 'rm -rf "$given"' EXIT
    mkdir -m 755 "$given"/{signing,tree,tree/usr,tree/usr/lib,tree/usr/lib/assay}
    export ASSAY_SIGNING=$given/signing
    if [[ $signing_key || $signing_certificate ]]; then
        [[ $signing_key && $signing_certificate ]] || die "Secure Boot needs both --secure-boot-key and --secure-boot-cert."
        openssl rsa -in "$signing_key" -passin pass: -out "$ASSAY_SIGNING/db.key" 2>/dev/null ||
            die "$signing_key: is not an RSA private key without a passphrase, which is what firmware checks."
        openssl x509 -in "$signing_certificate" -out "$ASSAY_SIGNING/db.crt" 2>/dev/null ||
            die "$signing_certificate: is not an X.509 certificate. Give the one that is in the firmware's db."
        [[ $(openssl x509 -in "$ASSAY_SIGNING/db.crt" -noout -pubkey) == "$(openssl pkey -in "$ASSAY_SIGNING/db.key" -pubout)" ]] ||
            die "$signing_certificate: is not the certificate of $signing_key."
    fi
    if [[ $collector_key ]]; then
        # Newer OpenSSL takes a private key for -pubin too.
        if grep -qs 'PRIVATE KEY' "$collector_key" ||
            ! openssl pkey -pubin -passin pass: -in "$collector_key" -out "$given/tree/usr/lib/assay/collector.pub" 2>/dev/null; then
            die "$collector_key: is not a public key. Give the NAME.pub of the key that 'assay serve' signs with."
        fi
    fi
    if [[ $collector_url ]]; then
        [[ $collector_key && $collector_url =~ ^https?:// ]] || die "--collector-url needs --collector-key, and must start with http://."
        echo "$collector_url" >"$given/tree/usr/lib/assay/collector.url"
    fi
    # shellcheck disable=SC2034 # image/build passes them on.
    release_options=(--extra-tree "$given/tree" --manifest-format json)
}

# sign_release FOLDER: before the disk is made.
sign_release() {
    [[ $signing_key ]] || return 0
    ci/install secure-boot
    say "Signing for Secure Boot"
    # This build of iPXE uses the firmware's own driver for the NIC.
    [[ -e $1/ipxe.efi ]] || install -m 644 /usr/lib/ipxe/snponly.efi "$1/ipxe.efi"
    image/sign "$ASSAY_SIGNING/db.key" "$ASSAY_SIGNING/db.crt" "$1/assay.efi" "$1/ipxe.efi"
}

# finish_release FOLDER: after the disk image is complete.
finish_release() {
    local cloud
    # Files from an earlier build would be mistaken for this build's.
    rm -f "$1"/assay-{aws.raw,gcp.tar.gz,azure.vhd,openstack.qcow2}
    ((${#clouds[@]} == 0)) || ci/install cloud
    for cloud in "${clouds[@]}"; do
        image/cloud "$cloud" "$1/assay.img" "$1"
    done
    image/publish "$1"
}
