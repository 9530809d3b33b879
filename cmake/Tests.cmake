# Every test sees ANNEAL_BUILD (where the programs are) and ANNEAL_SOURCE. Exit status 77 means skipped.
# FULL leaves a test to `./dev test --full`; WAITS marks one that mostly sleeps: it takes one of
# ctest's slots where others take three, and `./dev test` has three for each core and two to spare.
function(_anneal_add_test name full waits)
    add_test(NAME ${name} COMMAND ${ARGN})
    set(environment
        ANNEAL_BUILD=${PROJECT_BINARY_DIR} ANNEAL_SOURCE=${PROJECT_SOURCE_DIR}
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support PYTHONDONTWRITEBYTECODE=1 G_SLICE=always-malloc)
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 900 PROCESSORS 3)
    if(waits)
        set_tests_properties(${name} PROPERTIES PROCESSORS 1)
    endif()
    if(full)
        set_tests_properties(${name} PROPERTIES LABELS full)
    endif()
endfunction()

function(_anneal_test_name file out)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    cmake_path(GET file STEM stem)
    set(${out} ${folder}.${stem} PARENT_SCOPE)
endfunction()

# anneal_test(FILE [SOURCES ...] [USES layer...] [LIBRARIES ...] [FULL] [WAITS]): a cmocka program or a Python script.
function(anneal_test file)
    cmake_parse_arguments(PARSE_ARGV 1 arg "FULL;WAITS" "" "SOURCES;USES;LIBRARIES")
    _anneal_test_name(${file} name)
    if(file MATCHES "\\.py$")
        _anneal_add_test(${name} ${arg_FULL} ${arg_WAITS} /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/${file} -v)
        return()
    endif()
    add_executable(${name} ${file} ${arg_SOURCES})
    list(TRANSFORM arg_USES PREPEND anneal_)
    target_link_libraries(${name} PRIVATE anneal_support ${arg_USES} ${arg_LIBRARIES})
    _anneal_add_test(${name} ${arg_FULL} ${arg_WAITS} ${name})
endfunction()

# anneal_fuzzer(FILE [SOURCES ...] [USES layer...] [OPTIONS ...]): a libFuzzer target, which the tests run briefly
# on the same inputs every time: they do not follow traced comparisons, which hold randomized addresses. Run it by
# hand to search further. A slow one needs -len_control=0 to get past inputs of a few bytes in that time.
function(anneal_fuzzer file)
    if(NOT ANNEAL_SANITIZE)
        return()
    endif()
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;OPTIONS")
    _anneal_test_name(${file} name)
    add_executable(${name} ${file} ${arg_SOURCES})
    list(TRANSFORM arg_USES PREPEND anneal_)
    target_link_libraries(${name} PRIVATE ${arg_USES})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    _anneal_add_test(${name} FALSE FALSE ${name}
        -seed=1 -use_cmp=0 -use_memmem=0 -runs=200000 -max_total_time=3 ${arg_OPTIONS})
endfunction()
