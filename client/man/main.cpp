#include "client/cli/manual.hpp"
#include "client/commands/command_table.hpp"
#include "client/output/console.hpp"
#include "common/sys/file.hpp"

#include <boost/algorithm/string/replace.hpp>

// sandboxctl_manual TEMPLATE PAGE: fills the command table into the man page, at build time.
int main(int argc, char** argv) try {
    using namespace sandboxd;
    if (argc != 3) {
        throw Error("usage: sandboxctl_manual TEMPLATE PAGE");
    }
    const std::string sections = client::manualSections(client::commandTable());
    replaceFile(argv[2], boost::replace_first_copy(readFile(argv[1]), "@COMMANDS@\n", sections), 0644);
    return 0;
} catch (const std::exception& failure) {
    sandboxd::client::sayError(failure.what());
    return 1;
}
