anneal_layer(cli
    SOURCES
        options.c
    USES base wire)
anneal_program(anneal main.c cli)
