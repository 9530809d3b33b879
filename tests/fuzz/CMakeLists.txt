anneal_fuzzer(fuzz_batch.c USES wire)
