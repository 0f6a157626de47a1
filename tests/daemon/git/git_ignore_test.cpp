#include "daemon/git/git_ignore.hpp"

#include "tests/daemon/git/forked_repository.hpp"

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

/// For each path, what it folds into, or "-".
std::string foldedInto(const HostPath& state, const HostPath& host, const std::vector<std::string>& changed,
                       const std::vector<std::string>& tracked = {}) {
    const auto lengths = files::ignoredByGit(state, host, changed, tracked);
    std::vector<std::string> folded;
    folded.reserve(changed.size());
    for (std::size_t index = 0; index < changed.size(); ++index) {
        folded.push_back(lengths.at(index) == 0 ? "-" : changed[index].substr(0, lengths[index]));
    }
    return fmt::to_string(fmt::join(folded, " "));
}

} // namespace

TEST_CASE_METHOD(ForkedRepository, "a path is ignored where git says so, from its topmost ignored directory") {
    onHost("printf '\\357\\273\\277node_modules/\\r\\n*.log\\nout/*\\n!out/keep\\n' > .gitignore; echo mine > "
           ".git/info/exclude\n"
           "mkdir web; echo dist > web/.gitignore; c tracked.log x; git init -q nested");
    CHECK(foldedInto(state, host,
                     {"a", "node_modules/", "node_modules/x/y.js", "web/node_modules", "web/dist/z", "dist"}) ==
          "- node_modules node_modules - web/dist -");
    CHECK(foldedInto(state, host, {"out/", "out/keep", "out/o", "mine", ":(x.log", "1/2/3/4/5/6/node_modules/m"}) ==
          "- - out/o mine :(x.log 1/2/3/4/5/6/node_modules");
    CHECK(foldedInto(state, host, {"tracked.log", "added.log", "nested/x.log", ".git/x.log"}, {"added.log"}) ==
          "- - - -");
    CHECK(foldedInto(state, host / "web", {"dist/z", "x.log", "y"}) == "dist x.log -");
    CHECK(foldedInto(state, base.path(), {"x.log"}) == "-");
}

TEST_CASE_METHOD(ForkedRepository, "a .gitignore that the run changed hides nothing") {
    onHost("echo '*.log' > .gitignore; mkdir web; printf 'dist\\n!keep.log\\n' > web/.gitignore");
    CHECK(foldedInto(state, host, {"web/dist/z", "web/keep.log", "web/x.log"}) == "web/dist - web/x.log");
    CHECK(foldedInto(state, host, {"web/dist/z", "web/keep.log", "web/x.log", "web/.gitignore"}) == "- - web/x.log -");
}
