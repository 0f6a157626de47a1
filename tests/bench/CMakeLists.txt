# Only that it still runs. Its figures are for people to read.
sandboxd_add_test(bench_runs LABEL e2e
                  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bench.py ${PROJECT_BINARY_DIR} start batch scale patch python
                          --scale 0.01)
