sandboxd_subfolders()
