# shellcheck shell=bash
# Completes commands, flags and probes from what the program itself says. In zsh, run bashcompinit first.
_assay() {
    local word=${COMP_WORDS[COMP_CWORD]} command=() choices
    ((COMP_CWORD > 1)) && command=("${COMP_WORDS[1]}")
    [[ ${command[*]} == bmc || ${command[*]} == cost || ${command[*]} == tune ]] && ((COMP_CWORD > 2)) && command+=("${COMP_WORDS[2]}")
    # Anything but plain words could make the line below do more than print help.
    [[ ${command[*]} == *[!a-z\ ]* ]] && return
    case ${COMP_WORDS[COMP_CWORD - 1]},$word in
    --only,*) choices=$("$1" list | sed -nE 's/^([a-z]+\.[a-z-]+) .*/\1/p') ;;
    --plan,*) choices='quick standard burn-in steady-state gromacs lammps llama.cpp' ;;
    --tune,*) choices='none throughput latency auto' ;;
    *,-*) choices=$("$1" "${command[@]}" --help | grep -oE '^  (-h, ?)?--[a-z-]+' | grep -oE -- '--[a-z-]+') ;;
    *) choices=$("$1" "${command[@]}" --help | sed -nE '/^subcommands:/I,$s/^  ([a-z]+) .*/\1/p') ;;
    esac
    # shellcheck disable=SC2207 # The choices have no spaces, and zsh has no mapfile.
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _assay assay
