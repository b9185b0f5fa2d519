file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(assay-bmc ${sources})
target_link_libraries(assay-bmc PRIVATE assay_bmc_protocol assay_sign PkgConfig::curl)
assay_program(assay-bmc libexec/assay)
