sandboxd_library(client_cli PUBLIC common_text PRIVATE CLI11::CLI11)
