install(FILES cmake/AnnealConfig.cmake DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/Anneal)
