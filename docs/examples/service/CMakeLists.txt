find_package(PkgConfig REQUIRED)
pkg_check_modules(SPECPAR_hiredis IMPORTED_TARGET hiredis)
if(TARGET specpar::postgres AND TARGET PkgConfig::SPECPAR_hiredis)
  add_executable(notes_service notes_service.c)
  specpar_own_target(notes_service)
  target_link_libraries(notes_service PRIVATE PkgConfig::SPECPAR_LIBPQ PkgConfig::SPECPAR_hiredis)

  add_executable(service_specs service_specs.c http.c)
  specpar_own_target(service_specs)
  add_dependencies(service_specs notes_service)
  target_link_libraries(service_specs PRIVATE specpar::postgres)
  target_compile_definitions(service_specs PRIVATE SERVICE="$<TARGET_FILE:notes_service>"
                             MIGRATIONS="${CMAKE_CURRENT_SOURCE_DIR}/migrations")
endif()
