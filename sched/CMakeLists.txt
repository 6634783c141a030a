file(GLOB library_sources CONFIGURE_DEPENDS
     ../contracts/*.c base/*.c model/*.c plan/*.c worker/*.c runner/*.c report/*.c cli/*.c)
add_library(specpar STATIC ${library_sources})
add_library(specpar::specpar ALIAS specpar)
specpar_own_target(specpar)
target_include_directories(specpar INTERFACE $<BUILD_INTERFACE:${specpar_SOURCE_DIR}/include>)
target_link_libraries(specpar PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
