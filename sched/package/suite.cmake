# specpar_add_suite(NAME SOURCE... [LIBRARIES LIBRARY...] [ARGS OPTION...]
#                   [PROPERTIES KEY VALUE...] [DISCOVER] [JOIN SUITE])
#
# Makes the spec executable NAME, and registers it with CTest: as one test that runs spec-par; with
# DISCOVER, as a test for each spec; with JOIN, as a part of an earlier suite's one test.
function(specpar_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite DISCOVER JOIN "LIBRARIES;ARGS;PROPERTIES")
  list(LENGTH suite_PROPERTIES count)
  if(NOT suite_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "specpar_add_suite(${name}): name the source files after the suite's name")
  elseif(suite_KEYWORDS_MISSING_VALUES MATCHES JOIN)
    message(FATAL_ERROR "specpar_add_suite(${name}): JOIN needs the name of a suite")
  elseif(count MATCHES "[13579]$")
    message(FATAL_ERROR "specpar_add_suite(${name}): PROPERTIES takes pairs of a key and a value")
  endif()

  add_executable(${name} ${suite_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${suite_LIBRARIES} specpar::specpar)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${name} PRIVATE cxx_std_17)
  endif()
  get_target_property(imported specpar::spec-par IMPORTED)
  if(NOT imported)
    add_dependencies(${name} specpar::spec-par)
  endif()

  if(DEFINED suite_JOIN)
    _specpar_join()
  elseif(suite_DISCOVER)
    _specpar_discover()
  else()
    set_property(TARGET ${name} PROPERTY SPECPAR_EXECUTABLES $<TARGET_FILE:${name}>)
    add_test(NAME ${name} COMMAND_EXPAND_LISTS
             COMMAND specpar::spec-par run --exit-skipped ${suite_ARGS}
                     $<GENEX_EVAL:$<TARGET_PROPERTY:${name},SPECPAR_EXECUTABLES>>)
    # A run uses every CPU itself, and its leases bind no other run.
    set_tests_properties(${name} PROPERTIES RUN_SERIAL TRUE SKIP_RETURN_CODE 77 ${suite_PROPERTIES})
  endif()
endfunction()

# The functions below read the variables of specpar_add_suite.

function(_specpar_join)
  set(executables "")
  if(TARGET ${suite_JOIN})
    get_target_property(executables ${suite_JOIN} SPECPAR_EXECUTABLES)
  endif()
  if(NOT executables)
    message(FATAL_ERROR "specpar_add_suite(${name}): JOIN needs an earlier suite that has neither "
                        "JOIN nor DISCOVER, and ${suite_JOIN} is not one")
  elseif(suite_DISCOVER OR DEFINED suite_ARGS OR DEFINED suite_PROPERTIES)
    message(FATAL_ERROR "specpar_add_suite(${name}): JOIN makes no test of its own, so it takes no "
                        "DISCOVER, ARGS or PROPERTIES; give them to ${suite_JOIN}")
  endif()
  set_property(TARGET ${suite_JOIN} APPEND PROPERTY SPECPAR_EXECUTABLES $<TARGET_FILE:${name}>)
endfunction()

# Writes a script that CTest reads at each start, so the list of specs is never stale.
function(_specpar_discover)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}.specpar")
  file(GENERATE OUTPUT "${script}-$<CONFIG>.cmake" CONTENT
"include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/discover.cmake]==])
_specpar_add_specs([==[${name}]==] [==[$<TARGET_FILE:specpar::spec-par>]==]
  [==[$<TARGET_FILE:${name}>]==]
  [==[${suite_ARGS}]==] [==[${suite_PROPERTIES}]==])
")
  get_property(many_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(many_configurations)
    set(configuration "\${CTEST_CONFIGURATION_TYPE}")
  else()
    set(configuration ${CMAKE_BUILD_TYPE})
  endif()
  file(WRITE "${script}.cmake" "include(\"${script}-${configuration}.cmake\")\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}.cmake")
endfunction()
