// sandboxd-git JOB GIT: the one program that parses what a workload wrote to a repository. It shuts itself in
// first, and git_messages.hpp says what passes between them.
#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/helper/confinement.hpp"
#include "daemon/git/helper/ignore.hpp"
#include "daemon/git/helper/merge.hpp"
#include "daemon/git/helper/tracked.hpp"

#include <cstdio>
#include <sys/resource.h>
#include <tuple>
#include <unistd.h>

using namespace sandboxd;

namespace {

const HostPath workFolder = files::gitWorkFolder;

template <typename Request>
Request readRequest() {
    return fromJson<Request>(parseJson(readFile(workFolder / "request", files::maxGitSnapshotBytes)));
}

std::vector<files::GitSnapshot> readSides(std::size_t count) {
    return files::decodeSnapshots(readFile(workFolder / "sides", count * files::maxGitSnapshotBytes), count);
}

/// A small object can unpack to any size.
void limitResources() {
    constexpr rlim_t gibibyte = rlim_t{1} << 30;
    rlim_t written = gibibyte;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(files::gitRunObjects)) {
        written += entry.is_regular_file() ? 4 * entry.file_size() : 0;
    }
    for (const auto& [resource, most] :
         {std::pair(RLIMIT_DATA, 4 * gibibyte), std::pair(RLIMIT_FSIZE, written), std::pair(RLIMIT_CORE, rlim_t{0})}) {
        rlimit limit{};
        checked(::getrlimit(resource, &limit), "read a limit");
        limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
        checked(::setrlimit(resource, &limit), "set a limit");
    }
}

void answerMerge(const char* program) {
    const auto request = readRequest<files::GitMergeRequest>();
    auto read = readSides(4);
    const git::Sides<files::GitSnapshot> sides{std::move(read[0]), std::move(read[1]), std::move(read[2])};
    git::MergeResult result;
    try {
        mergeDirectory(git::Git(program, request.sha256), sides, read[3], request, result);
    } catch (const Error& error) {
        result.reply.summary.conflict = error.what();
    }
    git::putFile(workFolder / "writes", files::encodeSnapshots({&result.writes}));
    git::putFile(workFolder / "reply", dumpJson(toJson(result.reply)));
}

void answerIgnore(const char* program) {
    const auto request = readRequest<files::GitIgnoreRequest>();
    const auto sides = readSides(2);
    git::putFile(workFolder / "reply",
                 dumpJson(toJson(findIgnored(git::Git(program, request.sha256), request, sides[0], sides[1]))));
}

void answerTracked(const char* program) {
    const auto request = readRequest<files::GitTrackedRequest>();
    git::putFile(workFolder / "reply",
                 dumpJson(toJson(findTracked(git::Git(program, request.sha256), request, readSides(1)[0]))));
}

} // namespace

int main(int count, char** arguments) {
    try {
        if (count != 3) {
            throw Error("only sandboxd runs this program");
        }
        git::confine(fromJson<std::vector<files::GitMount>>(parseJson(readAll(STDIN_FILENO, "the list of mounts"))));
        limitResources();
        const std::string_view job = arguments[1];
        (job == "merge" ? answerMerge : job == "tracked" ? answerTracked : answerIgnore)(arguments[2]);
    } catch (const std::exception& error) {
        std::ignore = std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    return 0;
}
