#include "client/output/json_with_files.hpp"

#include "client/output/console.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/text/prefix.hpp"
#include "common/text/text.hpp"

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>
#include <functional>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// No block ends within a character of UTF-8.
void forEachBlock(int file, const std::function<void(const std::string&)>& visit) {
    constexpr std::size_t blockBytes = 64 << 10;
    std::string block;
    for (off_t offset = 0;; offset += static_cast<off_t>(block.size())) {
        block.resize(blockBytes + 1);
        block.resize(checked(::pread(file, block.data(), block.size(), offset), "read the captured output"));
        if (block.empty()) {
            return;
        }
        if (const std::size_t whole = prefixOf(block, blockBytes).size(); whole > 0) {
            block.resize(whole);
        }
        visit(block);
    }
}

/// In the form of `codec::encodeBytes`.
void printFileAsJson(int file) {
    bool isText = true;
    forEachBlock(file, [&](const std::string& block) { isText = isText && toUtf8(block) == block; });
    print(isText ? "\"" : "{\n    \"hex\": \"");
    forEachBlock(file, [&](const std::string& block) {
        const std::string quoted = Json(isText ? block : boost::algorithm::hex_lower(block)).dump(-1, ' ', true);
        print(std::string_view(quoted).substr(1, quoted.size() - 2));
    });
    print(isText ? "\"" : "\"\n  }");
}

} // namespace

void printJsonWithFiles(Json object, const std::map<std::string, int>& files) {
    for (const auto& [key, file] : files) {
        object.erase(key);
    }
    const std::string text = object.dump(2, ' ', true, Json::error_handler_t::replace);
    print(std::string_view(text).substr(0, text.rfind('\n')));
    for (const auto& [key, file] : files) {
        print(fmt::format(",\n  {}: ", dumpJson(key)));
        printFileAsJson(file);
    }
    print("\n}\n");
}

} // namespace sandboxd::client
