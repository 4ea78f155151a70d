cli_sources = files('main.cc')
cli_libraries = []
