sandboxd_folder_sources(sources)
sandboxd_helper(sandboxd-probe SOURCES main.cpp ${sources})
