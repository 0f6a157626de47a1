#include "daemon/workspace/json_lines.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/syncer.hpp"

#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::files {

LineWriter::LineWriter(HostPath path)
    : path_(std::move(path)),
      draft_(path_.native() + ".new"),
      file_(openFile(draft_, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600)) {}

LineWriter::~LineWriter() {
    if (file_) {
        ::unlink(draft_.c_str());
    }
}

void LineWriter::add(const Json& line) {
    constexpr std::size_t bufferBytes = 256 << 10;
    buffer_ += dumpJson(line);
    buffer_ += '\n';
    if (buffer_.size() >= bufferBytes) {
        writeAll(file_.get(), buffer_, path_.native());
        buffer_.clear();
    }
}

void LineWriter::commit() {
    writeAll(file_.get(), buffer_, path_.native());
    checked(::fsync(file_.get()), "sync", path_.native());
    checked(::rename(draft_.c_str(), path_.c_str()), "replace", path_.native());
    file_.reset();
    syncDirectory(path_.parent_path());
}

LineReader::LineReader(const HostPath& path) : file_(path) {
    if (!file_) {
        throwErrno("open", path.native());
    }
}

Json LineReader::next() {
    if (!std::getline(file_, line_)) {
        throw Error("the file is cut short");
    }
    Json json = Json::parse(line_, nullptr, false);
    if (json.is_discarded()) {
        throw Error("the file is damaged");
    }
    return json;
}

Json encodeNode(const std::optional<Node>& node) {
    if (!node) {
        return nullptr;
    }
    Json::array_t fields;
    fields.reserve(9);
    fields.emplace_back(static_cast<int>(node->kind));
    for (const std::uint64_t number :
         {std::uint64_t{node->mode}, node->bytes, node->allocatedBytes, node->inode, node->links}) {
        fields.emplace_back(number);
    }
    fields.emplace_back(node->modified);
    fields.emplace_back(node->touched);
    if (node->kind == FileKind::Link) {
        fields.push_back(toJson(node->target));
    }
    return fields;
}

std::optional<Node> decodeNode(const Json& json) {
    if (json.is_null()) {
        return std::nullopt;
    }
    const auto number = [&](std::size_t position) { return fromJson<std::uint64_t>(fieldOf(json, position)); };
    const auto kind = static_cast<FileKind>(std::min<std::uint64_t>(number(0), static_cast<int>(FileKind::Special)));
    return Node{.kind = kind,
                .mode = static_cast<std::uint32_t>(number(1) & ACCESSPERMS),
                .bytes = number(2),
                .allocatedBytes = number(3),
                .inode = number(4),
                .links = number(5),
                .modified = fromJson<std::int64_t>(fieldOf(json, 6)),
                .touched = fromJson<std::int64_t>(fieldOf(json, 7)),
                .target = kind == FileKind::Link ? fromJson<std::string>(fieldOf(json, 8)) : std::string()};
}

const Json& fieldOf(const Json& list, std::size_t position) {
    if (!list.is_array() || position >= list.size()) {
        throw Error("the file is damaged");
    }
    return list[position];
}

} // namespace sandboxd::files
