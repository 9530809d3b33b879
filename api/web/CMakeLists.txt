# anneal_web_files holds the compiled pages. npm's packages go into node_modules here, for all build directories.
find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle)
add_custom_command(
    OUTPUT ${bundle}/index.html
    COMMAND ./install.sh
    COMMAND ${NODE} node_modules/vite/bin/vite.js build --configLoader native --logLevel warn --emptyOutDir --outDir ${bundle}
    DEPENDS ${sources} index.html package-lock.json tsconfig.json vite.config.js
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling the web pages")

add_library(anneal_web_files STATIC ../web_files.c ${bundle}/index.html)
set_source_files_properties(../web_files.c PROPERTIES OBJECT_DEPENDS ${bundle}/index.html)
target_compile_definitions(anneal_web_files PRIVATE WEB_BUNDLE="${bundle}")
target_include_directories(anneal_web_files PRIVATE ${PROJECT_BINARY_DIR}/include/api)
target_link_libraries(anneal_web_files PRIVATE anneal_base)
# A compiler cache would not see the embedded files change.
set_target_properties(anneal_web_files PROPERTIES C_COMPILER_LAUNCHER "")
