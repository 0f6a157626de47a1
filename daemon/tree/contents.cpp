#include "daemon/tree/contents.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/endian/buffers.hpp>
#include <cerrno>
#include <linux/fs.h>
#include <sodium/crypto_generichash.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

constexpr std::uint64_t blockBytes = 128 << 10;

/// The start of the next data or hole, or `end`.
std::uint64_t seekWithin(int file, std::uint64_t offset, int whence, std::uint64_t end) {
    const off_t found = ::lseek(file, static_cast<off_t>(offset), whence);
    if (found == -1 && errno != ENXIO) {
        throwErrno("seek in a file");
    }
    return std::min(static_cast<std::uint64_t>(found), end);
}

std::string blockAt(int file, std::uint64_t offset, std::uint64_t end) {
    std::string block(std::min(blockBytes, end - offset), '\0');
    const auto count = TEMP_FAILURE_RETRY(::pread(file, block.data(), block.size(), static_cast<off_t>(offset)));
    block.resize(static_cast<std::size_t>(checked(count, "read a file")));
    return block;
}

} // namespace

void copyContents(int from, int to, std::uint64_t bytes, std::string_view name) {
    const bool cloned = ::ioctl(to, FICLONE, from) == 0;
    checked(::ftruncate(to, static_cast<off_t>(bytes)), "write", name);
    for (std::uint64_t start = 0; !cloned && (start = seekWithin(from, start, SEEK_DATA, bytes)) < bytes;) {
        const std::uint64_t end = seekWithin(from, start, SEEK_HOLE, bytes);
        auto offset = checked(::lseek(to, static_cast<off_t>(start), SEEK_SET), "write", name);
        for (; start < end; start = static_cast<std::uint64_t>(offset)) {
            if (checked(TEMP_FAILURE_RETRY(::sendfile(to, from, &offset, end - start)), "write", name) == 0) {
                return; // it has shrunk
            }
        }
    }
}

bool sameContents(int one, int other, std::uint64_t bytes) {
    for (std::uint64_t offset = 0; offset < bytes;) {
        offset = std::min(seekWithin(one, offset, SEEK_DATA, bytes), seekWithin(other, offset, SEEK_DATA, bytes));
        if (blockAt(one, offset, bytes) != blockAt(other, offset, bytes)) {
            return false;
        }
        offset += blockBytes;
    }
    return true;
}

std::string hashContents(int file, std::uint64_t bytes) {
    Sha256 hash;
    for (std::uint64_t offset = 0; offset < bytes; offset += blockBytes) {
        hash.add(blockAt(file, offset, bytes));
    }
    return hash.hex();
}

std::string fingerprintContents(int file, std::uint64_t bytes, const Progress& progress, int copy) {
    std::array<unsigned char, crypto_generichash_BYTES> digest{};
    crypto_generichash_state state;
    crypto_generichash_init(&state, nullptr, 0, digest.size());
    const auto addNumber = [&](std::uint64_t number) {
        const boost::endian::little_uint64_buf_t encoded(number);
        crypto_generichash_update(&state, encoded.data(), sizeof encoded);
    };
    addNumber(bytes);
    std::uint64_t copied = 0;
    for (std::uint64_t offset = 0; offset < bytes; offset += blockBytes) {
        progress.check();
        if (bytes > blockBytes) {
            offset = seekWithin(file, offset, SEEK_DATA, bytes) / blockBytes * blockBytes;
        }
        const std::string block = blockAt(file, offset, bytes);
        if (block.find_first_not_of('\0') == std::string::npos) {
            continue;
        }
        addNumber(offset);
        crypto_generichash_update(&state, reinterpret_cast<const unsigned char*>(block.data()), block.size());
        if (copy >= 0) {
            if (copied != offset) {
                checked(::lseek(copy, static_cast<off_t>(offset), SEEK_SET), "write it");
            }
            writeAll(copy, block, "it");
            copied = offset + block.size();
        }
    }
    if (copy >= 0 && copied != bytes) {
        checked(::ftruncate(copy, static_cast<off_t>(bytes)), "write it");
    }
    crypto_generichash_final(&state, digest.data(), digest.size());
    std::string text(2 * digest.size(), '0');
    boost::algorithm::hex_lower(digest, text.begin());
    return text;
}

} // namespace sandboxd::files
