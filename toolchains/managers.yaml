# What the programs of each manager need. docs/toolchains.md describes the keys.
managers:
  - name: nvm
    path: "*/versions/node/*/bin"
    root: [..]
    mounts: [bin, include, lib, share]
    hide: [lib/node_modules/npm/npmrc, lib/node_modules/npm/.npmrc]
  - name: node
    markers: [../lib/node_modules/npm]
    root: [..]
    mounts: [include/node, lib/node_modules]
    hide: [lib/node_modules/npm/npmrc, lib/node_modules/npm/.npmrc]
  - name: pnpm
    path: "*/pnpm"
    mounts: [global, .tools]
  - name: bun
    markers: [bun, ../install/global]
    mounts: [../install/global/node_modules]

  # A project's virtualenv cannot choose what is mounted, so the interpreters that it may be based on always come in.
  - name: pyenv
    root: [$PYENV_ROOT, ~/.pyenv]
    mounts: [versions]
    hide: [versions/*/pip.conf, versions/*/.condarc, versions/*/conda-meta, versions/*/pkgs, versions/*/envs/*/pip.conf]
  - name: uv
    root: [$UV_PYTHON_INSTALL_DIR, $XDG_DATA_HOME/uv/python, ~/.local/share/uv/python]
    rootVariable: UV_PYTHON_INSTALL_DIR
    mounts: ["*"]
  - name: pyenv
    markers: [../libexec/pyenv]
    root: [..]
    rootVariable: PYENV_ROOT
    mounts: [bin, completions, libexec, plugins, pyenv.d, shims, version, versions]
    hide: [versions/*/pip.conf, versions/*/.condarc, versions/*/conda-meta, versions/*/pkgs, plugins/*/.git]
  - name: pyenv
    path: "*pyenv/shims"
    root: [..]
    rootVariable: PYENV_ROOT
    mounts: [shims, version, versions]
    hide: [versions/*/pip.conf, versions/*/.condarc, versions/*/conda-meta, versions/*/pkgs]
  - name: virtualenv
    markers: [../pyvenv.cfg]
    root: [..]
    mounts: [bin, include, lib, lib64, pyvenv.cfg, share]
    # People export their keys in these.
    hide: [bin/activate, bin/activate.*, bin/preactivate, bin/postactivate]
    base: {file: pyvenv.cfg, key: home}
  - name: python
    path: "*/.local/bin"
    root: [..]
    rootVariable: PYTHONUSERBASE
    mounts: [lib/python3*]
  - name: conda
    markers: [../conda-meta]
    root: [..]
    mounts: ["*"]
    hide: [conda-bld, conda-meta, condarc, condarc.d, envs, etc/conda, etc/jupyter, etc/npmrc, maven/conf/settings.xml,
           opt/maven/conf/settings.xml, pkgs, var]

  - name: rustup
    markers: [rustup]
    root: [$RUSTUP_HOME, ~/.rustup]
    rootVariable: RUSTUP_HOME
    mounts: [settings.toml, toolchains]
  - name: cargo
    markers: [cargo]
    root: [$CARGO_HOME, ~/.cargo]
    caches: {.cargo/registry: registry}

  - name: go
    markers: [../pkg/tool, ../src/runtime]
    root: [..]
    mounts: [VERSION, api, bin, go.env, lib, misc, pkg, src]
  - name: go
    markers: [go]
    root: [$GOMODCACHE, $GOPATH/pkg/mod, ~/go/pkg/mod]
    caches: {go/pkg/mod: .}
    hide: [cache/vcs]

  - name: java
    programs: [$JAVA_HOME/bin]
  - name: java
    markers: [java, ../release]
    root: [..]
    mounts: [bin, conf, include, jmods, jre, lib, release]
    hide: [conf/management/jmxremote.password]
  - name: maven
    markers: [m2.conf, ../boot]
    root: [..]
    mounts: [bin, boot, conf/logging, lib]
  - name: maven
    markers: [mvn]
    root: [~/.m2]
    caches: {.m2/repository: repository}

  - name: rbenv
    markers: [../libexec/rbenv]
    root: [..]
    rootVariable: RBENV_ROOT
    mounts: [bin, libexec, rbenv.d, shims, version, versions]

  - name: mise
    markers: [mise]
    root: [$MISE_DATA_DIR, $XDG_DATA_HOME/mise, ~/.local/share/mise]
    rootVariable: MISE_DATA_DIR
    mounts: [installs, plugins, shims]
    hide: [installs/*/*/etc/npmrc, installs/*/*/pip.conf, installs/*/*/lib/node_modules/npm/npmrc, plugins/*/.git]
    # Its [env] is where people keep keys.
    excerpt: {file: ~/.config/mise/config.toml, section: tools, inHome: .config/mise/config.toml}
    set: {MISE_TRUSTED_CONFIG_PATHS: /}
  - name: mise
    path: "*/mise/installs/*"
    root: [$MISE_DATA_DIR, $XDG_DATA_HOME/mise, ~/.local/share/mise]
    mounts: [installs]
    hide: [installs/*/*/etc/npmrc, installs/*/*/pip.conf, installs/*/*/lib/node_modules/npm/npmrc]
  - name: asdf
    path: "*asdf/shims"
    root: [..]
    rootVariable: ASDF_DATA_DIR
    mounts: [bin, installs, lib, plugins, shims, version.txt]
    hide: [installs/*/*/etc/npmrc, installs/*/*/pip.conf, installs/*/*/lib/node_modules/npm/npmrc, plugins/*/.git]
    excerpt: {file: ~/.tool-versions, inHome: .tool-versions}

  - name: homebrew
    markers: [../Cellar]
    root: [..]
    mounts: [Cellar, bin, include, lib, opt, sbin, share]
