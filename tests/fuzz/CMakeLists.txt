# The targets always compile. With Clang and SANDBOXD_SANITIZE they are linked to libFuzzer, and each has a short
# seeded pass. For a long one: SANDBOXD_FUZZ=NAME build-sanitize/tests/fuzz NEW_CORPUS tests/fuzz/seeds/NAME
sandboxd_library(fuzz_targets PRIVATE daemon_egress daemon_git common_policy common_rpc)
if(NOT SANDBOXD_FUZZ)
    return()
endif()

set_target_properties(fuzz_targets common_evidence common_json common_policy common_rpc common_text common_document
                      daemon_git daemon_http daemon_egress
                      PROPERTIES SANDBOXD_FUZZED ON)
add_executable(fuzz main.cpp)
target_link_libraries(fuzz PRIVATE fuzz_targets common_sys -fsanitize=fuzzer)
set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(name policy manifest request export http hello target git text rules dns)
    set(seeds ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
    if(name STREQUAL "policy")
        set(seeds ${PROJECT_SOURCE_DIR}/policies)
    elseif(name STREQUAL "export")
        set(seeds ${PROJECT_SOURCE_DIR}/tests/fixtures/ledger-1)
    endif()
    file(GLOB inputs ${seeds}/*)
    list(JOIN inputs "," inputs)
    sandboxd_add_test(fuzz_${name} COMMAND env SANDBOXD_FUZZ=${name} $<TARGET_FILE:fuzz> -seed=1 -runs=20000
                      -max_total_time=10 -max_len=4096 -timeout=30 -artifact_prefix=/tmp/ -seed_inputs=${inputs})
endforeach()
