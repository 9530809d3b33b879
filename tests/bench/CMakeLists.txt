add_executable(fleet-load load.c replay.c)
target_link_libraries(fleet-load PRIVATE anneal_wire)
