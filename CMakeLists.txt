cmake_minimum_required(VERSION 3.22)
project(anneal VERSION 0.1.0 LANGUAGES C)

option(ANNEAL_TESTS "Build the tests" OFF)
option(ANNEAL_WERROR "Treat warnings as errors" OFF)
option(ANNEAL_SANITIZE "Build with ASan and UBSan, and build the fuzzers (needs clang)" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE ANNEAL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${ANNEAL_WERROR}>:-Werror>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    add_compile_options(-fsigned-char) # as on x86-64, where the tests run
endif()
add_link_options(LINKER:--as-needed)
if(ANNEAL_SANITIZE)
    add_compile_options(-O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(cmake/Layers.cmake)
find_package(PkgConfig REQUIRED)

add_subdirectory(base)
add_subdirectory(wire)

add_subdirectory(bpf)
add_subdirectory(sampler)

add_subdirectory(symbolizer)

add_subdirectory(pgo)

add_subdirectory(storage)
add_subdirectory(service)
add_subdirectory(api)

add_subdirectory(cli)
add_subdirectory(deploy)

if(ANNEAL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
