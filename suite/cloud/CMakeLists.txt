assay_module(cloud SOURCES http.cpp metadata.cpp session.cpp USES config LINKS PkgConfig::curl)
add_executable(assay-metadata main.cpp)
target_link_libraries(assay-metadata PRIVATE assay_cloud)
assay_program(assay-metadata libexec/assay)

configure_file(node-check ${PROJECT_BINARY_DIR}/share/assay/node-check COPYONLY)
install(PROGRAMS node-check DESTINATION share/assay)
