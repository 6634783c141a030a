# Compiles each style sheet and script of this folder into the program: run.js becomes sp_run_js.
file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.css
     ${CMAKE_CURRENT_LIST_DIR}/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(page_arrays "#include \"sched/report/page.h\"\n")
foreach(page_file IN LISTS page_files)
  cmake_path(GET page_file FILENAME page_name)
  string(MAKE_C_IDENTIFIER sp_${page_name} page_symbol)
  file(READ ${page_file} page_bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," page_bytes "${page_bytes}")
  string(APPEND page_arrays "const unsigned char ${page_symbol}[] = {${page_bytes}0};\n")
endforeach()
file(CONFIGURE OUTPUT pages.c CONTENT "${page_arrays}" @ONLY)
list(APPEND program_sources ${CMAKE_CURRENT_BINARY_DIR}/pages.c)
