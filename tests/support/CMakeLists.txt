anneal_layer(support SOURCES check.c USES base PACKAGES cmocka)
