#include "client/output/remedies.hpp"

#include "client/output/console.hpp"
#include "common/text/text.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client {

void Remedies::add(const std::string& subject, const std::optional<std::string>& remedy) {
    if (!remedy) {
        return;
    }
    for (auto& [known, subjects] : subjectsByRemedy_) {
        if (known == *remedy) {
            subjects.push_back(subject);
            return;
        }
    }
    subjectsByRemedy_.emplace_back(*remedy, std::vector{subject});
}

std::string Remedies::text() const {
    std::string lines;
    for (const auto& [remedy, subjects] : subjectsByRemedy_) {
        lines += fmt::format("\n{}\n  {}\n", paint(fmt::format("To fix {}:", fmt::join(subjects, ", ")), Tone::Strong),
                             boost::replace_all_copy(printableLines(remedy), "\n", "\n  "));
    }
    return lines;
}

} // namespace sandboxd::client
