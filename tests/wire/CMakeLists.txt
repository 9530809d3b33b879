anneal_test(test_batch.c USES wire)
anneal_test(test_branch_stack.c USES wire)
anneal_test(test_counts.c USES wire)
anneal_test(test_stacks.c USES wire)
