# The kernel's emulator, compiled for the host.
add_library(anneal_emulator STATIC ${ANNEAL_EMULATOR_SOURCES} host.c)
target_include_directories(anneal_emulator PUBLIC ${PROJECT_SOURCE_DIR}/bpf)
target_compile_options(anneal_emulator PUBLIC -fno-strict-aliasing)
target_link_libraries(anneal_emulator PUBLIC anneal_base)

anneal_test(test_instructions.c SOURCES real_cpu.c random_instruction.c USES emulator LIBRARIES Zydis)
anneal_test(test_memory.c USES emulator)

add_executable(check-traces check_traces.c)
target_link_libraries(check-traces PRIVATE anneal_emulator)
anneal_test(test_traces.py)
anneal_test(test_traces_matrix.py FULL)
