add_library(clock_skew MODULE clock_skew.c)
# It is loaded into PostgreSQL too, which has no sanitizer's runtime.
target_compile_options(clock_skew PRIVATE -fno-sanitize=all)
target_link_options(clock_skew PRIVATE -fno-sanitize=all)

anneal_test(test_blobs.c USES storage)
anneal_test(test_replicas.py WAITS)
anneal_test(test_keeping.py WAITS)
anneal_test(test_faults.py)
anneal_test(test_sabotage.py FULL)
anneal_test(test_handover.py FULL WAITS)
