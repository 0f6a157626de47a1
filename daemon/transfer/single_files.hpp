#pragma once

#include "daemon/transfer/file_command.hpp"

// One file or one directory of a sandbox, for a program that has no descriptors to stream through.
namespace sandboxd {

inline constexpr std::uint64_t maxReadBytes = 4 << 20;

struct FileData {
    std::string runId;
    std::string data;
    /// There is more after `data`.
    bool more = false;
};
BOOST_DESCRIBE_STRUCT(FileData, (), (runId, data, more))

BOOST_DEFINE_ENUM_CLASS(ListedKind, File, Directory, Link, Other)

struct ListedFile {
    std::string name;
    ListedKind kind = ListedKind::File;
    std::uint64_t bytes = 0;
    std::uint32_t mode = 0;
    std::optional<std::string> target;
};
BOOST_DESCRIBE_STRUCT(ListedFile, (), (name, kind, bytes, mode, target))

struct FileList {
    std::string runId;
    std::vector<ListedFile> entries;
    /// How many entries past the limit were left out.
    std::uint64_t omitted = 0;
};
BOOST_DESCRIBE_STRUCT(FileList, (), (runId, entries, omitted))

Task<FileData> readInside(const FileAccess& access, std::string path, std::uint64_t offset, std::uint64_t length);
/// Returns the id of its record.
Task<std::string> writeInside(const FileAccess& access, std::string path, std::string data, bool append,
                              std::optional<std::uint32_t> mode);
Task<FileList> listInside(const FileAccess& access, std::string path);

} // namespace sandboxd
