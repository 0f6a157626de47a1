install(FILES sandboxctl.bash DESTINATION share/bash-completion/completions RENAME sandboxctl)
install(FILES sandboxctl.zsh DESTINATION share/zsh/site-functions RENAME _sandboxctl)
install(FILES sandboxctl.fish DESTINATION share/fish/vendor_completions.d)
