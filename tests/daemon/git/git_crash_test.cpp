#include "common/sys/error.hpp"
#include "tests/daemon/git/forked_repository.hpp"

#include <csignal>
#include <set>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

bool changesNames(std::uint64_t call) {
#ifdef SYS_renameat
    if (call == SYS_renameat) {
        return true;
    }
#endif
    return call == SYS_renameat2 || call == SYS_linkat || call == SYS_unlinkat || call == SYS_mkdirat;
}

/// Does `work` in a child, and kills that just before it changes a name for the `nth` time after its first sync.
/// False if it ended before.
bool killedAt(int nth, const std::function<void()>& work) {
    const pid_t child = checked(::fork(), "fork");
    if (child == 0) {
        try {
            checked(::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr), "be traced");
            std::raise(SIGSTOP);
            work();
            ::_exit(0);
        } catch (...) {
            ::_exit(1);
        }
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    REQUIRE(WIFSTOPPED(status));
    ::ptrace(PTRACE_SETOPTIONS, child, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
    for (bool synced = false; nth > 0;) {
        ::ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
        ::waitpid(child, &status, 0);
        if (!WIFSTOPPED(status)) {
            REQUIRE(status == 0);
            return false;
        }
        __ptrace_syscall_info info{};
        ::ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof info, &info);
        if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
            synced = synced || info.entry.nr == SYS_fsync;
            nth -= synced && changesNames(info.entry.nr) ? 1 : 0;
        }
    }
    ::kill(child, SIGKILL);
    ::waitpid(child, &status, 0);
    return true;
}

} // namespace

TEST_CASE_METHOD(ForkedRepository, "an apply or an undo that is killed at any step ends as all or nothing") {
    onHost("git branch old; git pack-refs --all");
    const auto before = meaning(host);
    run("c a two; git branch -D old; echo s > b; git stash -q");
    const auto after = meaning(copy);
    const bool undoing = GENERATE(false, true);
    if (undoing) {
        apply();
    }
    shell(base.path(), "cp -a host saved");
    std::set<std::string> endings;
    for (int step = 1;; ++step) {
        CAPTURE(undoing, step);
        shell(base.path(), "rm -rf host; cp -a saved host");
        const auto work = [&] {
            undoing ? files::undoGit(state, undoFile) : void(files::applyGit(state, unit, false, undoFile));
        };
        if (!killedAt(step, work)) {
            break;
        }
        const auto interrupted = meaning(host);
        if (interrupted != before && interrupted != after) {
            CHECK_FALSE(succeeds(host, "git commit -q --allow-empty -m 'on half of it'"));
        }
        files::recoverGitDirectories(state);
        onHost("git fsck --no-dangling; test -z \"$(find .git ../state -name '*.lock' -o -name 'tmp_*' -o -path "
               "'*/journal/*')\"");
        endings.insert(meaning(host));
    }
    CHECK(endings == std::set{before, after});
}
