sandboxd_data(schemas schemas *.json)
