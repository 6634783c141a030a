if(TARGET notes_service)
  add_executable(bench-services EXCLUDE_FROM_ALL suite.c ../peers/work.c ${specpar_SOURCE_DIR}/docs/examples/service/http.c)
  specpar_own_target(bench-services)
  add_dependencies(bench-services notes_service)
  target_link_libraries(bench-services PRIVATE specpar::postgres)
  target_compile_definitions(bench-services PRIVATE SERVICE="$<TARGET_FILE:notes_service>"
                             MIGRATIONS="${specpar_SOURCE_DIR}/docs/examples/service/migrations")
endif()
