# specpar_shield_imports(TARGET [LIBRARY-FILE...]) keeps the user's mocks from a static library's
# calls to libc and to those other libraries. imports.sh says how.
function(specpar_shield_imports target)
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    message(STATUS "spec-par: on this processor, the user's mocks reach the calls of ${target}")
    return()
  endif()
  foreach(name libc.so.6 libm.so.6 libc_nonshared.a)
    find_file(SPECPAR_${name} ${name} PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} REQUIRED
              NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
    mark_as_advanced(SPECPAR_${name})
  endforeach()
  separate_arguments(assemble UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1}")
  list(PREPEND assemble ${CMAKE_C_COMPILER})
  if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILE_OPTIONS_TARGET)
    list(APPEND assemble ${CMAKE_C_COMPILE_OPTIONS_TARGET}${CMAKE_C_COMPILER_TARGET})
  endif()
  set(libc ${SPECPAR_libc.so.6} ${SPECPAR_libm.so.6})
  set(others ${SPECPAR_libc_nonshared.a} ${ARGN})
  foreach(list assemble libc others)
    list(JOIN ${list} : ${list})
  endforeach()

  # objcopy cannot rename what is in an object for link-time optimisation.
  target_compile_options(${target} PRIVATE -fno-lto)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/imports.sh)
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND_EXPAND_LISTS
                     COMMAND env ARCH=${CMAKE_SYSTEM_PROCESSOR} NM=${CMAKE_NM} AR=${CMAKE_AR}
                             OBJCOPY=${CMAKE_OBJCOPY} ASSEMBLE=${assemble} LIBC=${libc}
                             OTHERS=${others} bash ${script} $<TARGET_FILE:${target}>
                             $<TARGET_OBJECTS:${target}>)
  # CMake ignores LINK_DEPENDS on a static library.
  get_target_property(sources ${target} SOURCES)
  list(GET sources 0 source)
  set_property(SOURCE ${source} APPEND PROPERTY OBJECT_DEPENDS ${script})
endfunction()
