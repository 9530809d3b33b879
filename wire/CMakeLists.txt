anneal_layer(wire SOURCES counts.c USES base)
