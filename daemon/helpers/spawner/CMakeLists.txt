sandboxd_folder_sources(sources)
sandboxd_helper(sandboxd-spawner SOURCES main.cpp ${sources})
target_link_libraries(sandboxd-spawner PRIVATE helper_channel)
