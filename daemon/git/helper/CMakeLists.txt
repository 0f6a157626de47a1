sandboxd_folder_sources(sources)
sandboxd_helper(sandboxd-git SOURCES main.cpp ${sources} ../git_kinds.cpp ../git_snapshot.cpp)
target_link_libraries(sandboxd-git PRIVATE helper_channel)
