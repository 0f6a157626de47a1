install(SCRIPT InstallUnits.cmake)
