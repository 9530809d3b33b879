anneal_test(test_java.py)
anneal_test(test_java_versions.py FULL)
