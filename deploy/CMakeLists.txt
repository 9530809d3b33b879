# The components anneal and anneal-sampler are the two Debian packages, which place the units by themselves.
install(DIRECTORY cmake/ DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/Anneal COMPONENT anneal)
install(DIRECTORY ../docs/ TYPE DOC COMPONENT anneal)

install(FILES systemd/anneal-server.service systemd/anneal-sampler.service
    DESTINATION lib/systemd/system COMPONENT systemd)
install(FILES systemd/anneal.sysusers RENAME anneal.conf DESTINATION lib/sysusers.d COMPONENT systemd)
install(DIRECTORY etc DESTINATION ${CMAKE_INSTALL_DATADIR}/anneal USE_SOURCE_PERMISSIONS COMPONENT systemd)

foreach(program anneal anneal-sampler)
    install(FILES help/completion.sh RENAME ${program}
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT ${program})
    # The man pages come from running the program.
    if(CMAKE_CROSSCOMPILING OR ANNEAL_SANITIZE)
        continue()
    endif()
    set(pages ${CMAKE_CURRENT_BINARY_DIR}/man/${program})
    add_custom_command(
        OUTPUT ${pages}/${program}.1
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/help/man_pages.sh $<TARGET_FILE:${program}> ${pages}
        DEPENDS ${program} anneal_whole help/man_pages.sh help/man_page.awk help/completion.sh
        COMMENT "Writing the man pages of ${program}")
    add_custom_target(${program}-man ALL DEPENDS ${pages}/${program}.1)
    install(DIRECTORY ${pages}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${program})
endforeach()
