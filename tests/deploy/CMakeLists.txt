anneal_test(test_install.py)
anneal_test(test_manual.py)
