# shellcheck shell=bash
# bash completion for sandboxctl, which works out the candidates itself.

_sandboxctl() {
    local typed=${COMP_WORDS[COMP_CWORD]} line=${COMP_LINE:0:COMP_POINT} words answer
    # COMP_WORDS is split at = and : as well, which would shift every word after "-e A=b".
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    mapfile -t answer < <("${1/#\~/$HOME}" __complete -- "${words[@]:1}" 2>/dev/null)

    COMPREPLY=()
    case ${answer[0]} in
    files) compopt -o default ;;
    directories) compopt -o plusdirs ;;
    "command $((${#words[@]} - 2))")
        mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        compopt -o default
        ;;
    command*) compopt -o default ;;
    esac 2>/dev/null
    answer=("${answer[@]:1}")
    COMPREPLY+=("${answer[@]%%$'\t'*}")
}

complete -F _sandboxctl sandboxctl
