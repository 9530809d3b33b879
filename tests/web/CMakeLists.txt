anneal_test(test_pages.py)
anneal_test(test_data.py)
