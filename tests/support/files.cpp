#include "tests/support/files.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"

#include <cstdlib>
#include <fcntl.h>

namespace sandboxd::test {

HostPath sourceRoot() {
    return SANDBOXD_SOURCE;
}

TempDir::TempDir() {
    std::string name = std::filesystem::canonical(std::filesystem::temp_directory_path()) / "sandboxd-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
        throwErrno("create", name);
    }
    path_ = name;
}

TempDir::~TempDir() {
    std::error_code failure;
    if (std::filesystem::remove_all(path_, failure); failure) { // mode 000, or deeper than PATH_MAX
        Process({.command = {"sh", "-c", R"(chmod -R u+rwX "$0"; rm -rf "$0")", path_}}).wait();
    }
}

HostPath TempDir::write(const HostPath& relative, std::string_view content) const {
    HostPath file = path_ / relative;
    std::filesystem::create_directories(file.parent_path());
    writeAll(openFile(file, O_WRONLY | O_CREAT | O_TRUNC, 0644).get(), content, file.native());
    return file;
}

} // namespace sandboxd::test
