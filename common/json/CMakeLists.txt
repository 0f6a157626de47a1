sandboxd_library(common_json PUBLIC common_text nlohmann_json::nlohmann_json)
