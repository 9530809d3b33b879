anneal_test(test_install.py)
