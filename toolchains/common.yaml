# What holds for every toolchain. docs/toolchains.md describes the keys.

# Neither these nor a directory above them is ever mounted as part of a toolchain.
shared: [~/.cache, ~/.cargo, ~/.config, ~/.gradle, ~/.local/share, ~/.local/state, ~/.m2, $XDG_CACHE_HOME,
         $XDG_CONFIG_HOME, $XDG_DATA_HOME, /etc, /opt, /var]
# Nor is anything within these.
private: [~/.aws, ~/.azure, ~/.gnupg, ~/.kube, ~/.password-store, ~/.ssh]
# Left out of each directory that is mounted.
hide: [.env, .env.*, .git, .git-credentials, .netrc, .npmrc, .pypirc, .yarnrc*, auth.json, credentials,
       credentials.json, credentials.toml, pip.conf]

# Of a directory that no manager claims, only the programs come in, and these.
besidePrograms: ["*.dll", "*.jar", "*.pak", "*.so", "*.so.*", lib, lib64, libexec, node_modules]
# And these, if its name is bin.
besideBin: [include, lib, lib64, libexec, share]

# They choose a toolchain, and hold no secret.
variables: [AR, CC, CMAKE_PREFIX_PATH, CONDA_DEFAULT_ENV, CONDA_PREFIX, CXX, FC, GOROOT, GOTOOLCHAIN, JAVA_HOME,
            PKG_CONFIG_PATH, PYENV_VERSION, RBENV_VERSION, RUSTUP_TOOLCHAIN, VIRTUAL_ENV]

# The home is another mount than the project. pnpm would put its store into the project for that, and uv would warn.
set:
  pnpm_config_store_dir: ~/.local/share/pnpm/store
  UV_LINK_MODE: copy
homeFiles:
  .config/pnpm/rc: "store-dir=~/.local/share/pnpm/store\n"
