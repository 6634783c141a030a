if(TARGET specpar::postgres AND TARGET specpar::sqlite)
  set(shop ${specpar_SOURCE_DIR}/docs/examples/shop)
  foreach(database sqlite postgres)
    add_executable(bench-audit-${database} suite.c ${shop}/shop.c ${shop}/db_${database}.c
                   ${shop}/specs/on_${database}.c ${shop}/specs/support.c)
    specpar_own_target(bench-audit-${database})
    target_link_libraries(bench-audit-${database} PRIVATE specpar::${database})
  endforeach()
endif()
