# A project that knows nothing of spec-par, and is built by itself.
cmake_minimum_required(VERSION 3.22)
project(legacy C CXX)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
enable_testing()
find_package(PkgConfig REQUIRED)

function(add_program name source framework)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${framework} libpq)
  add_executable(${name} ${source} mailbox.c)
  target_link_libraries(${name} PRIVATE PkgConfig::${name})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_program(deliver_test deliver_test.c check)
add_program(expunge_test expunge_test.c cmocka)
add_program(quota_test quota_test.cpp gtest_main)
