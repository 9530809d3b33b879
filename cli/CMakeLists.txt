anneal_layer(cli
    SOURCES
        binaries.c
        cmd_audit.c
        cmd_backup.c
        cmd_convert.c
        cmd_exclude.c
        cmd_gains.c
        cmd_hosts.c
        cmd_import.c
        cmd_owner.c
        cmd_profile.c
        cmd_pull.c
        cmd_queue.c
        cmd_register.c
        cmd_report.c
        cmd_server.c
        cmd_stacks.c
        cmd_status.c
        cmd_symbolize.c
        cmd_token.c
        cmd_versions.c
        cmd_work.c
        convert_options.c
        gains_report.c
        job_report.c
        lock_file.c
        options.c
        remote.c
        report.c
        server_settings.c
        settings.c
        stacks_output.c
        symbolize_local.c
        symbolize_options.c
        symbolize_stream.c
    USES base wire symbolizer pgo api)

# front.c says why there are two programs.
add_executable(anneal_whole main.c)
target_link_libraries(anneal_whole PRIVATE anneal_cli)
set_target_properties(anneal_whole PROPERTIES
    OUTPUT_NAME anneal RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/anneal)
install(TARGETS anneal_whole DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/anneal COMPONENT anneal)

anneal_program(anneal front.c cli)
add_dependencies(anneal anneal_whole)
file(RELATIVE_PATH installed ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/anneal/anneal)
target_compile_definitions(anneal PRIVATE
    ANNEAL_WHOLE_BUILT="libexec/anneal/anneal" ANNEAL_WHOLE_INSTALLED="${installed}")
