cmake_minimum_required(VERSION 3.22)
project(notes C)

find_package(specpar 0.1 REQUIRED COMPONENTS sqlite)

enable_testing()
specpar_add_suite(notes ../notes_spec.c LIBRARIES specpar::sqlite)
