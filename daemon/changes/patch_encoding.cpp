#include "daemon/changes/patch_encoding.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>
#include <span>
#include <vector>
#include <zlib.h>

namespace sandboxd::files {
namespace {

/// An added or deleted file needs no comparison, and so no process.
std::string wholeFileHunk(std::string_view text, char sign) {
    const bool ended = text.ends_with('\n');
    const auto lines = std::ranges::count(text, '\n') + (ended ? 0 : 1);
    std::string hunk =
        sign == '+' ? fmt::format("@@ -0,0 +1,{} @@\n", lines) : fmt::format("@@ -1,{} +0,0 @@\n", lines);
    for (const char letter : text) {
        if (hunk.back() == '\n') {
            hunk += sign;
        }
        hunk += letter;
    }
    return ended ? hunk : hunk + "\n\\ No newline at end of file\n";
}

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

std::string gitBlobId(std::string_view contents) {
    const std::string object = fmt::format("blob {}{}{}", contents.size(), '\0', contents);
    std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
    ::SHA1(reinterpret_cast<const unsigned char*>(object.data()), object.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string textHunks(std::string_view from, std::string_view to) {
    if (from.empty() || to.empty()) {
        return from.empty() ? wholeFileHunk(to, '+') : wholeFileHunk(from, '-');
    }
    const Fd old = memoryFile(from);
    const Fd next = memoryFile(to);
    Pipe output = makePipe();
    Process diff({.command = {"diff", "-a", "-u", "/proc/self/fd/3", "/proc/self/fd/4"},
                  .environment = std::vector<std::string>{"LC_ALL=C"},
                  .descriptors = {-1, output.write.get(), -1, old.get(), next.get()}});
    output.write.reset();
    const std::string text = readAll(output.read.get(), "the output of diff", SIZE_MAX);
    const auto start = text.find("\n@@ ");
    if (diff.wait() != 1 || start == std::string::npos) {
        throw Error("the diff program failed", "check that diffutils is installed");
    }
    return text.substr(start + 1);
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
