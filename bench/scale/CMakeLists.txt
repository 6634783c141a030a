add_executable(bench-scale EXCLUDE_FROM_ALL suite.c)
specpar_own_target(bench-scale)
target_link_libraries(bench-scale PRIVATE specpar::specpar)
