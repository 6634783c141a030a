# What `cmake --install` and CPack deliver. Every installed file finds the others by a relative path.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/specpar)
set(pc_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_lib ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# Installs a library with its CMake target and its pkg-config module.
function(specpar_install_library name description requires libs)
  install(TARGETS ${name} EXPORT ${name} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name} NAMESPACE specpar:: FILE ${name}-targets.cmake DESTINATION ${cmake_dir})
  configure_file(module.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${pc_dir})
endfunction()

install(TARGETS spec-par EXPORT specpar)
install(TARGETS spec-par-programs)
specpar_install_library(specpar "${specpar_DESCRIPTION}" "" "${jemalloc_flag} -pthread -ldl -lm")
set(absent_headers)
foreach(provider client IN ZIP_LISTS specpar_providers specpar_clients)
  if(TARGET specpar-${provider})
    specpar_install_library(specpar-${provider} "The ${provider} provider of spec-par"
                            "specpar = ${specpar_VERSION}, ${client}" "")
  else()
    list(APPEND absent_headers PATTERN ${provider}.h EXCLUDE)
  endif()
  if(TARGET spec-par-reap-${provider})
    install(TARGETS spec-par-reap-${provider})
  endif()
endforeach()
install(DIRECTORY ${specpar_SOURCE_DIR}/include/specpar TYPE INCLUDE ${absent_headers})

configure_file(specpar-config.cmake.in specpar-config.cmake @ONLY)
write_basic_package_version_file(specpar-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/specpar-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/specpar-config-version.cmake
              suite.cmake discover.cmake DESTINATION ${cmake_dir})

install(PROGRAMS bazel.sh TYPE BIN RENAME spec-par-bazel)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME spec-par)
install(FILES ${specpar_SOURCE_DIR}/README.md TYPE DOC OPTIONAL)
install(DIRECTORY ${specpar_SOURCE_DIR}/docs TYPE DOC PATTERN .spec-par EXCLUDE)

# The man page comes from the program's own --help, so it needs a program that can run here.
if(NOT CMAKE_CROSSCOMPILING AND NOT SPECPAR_SANITIZE)
  add_custom_command(OUTPUT spec-par.1 VERBATIM DEPENDS spec-par manual.sh
                     COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/manual.sh $<TARGET_FILE:spec-par> spec-par.1)
  add_custom_target(specpar-manual ALL DEPENDS spec-par.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/spec-par.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME spec-par)
  set(CPACK_PACKAGE_CONTACT "The spec-par project")
  set(CPACK_PACKAGE_DESCRIPTION "Specs declare how they clean up after themselves, and spec-par runs together\nthose that can safely overlap.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
      GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6-dev, pkg-config")
  if(SPECPAR_JEMALLOC)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libjemalloc-dev")
  endif()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, libsqlite3-dev, libpq-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "postgresql, cmake")
  include(CPack)
endif()
