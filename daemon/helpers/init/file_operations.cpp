#include "daemon/helpers/init/file_operations.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/helpers/init/rebuild.hpp"
#include "daemon/helpers/tree_stream.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

Fd openInside(const HostPath& path, int flags, mode_t mode = 0) {
    try {
        return openBeneath(openFile("/", O_PATH).get(), "." / path.relative_path(), flags, mode);
    } catch (const SystemError& error) {
        if (error.code() == ELOOP) {
            throw Error(path.native() + " is a symbolic link in the sandbox, or lies behind one",
                        "name the real path: links are never followed");
        }
        throw SystemError(error.code(), "open", path.native() + " in the sandbox");
    }
}

/// Without O_NONBLOCK, opening a FIFO would wait for ever.
Fd openRegularInside(const HostPath& path, int flags, mode_t mode = 0) {
    Fd file = openInside(path, flags | O_NONBLOCK | O_NOCTTY, mode);
    if (!S_ISREG(statOf(file.get()).st_mode)) {
        throw Error(path.native() + " is no regular file");
    }
    return file;
}

SkipReport complainAbout(const HostPath& top, int& exitCode) {
    return [top, &exitCode](const std::string& path, const std::string& why) {
        writeAll(STDERR_FILENO, (path.empty() ? top : top / path).native() + " was not copied: " + why + '\n',
                 "stderr");
        exitCode = EXIT_FAILURE;
    };
}

int sendPath(const HostPath& path) {
    int exitCode = 0;
    openInside(path, O_PATH);
    sendTree(openInside(path.parent_path(), O_PATH).get(), path.has_filename() ? path.filename() : ".", STDOUT_FILENO,
             complainAbout(path, exitCode));
    return exitCode;
}

int receivePath(HostPath path, const std::string& name) {
    if (std::error_code missing; !name.empty() && std::filesystem::is_directory(path, missing)) {
        path /= name;
    }
    int exitCode = 0;
    receiveTree(STDIN_FILENO, openInside(path.parent_path(), O_PATH | O_DIRECTORY).get(), path.filename(),
                {.skipped = complainAbout(path, exitCode)});
    return exitCode;
}

void writePath(const HostPath& path, int flags, const std::optional<mode_t>& mode) {
    HostPath above = "/";
    for (const HostPath& name : path.parent_path().relative_path()) {
        if (::mkdirat(openInside(above, O_PATH).get(), name.c_str(), 0777) < 0 && errno != EEXIST) {
            throwErrno("create", (above / name).native());
        }
        above /= name;
    }
    const Fd file = openRegularInside(path, O_WRONLY | O_CREAT | flags, 0666);
    passOn(STDIN_FILENO, file.get(), UINT64_MAX);
    if (mode) {
        checked(::fchmod(file.get(), *mode), "set the mode of", path.native());
    }
}

} // namespace

int runFileOperation(const std::vector<std::string>& command) {
    const std::string& operation = command.at(0);
    const HostPath path = command.at(1);
    if (operation == "send") {
        return sendPath(path);
    }
    if (operation == "receive") {
        return receivePath(path, command.at(2));
    }
    if (operation == "list") {
        sendListing(openInside(path, O_PATH | O_DIRECTORY).get(), STDOUT_FILENO);
    } else if (operation == "rebuild") {
        rebuildDirectory(openInside(path.parent_path(), O_PATH).get(), path.filename());
    } else if (operation == "read") {
        const Fd file = openRegularInside(path, O_RDONLY);
        checked(::lseek(file.get(), std::stoll(command.at(2)), SEEK_SET), "seek in", path.native());
        passOn(file.get(), STDOUT_FILENO, std::stoull(command.at(3)));
    } else {
        writePath(path, operation == "append" ? O_APPEND : O_TRUNC,
                  command.size() > 2 ? std::optional(static_cast<mode_t>(std::stoul(command[2], nullptr, 8)))
                                     : std::nullopt);
    }
    return 0;
}

} // namespace sandboxd::jail
