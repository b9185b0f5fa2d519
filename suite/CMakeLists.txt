# What more than one program uses.
assay_module(protocol DIRECTORY worker/protocol USES record)
assay_module(plan DIRECTORY plan USES catalog host protocol sign)
assay_module(config DIRECTORY config USES cost node_verdict plan profiles)
install(DIRECTORY config/orders/ DESTINATION share/assay/orders)
assay_module(inventory DIRECTORY inventory USES host protocol sign LINKS PkgConfig::hwloc)
assay_module(health DIRECTORY health USES host node_verdict LINKS Threads::Threads)
assay_module(supervisor DIRECTORY run/supervisor USES health journal protocol sign)
assay_module(version SOURCES version.cpp)
target_compile_definitions(assay_version PRIVATE ASSAY_VERSION="${PROJECT_VERSION}+${ASSAY_COMMIT}")
assay_module(run DIRECTORY run USES config inventory render supervisor version)
assay_module(bmc_protocol DIRECTORY bmc/protocol USES input)
assay_module(serve_protocol DIRECTORY serve/protocol USES trust)

# assay
assay_module(campaign DIRECTORY cluster/campaign USES fabric_verdict)
assay_module(cluster DIRECTORY cluster USES campaign run)
assay_module(serve DIRECTORY serve USES bmc_protocol config fleet_verdict render serve_protocol LINKS PkgConfig::httplib)
file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(assay ${commands})
target_link_libraries(assay PRIVATE assay_cluster assay_console assay_decision_render assay_export assay_import assay_serve CLI11::CLI11)
assay_program(assay bin)
add_custom_command(OUTPUT assay.1 COMMAND assay manual >assay.1 DEPENDS assay)
add_custom_target(manual ALL DEPENDS assay.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/assay.1 DESTINATION share/man/man1)
install(FILES cli/completion.bash DESTINATION share/bash-completion/completions RENAME assay)

# The workers
assay_module(harness DIRECTORY worker/harness USES catalog host protocol stats
  LINKS benchmark::benchmark PkgConfig::numa Threads::Threads)
add_subdirectory(worker/probes)

# assay-tpm, assay-bmc, assay-metadata and assay-boot
add_subdirectory(tpm)
if(curl_FOUND)
  add_subdirectory(bmc)
  add_subdirectory(cloud)
  file(GLOB boot_sources CONFIGURE_DEPENDS boot/*.cpp)
  list(FILTER boot_sources EXCLUDE REGEX "/main.cpp$")
  assay_module(boot SOURCES ${boot_sources} USES cloud console run serve_protocol LINKS PkgConfig::curl PkgConfig::httplib)
  add_executable(assay-boot boot/main.cpp)
  target_link_libraries(assay-boot PRIVATE assay_boot)
  assay_program(assay-boot libexec/assay COMPONENT image)
endif()
