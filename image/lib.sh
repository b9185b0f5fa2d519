# shellcheck shell=bash
# For the scripts that work on a finished image.

# is_for_arm FILE.efi: a PE file gives the place of its header at offset 60, and its machine follows the signature.
is_for_arm() { [[ $(od -An -tx2 -N2 -j $(($(od -An -tu4 -N4 -j60 "$1") + 4)) "$1") == *aa64 ]]; }
