#compdef sandboxctl
# zsh completion for sandboxctl, which works out the candidates itself.

local -a answer candidates
answer=("${(@f)$(${~words[1]} __complete -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
candidates=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")

local -i ret=1
(( $#candidates )) && _describe sandboxctl candidates && ret=0
case $answer[1] in
files) _files && ret=0 ;;
directories) _files -/ && ret=0 ;;
command*)
    local -i ours=$(( ${answer[1]#command } + 1 ))
    shift $ours words
    (( CURRENT -= ours ))
    _normal && ret=0
    ;;
esac
return ret
