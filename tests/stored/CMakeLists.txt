anneal_test(test_stored.py)
