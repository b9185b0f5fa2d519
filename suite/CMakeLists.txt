assay_module(inventory DIRECTORY inventory USES host sign LINKS PkgConfig::hwloc)
assay_module(catalog DIRECTORY catalog USES host)
assay_module(settings DIRECTORY settings USES catalog cost profiles)
assay_module(supervisor DIRECTORY supervisor USES host sign stats)
assay_module(version SOURCES version.cpp)
target_compile_definitions(assay_version PRIVATE ASSAY_VERSION="${PROJECT_VERSION}+${ASSAY_COMMIT}")
assay_module(run DIRECTORY run USES inventory render settings supervisor verdict version)
assay_module(group DIRECTORY group USES run)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(assay ${commands})
target_link_libraries(assay PRIVATE assay_group CLI11::CLI11)
target_compile_options(assay PRIVATE -O1)  # It only parses flags, and CLI11 is slow to optimise.
assay_program(assay bin)

assay_module(harness DIRECTORY harness USES host stats LINKS benchmark::benchmark PkgConfig::numa Threads::Threads)
add_subdirectory(probes)

if(curl_FOUND)
  assay_module(boot SOURCES boot/console.cpp boot/parameters.cpp boot/results.cpp boot/upload.cpp
    USES run LINKS PkgConfig::curl)
  add_executable(assay-boot boot/main.cpp)
  target_link_libraries(assay-boot PRIVATE assay_boot)
  assay_program(assay-boot libexec/assay)
endif()
