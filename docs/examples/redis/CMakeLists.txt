add_executable(redis_specs redis_specs.c redis_provider.c redis_client.c)
specpar_own_target(redis_specs)
target_link_libraries(redis_specs PRIVATE specpar::specpar)
