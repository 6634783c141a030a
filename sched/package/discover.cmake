# Read by CTest, for specpar_add_suite(... DISCOVER).
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

function(_specpar_add_specs name program executable options SPECPAR_TEST_PROPERTIES)
  execute_process(COMMAND "${program}" ctest ${options} -- "${executable}"
                  RESULT_VARIABLE status OUTPUT_VARIABLE script ERROR_QUIET)
  if(status EQUAL 0)
    cmake_language(EVAL CODE "${script}")
  else()
    # The suite is unbuilt, empty or rejected. It must not vanish: this test fails and says why.
    add_test("${name}" "${program}" ctest ${options} -- "${executable}")
    set_tests_properties("${name}" PROPERTIES FAIL_REGULAR_EXPRESSION "add_test\\("
                                              ${SPECPAR_TEST_PROPERTIES})
  endif()
endfunction()

cmake_policy(POP)
