add_executable(print_neutral print_neutral.c)
target_link_libraries(print_neutral PRIVATE anneal_pgo)

anneal_test(test_llvm.py)
anneal_test(test_llvm_14.py FULL)
anneal_test(test_recordings.py)
