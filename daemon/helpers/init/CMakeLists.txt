sandboxd_folder_sources(sources)
sandboxd_helper(sandboxd-init SOURCES main.cpp ${sources})
target_link_libraries(sandboxd-init PRIVATE helper_channel)
