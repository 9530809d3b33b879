anneal_test(test_loop.py)
