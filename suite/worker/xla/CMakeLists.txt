# The worker for the xla probes is Python, so it is only copied.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} assay_xla/*.py)
foreach(file assay-worker-xla ${modules})
  configure_file(${file} ${PROJECT_BINARY_DIR}/libexec/assay/${file} COPYONLY)
endforeach()
install(PROGRAMS assay-worker-xla DESTINATION libexec/assay)
install(FILES ${modules} DESTINATION libexec/assay/assay_xla)
