cmake_minimum_required(VERSION 3.22)
project(specpar VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A test framework and parallel runner for C suites that share infrastructure")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
option(SPECPAR_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(SPECPAR_JEMALLOC "Link spec executables with jemalloc" ON)
option(SPECPAR_WERROR "Treat warnings as errors" OFF)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Gives one of our own targets the project's flags, which no user of it inherits.
function(specpar_own_target target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF
                                             POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${specpar_SOURCE_DIR} ${specpar_SOURCE_DIR}/include)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE SPECPAR_VERSION="${specpar_VERSION}")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                                           $<$<BOOL:${SPECPAR_WERROR}>:-Werror>)
endfunction()

add_subdirectory(sched)
