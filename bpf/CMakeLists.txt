find_program(BPF_CLANG NAMES clang-19 clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# The tests also compile these for the host.
set(emulator
    space.c
    lookahead/arithmetic.c
    lookahead/bit_ops.c
    lookahead/decode.c
    lookahead/encoding.c
    lookahead/memory.c
    lookahead/run.c
    lookahead/soft_float.c
    lookahead/special.c
    lookahead/strings.c
    lookahead/vector.c
    lookahead/vector_floats.c
    lookahead/vector_shuffles.c
    lookahead/vector_strings.c
    lookahead/vector_words.c)
list(TRANSFORM emulator PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(ANNEAL_EMULATOR_SOURCES ${emulator} PARENT_SCOPE)

set(flags --target=bpf -mcpu=v3 -O2 -g -fno-strict-aliasing -Wall -Wextra -D__${CMAKE_SYSTEM_PROCESSOR}__
    -isystem /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(ANNEAL_WERROR)
    list(APPEND flags -Werror)
endif()

set(runtimes
    runtimes/go.c
    runtimes/hotspot.c
    runtimes/hotspot_compiled.c
    runtimes/hotspot_interpreted.c
    runtimes/hotspot_stubs.c
    runtimes/jit.c
    runtimes/python.c
    runtimes/runtime.c
    runtimes/v8.c
)

foreach(source ${emulator} ${runtimes} calls.c files.c groups.c mappings.c programs.c stacks.c unwind.c waits.c)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${stem}.bpf.o)
    set(lint)
    if(CMAKE_C_CLANG_TIDY)
        set(lint COMMAND ${CMAKE_C_CLANG_TIDY} ${source} -- ${flags})
    endif()
    add_custom_command(
        OUTPUT ${object} ${lint}
        COMMAND ${BPF_CLANG} ${flags} -MD -MF ${object}.d -c ${source} -o ${object}
        DEPENDS ${source} DEPFILE ${object}.d)
    list(APPEND objects ${object})
endforeach()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
# calls.c is loaded by itself.
list(REMOVE_ITEM objects ${CMAKE_CURRENT_BINARY_DIR}/calls.bpf.o)
add_custom_command(
    OUTPUT ${generated}/calls.skel.h
    COMMAND ${BPFTOOL} gen object calls.o calls.bpf.o
    COMMAND ${BPFTOOL} gen skeleton calls.o name calls > ${generated}/calls.skel.h
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/calls.bpf.o)
add_custom_command(
    OUTPUT ${generated}/programs.skel.h
    COMMAND ${BPFTOOL} gen object programs.o ${objects}
    COMMAND ${BPFTOOL} gen skeleton programs.o name programs > ${generated}/programs.skel.h
    DEPENDS ${objects})

# The sampler sees the skeleton and the shared headers, and nothing else from here.
add_library(anneal_bpf INTERFACE ${generated}/programs.skel.h ${generated}/calls.skel.h)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shared.h ${generated}/bpf_shared.h SYMBOLIC)
file(GLOB runtime_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/runtimes runtimes/*shared.h)
file(MAKE_DIRECTORY ${generated}/bpf_runtimes)
foreach(header ${runtime_headers})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/runtimes/${header} ${generated}/bpf_runtimes/${header} SYMBOLIC)
endforeach()
target_include_directories(anneal_bpf SYSTEM INTERFACE ${generated})
