sandboxd_library(common_text PUBLIC common_sys)
