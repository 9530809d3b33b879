anneal_fuzzer(fuzz_batch.c USES wire)
anneal_fuzzer(fuzz_unwind.c USES sampler)
anneal_fuzzer(fuzz_hotspot.c USES sampler)
anneal_fuzzer(fuzz_python.c USES sampler)
anneal_fuzzer(fuzz_v8.c USES sampler OPTIONS -len_control=0 -max_len=600 -use_value_profile=1)
anneal_fuzzer(fuzz_jit_log.c USES sampler OPTIONS -len_control=0 -max_len=400)

if(ANNEAL_SANITIZE)
    set(programs ${PROJECT_SOURCE_DIR}/tests/symbolizer/programs)
    set(compile ${CMAKE_C_COMPILER} -O2 -g -ffunction-sections)
    set(link -fuse-ld=lld -shared -fPIC -nostdlib)
    add_custom_command(
        OUTPUT shapes dwarf4.o compressed.o split split.dwp
        COMMAND ${compile} ${link} ${programs}/shapes.cc -o shapes
        COMMAND ${compile} -gdwarf-4 -c ${programs}/main.c -o dwarf4.o
        COMMAND ${compile} -gz=zstd -c ${programs}/main.c -o compressed.o
        COMMAND ${compile} ${link} -gsplit-dwarf ${programs}/main.c ${programs}/other.c -o split
        COMMAND llvm-dwp-19 -e split -o split.dwp
        DEPENDS ${programs}/shapes.cc ${programs}/main.c ${programs}/other.c)
    add_library(anneal_sym_fuzz STATIC sym_fuzz.c split.dwp)
    target_link_libraries(anneal_sym_fuzz PUBLIC anneal_symbolizer)
    target_compile_definitions(anneal_sym_fuzz PRIVATE SEED_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
endif()
anneal_fuzzer(fuzz_sym_elf.c USES sym_fuzz OPTIONS -len_control=0)
anneal_fuzzer(fuzz_sym_go.c USES sym_fuzz)
anneal_fuzzer(fuzz_sym_index.c USES sym_fuzz OPTIONS -len_control=0)
anneal_fuzzer(fuzz_sym_text.c USES symbolizer)
anneal_fuzzer(fuzz_server_text.c USES cli)
anneal_fuzzer(fuzz_settings.c USES cli)
anneal_fuzzer(fuzz_profile.c USES pgo)
anneal_fuzzer(fuzz_recording.c USES pgo OPTIONS -len_control=0)
anneal_fuzzer(fuzz_stack_requests.c USES service)
anneal_fuzzer(fuzz_gains.c USES pgo)
anneal_fuzzer(fuzz_s3.c USES storage)
