anneal_test(test_build_id.c)
anneal_test(test_cursor.c)
anneal_test(test_spelling.c)
anneal_test(test_terms.c)
