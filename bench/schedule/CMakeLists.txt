add_executable(bench-schedule sleepers.c)
specpar_own_target(bench-schedule)
target_link_libraries(bench-schedule PRIVATE specpar::specpar)
