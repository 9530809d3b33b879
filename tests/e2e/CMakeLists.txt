anneal_test(test_loop.py)
anneal_test(test_fleet.py)
anneal_test(test_stability.py FULL)
