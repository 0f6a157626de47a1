#include "common/document/document_file.hpp"

#include "common/document/document.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cerrno>
#include <fcntl.h>
#include <map>
#include <mutex>

namespace sandboxd::document {
namespace {

constexpr std::array<std::string_view, 3> documentExtensions{".yaml", ".yml", ".json"};

/// `open` takes the flags. The type is checked first, since even opening a device can have effects.
std::string readRegular(const HostPath& file, const auto& open) {
    const auto regular = [&](Fd opened) {
        if (!S_ISREG(statOf(opened.get()).st_mode)) {
            throw Error(printable(file.native()) + " is not a regular file", "put the text in one");
        }
        return opened;
    };
    regular(open(O_PATH));
    return readAll(regular(open(O_RDONLY | O_NONBLOCK | O_NOCTTY)).get(), printable(file.native()), maxFileBytes);
}

[[noreturn]] void throwBothExist(const HostPath& one, const HostPath& other) {
    throw Error(printable("both " + one.native() + " and " + other.native() + " exist"), "remove one of them");
}

} // namespace

std::optional<HostPath> findFile(const HostPath& directory, const std::string& stem) {
    std::optional<HostPath> found;
    for (const std::string_view extension : documentExtensions) {
        const std::string file = (directory / stem).native() + std::string(extension);
        struct stat status{};
        if (::lstat(file.c_str(), &status) < 0) {
            // To pass over a folder that cannot be searched could pick a laxer policy of the same name.
            if (errno == EACCES && ::stat(directory.c_str(), &status) == 0) {
                throw SystemError(EACCES, "look into", printable(directory.native()));
            }
            continue;
        }
        if (found) {
            throwBothExist(*found, file);
        }
        found = file;
    }
    return found;
}

bool hasDocumentExtension(const HostPath& file) {
    return std::ranges::find(documentExtensions, file.extension().native()) != documentExtensions.end();
}

std::optional<HostPath> findManifest(const HostPath& directory, const std::string& stem) {
    std::optional<HostPath> found = findFile(directory, stem);
    if (found) {
        return found;
    }
    std::error_code unreadable;
    for (const HostPath& file : std::filesystem::directory_iterator(directory, unreadable)) {
        if (!isManifestName(file, stem)) {
            continue;
        }
        if (found) {
            throwBothExist(*found, file);
        }
        found = file;
    }
    return found;
}

bool isManifestName(const HostPath& file, const std::string& stem) {
    return std::ranges::any_of(documentExtensions, [&](std::string_view extension) {
        return boost::iequals(file.filename().native(), stem + std::string(extension));
    });
}

std::string readTrustedFile(const HostPath& file) {
    return readRegular(file, [&](int flags) { return openFile(file, flags); });
}

Node parseTrustedFile(const HostPath& file) {
    constexpr std::size_t maxRemembered = 32;
    static std::mutex mutex;
    static std::map<std::string, std::pair<std::string, Node>> remembered;

    std::string bytes = readTrustedFile(file);
    const std::lock_guard lock(mutex);
    if (const auto known = remembered.find(file.native()); known != remembered.end() && known->second.first == bytes) {
        return known->second.second;
    }
    Node root = parse(bytes, file.native());
    if (remembered.size() == maxRemembered) {
        remembered.clear();
    }
    remembered[file.native()] = {std::move(bytes), root};
    return root;
}

std::string readUntrustedFile(const HostPath& file) {
    std::error_code failure;
    const HostPath directory = std::filesystem::canonical(file.parent_path(), failure);
    const HostPath target = std::filesystem::canonical(file, failure);
    if (failure || directory.empty() || !isWithin(target.native(), directory.native())) {
        throw Error(printable(file.native()) + " is a link that leads to no file in its directory",
                    "put the file itself there");
    }
    const Fd base = openFile(directory, O_PATH | O_DIRECTORY);
    const HostPath relative = pathBelow(target.native(), directory.native());
    return readRegular(file, [&](int flags) { return openBeneath(base.get(), relative, flags); });
}

} // namespace sandboxd::document
