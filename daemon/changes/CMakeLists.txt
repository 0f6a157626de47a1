find_package(ZLIB REQUIRED)
sandboxd_library(daemon_changes PUBLIC daemon_workspace daemon_git PRIVATE OpenSSL::Crypto ZLIB::ZLIB)

# dtl 1.20 has a setter that is marked const, which Clang 19 rejects even unused. A copy of its headers lacks that word.
find_path(DTL_HEADERS dtl.hpp PATH_SUFFIXES dtl REQUIRED)
file(COPY ${DTL_HEADERS}/ DESTINATION include/dtl PATTERN Diff.hpp EXCLUDE)
file(READ ${DTL_HEADERS}/Diff.hpp header)
string(REPLACE "enableTrivial () const" "enableTrivial ()" header "${header}")
file(CONFIGURE OUTPUT include/dtl/Diff.hpp CONTENT "@header@" @ONLY)
target_include_directories(daemon_changes SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
