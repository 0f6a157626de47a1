# fish completion for sandboxctl, which works out the candidates itself.

function __sandboxctl_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program $words[1]
    set -e words[1]
    set -l answer ($program __complete -- $words "$typed" 2>/dev/null)

    switch "$answer[1]"
        case files
            __fish_complete_path "$typed"
        case directories
            __fish_complete_directories "$typed"
        case 'command *'
            for ours in (seq (string split ' ' $answer[1])[2])
                set -e words[1]
            end
            complete -C (string join ' ' -- (string escape -- $words) "$typed" | string collect --allow-empty)
    end
    set -e answer[1]
    string join \n -- $answer
end

complete -c sandboxctl -f -a '(__sandboxctl_complete)'
