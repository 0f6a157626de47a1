sandboxd_data(toolchain_catalog toolchains *.yaml)
