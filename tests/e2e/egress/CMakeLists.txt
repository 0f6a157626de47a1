foreach(area IN ITEMS guides install tools credentials ports company_proxy questions saved_hosts question_terminal
                      rules read_tls transparent)
    sandboxd_add_test(egress_${area}_test LABEL e2e
                      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/isolated.py ${PROJECT_BINARY_DIR} test_${area})
endforeach()
