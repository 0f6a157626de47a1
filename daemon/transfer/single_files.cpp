#include "daemon/transfer/single_files.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/helpers/tree_stream.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxListedFiles = 10'000;

ListedFile listedFile(jail::TreeEntry entry) {
    constexpr std::array kinds{ListedKind::File, ListedKind::Directory, ListedKind::Link, ListedKind::Other};
    ListedFile file{std::move(entry.path), kinds.at(static_cast<std::size_t>(entry.type)), entry.bytes, entry.mode};
    if (file.kind == ListedKind::Link) {
        file.target = std::move(entry.linkTarget);
    }
    return file;
}

Task<std::string> runWhole(const FileAccess& access, std::vector<std::string> operation, FileCarrier carry) {
    std::vector<std::string> title{"files." + operation.at(0), operation.at(1)};
    const FileOutcome outcome =
        co_await runFileCommand(access, std::move(title), std::move(operation), std::move(carry));
    requireWhole(outcome);
    co_return outcome.runId;
}

} // namespace

Task<FileData> readInside(const FileAccess& access, std::string path, std::uint64_t offset, std::uint64_t length) {
    if (length > maxReadBytes || offset > INT64_MAX) {
        throw Error(fmt::format("one call reads at most {} bytes, at an offset below 2^63", maxReadBytes),
                    "read the rest with \"offset\"");
    }
    FileData file;
    FileCarrier carry = [&](Fd, Fd output, const PlannedJob&) { file.data = readAll(output.get(), path, length + 1); };
    std::vector<std::string> operation{"read", path, std::to_string(offset), std::to_string(length + 1)};
    file.runId = co_await runWhole(access, std::move(operation), std::move(carry));
    file.more = file.data.size() > length;
    file.data.resize(std::min(file.data.size(), length));
    co_return file;
}

Task<std::string> writeInside(const FileAccess& access, std::string path, std::string data, bool append,
                              std::optional<std::uint32_t> mode) {
    if (mode > ACCESSPERMS) {
        throw Error(fmt::format("the mode {} is more than octal 777", *mode),
                    "give it as a decimal number: 493 is 755");
    }
    FileCarrier carry = [&](Fd input, Fd, const PlannedJob&) { jail::sendBytes(input.get(), data); };
    std::vector<std::string> operation{append ? "append" : "write", path};
    if (mode) {
        operation.push_back(fmt::format("{:o}", *mode));
    }
    co_return co_await runWhole(access, std::move(operation), std::move(carry));
}

Task<FileList> listInside(const FileAccess& access, std::string path) {
    FileList list;
    FileCarrier carry = [&](Fd, Fd output, const PlannedJob&) {
        while (auto entry = jail::readEntry(output.get())) {
            if (list.entries.size() < maxListedFiles) {
                list.entries.push_back(listedFile(std::move(*entry)));
            } else {
                ++list.omitted;
            }
        }
    };
    std::vector<std::string> operation{"list", path};
    list.runId = co_await runWhole(access, std::move(operation), std::move(carry));
    co_return list;
}

} // namespace sandboxd
