# shop_specs(PATH DATABASE SPECS...): one executable of the shop's specs, on sqlite or postgres.
function(shop_specs path database)
  string(REPLACE / - target shop-${path})
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  add_executable(${target} shop.c db_${database}.c specs/on_${database}.c specs/support.c ${ARGN})
  specpar_own_target(${target})
  target_link_libraries(${target} PRIVATE specpar::${database})
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${specpar_SOURCE_DIR}/=)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
endfunction()

if(TARGET specpar::sqlite)
  shop_specs(sqlite/specs sqlite specs/catalogue.c specs/orders.c specs/accounts.c)
  shop_specs(unsafe/specs sqlite specs/catalogue.c specs/orders.c specs/accounts.c)
  target_compile_definitions(shop-unsafe-specs PRIVATE SHOP_UNSAFE)
  add_custom_target(demo)
  add_dependencies(demo spec-par shop-sqlite-specs shop-unsafe-specs)
endif()

# The two executables name one resource, so a run of both starts one server.
if(TARGET specpar::postgres)
  shop_specs(postgres/catalogue postgres specs/catalogue.c)
  shop_specs(postgres/orders postgres specs/orders.c specs/accounts.c)
endif()
