# anneal_layer(NAME SOURCES ... [USES layer...] [PACKAGES pkg-config-name...] [LIBRARIES ...])
#
# Makes the library anneal_NAME from the current folder. Its headers are included as "NAME/file.h" through
# a directory that holds only a link to this folder, so a layer cannot include one it does not list in USES.
function(anneal_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PACKAGES;LIBRARIES")
    set(headers ${PROJECT_BINARY_DIR}/include/${name})
    file(MAKE_DIRECTORY ${headers})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${name} SYMBOLIC)

    add_library(anneal_${name} STATIC ${arg_SOURCES})
    target_include_directories(anneal_${name} PUBLIC ${headers})
    list(TRANSFORM arg_USES PREPEND anneal_)
    target_link_libraries(anneal_${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
    if(arg_PACKAGES)
        pkg_check_modules(${name}_packages REQUIRED QUIET IMPORTED_TARGET GLOBAL ${arg_PACKAGES})
        target_link_libraries(anneal_${name} PUBLIC PkgConfig::${name}_packages)
    endif()
endfunction()

# anneal_program(NAME SOURCE LAYER): an installed program, built at the top of the build directory.
function(anneal_program name source layer)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE anneal_${layer})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    install(TARGETS ${name} COMPONENT ${name})
endfunction()

# anneal_protobuf(TARGET FILE.proto): a library of the generated codec, whose header is <FILE.pb-c.h>.
function(anneal_protobuf target proto)
    find_program(PROTOC_C protoc-c REQUIRED)
    cmake_path(GET proto STEM stem)
    set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
    file(MAKE_DIRECTORY ${out})
    add_custom_command(
        OUTPUT ${out}/${stem}.pb-c.c ${out}/${stem}.pb-c.h
        COMMAND ${PROTOC_C} --c_out=${out} -I${CMAKE_CURRENT_SOURCE_DIR} ${proto}
        DEPENDS ${proto})
    add_library(${target} STATIC ${out}/${stem}.pb-c.c)
    set_target_properties(${target} PROPERTIES C_CLANG_TIDY "")
    target_include_directories(${target} SYSTEM PUBLIC ${out})
    target_link_libraries(${target} PUBLIC protobuf-c)
endfunction()

# anneal_embed(NAME FILE...): generated/NAME holds each file as a C string, followed by a comma.
function(anneal_embed name)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
    set(strings "")
    foreach(path ${ARGN})
        file(READ ${path} hex HEX)
        string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
        string(APPEND strings "\"${escaped}\",\n")
    endforeach()
    file(CONFIGURE OUTPUT generated/${name} CONTENT "${strings}" @ONLY)
endfunction()
