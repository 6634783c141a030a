cmake_minimum_required(VERSION 3.22)
project(notes C)

include(FetchContent)
FetchContent_Declare(specpar GIT_REPOSITORY "${SPECPAR_URL}" GIT_TAG "${SPECPAR_COMMIT}")
FetchContent_MakeAvailable(specpar)

enable_testing()
specpar_add_suite(notes ../notes_spec.c LIBRARIES specpar::sqlite DISCOVER)
