#include "daemon/changes/patch_encoding.hpp"

#include "common/sys/error.hpp"

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cstdint>
#include <fmt/format.h>
#include <openssl/sha.h>
#include <span>
#include <vector>
#include <zlib.h>

namespace sandboxd::files {
namespace {

/// A letter for the length, then five digits for each four bytes.
std::string base85Line(std::span<const Bytef> bytes) {
    constexpr std::string_view digits =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    std::string line(1, digits[9 + bytes.size()]);
    for (std::size_t start = 0; start < bytes.size(); start += 4) {
        std::uint32_t group = 0;
        for (std::size_t index = start; index < start + 4; ++index) {
            group = group << 8 | (index < bytes.size() ? bytes[index] : 0U);
        }
        for (std::uint32_t weight = 85 * 85 * 85 * 85; weight > 0; weight /= 85) {
            line += digits[group / weight % 85];
        }
    }
    return line + "\n";
}

} // namespace

std::string quotedForGit(std::string_view name) {
    std::string text;
    for (const char letter : name) {
        const auto byte = static_cast<unsigned char>(letter);
        if (byte < ' ' || byte > '~' || letter == '"' || letter == '\\') {
            text += fmt::format("\\{:03o}", byte);
        } else {
            text += letter;
        }
    }
    return text.find_first_of("\\ ") == std::string::npos ? text : '"' + text + '"';
}

std::string gitBlobId(std::string_view contents, bool sha256) {
    const std::string object = fmt::format("blob {}{}{}", contents.size(), '\0', contents);
    std::vector<unsigned char> digest(sha256 ? SHA256_DIGEST_LENGTH : SHA_DIGEST_LENGTH);
    (sha256 ? ::SHA256 : ::SHA1)(reinterpret_cast<const unsigned char*>(object.data()), object.size(), digest.data());
    std::string id;
    boost::algorithm::hex_lower(digest, std::back_inserter(id));
    return id;
}

std::string binaryHunk(std::string_view contents) {
    uLongf size = ::compressBound(contents.size());
    std::vector<Bytef> deflated(size);
    if (::compress(deflated.data(), &size, reinterpret_cast<const Bytef*>(contents.data()), contents.size()) != Z_OK) {
        throw Error("cannot compress a file for the patch");
    }
    constexpr std::size_t bytesPerLine = 52;
    std::string hunk = fmt::format("GIT binary patch\nliteral {}\n", contents.size());
    for (std::size_t start = 0; start < size; start += bytesPerLine) {
        hunk += base85Line(std::span(deflated).subspan(start, std::min<std::size_t>(bytesPerLine, size - start)));
    }
    return hunk + "\n";
}

} // namespace sandboxd::files
