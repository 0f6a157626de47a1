#include "client/output/table.hpp"

#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

/// fmt knows how wide characters are, and tells only by how much it pads.
std::size_t displayWidth(std::string_view raw) {
    const std::string text = printable(raw);
    return 2 * text.size() - fmt::formatted_size("{:<{}}", text, text.size());
}

std::string lineOf(const std::vector<Cell>& row, const std::vector<std::size_t>& widths, const char* blank) {
    std::size_t filled = row.size();
    while (filled > 0 && (row[filled - 1].text.empty() || widths[filled - 1] == 0)) {
        --filled;
    }
    std::string line;
    for (std::size_t column = 0; column < filled; ++column) {
        if (widths[column] != 0) {
            const Cell cell = row[column].text.empty() ? Cell(blank, Tone::Faint) : row[column];
            line += paint(cell.text, cell.tone);
            line.append(column + 1 < filled ? widths[column] - displayWidth(cell.text) + 2 : 0, ' ');
        }
    }
    return line + '\n';
}

} // namespace

std::string Table::text(std::string_view indent) const {
    std::vector<std::size_t> widths(headings_.size());
    for (const auto& row : rows_) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], displayWidth(row[column].text));
        }
    }
    std::vector<Cell> headings;
    for (std::size_t column = 0; column < headings_.size(); ++column) {
        headings.emplace_back(headings_[column], Tone::Strong);
        widths[column] = widths[column] == 0 ? 0 : std::max(widths[column], headings_[column].size());
    }
    std::string lines = headings.empty() || rows_.empty() ? "" : std::string(indent) + lineOf(headings, widths, "");
    for (const auto& row : rows_) {
        lines += std::string(indent) + lineOf(row, widths, headings.empty() ? "" : "-");
    }
    return lines;
}

} // namespace sandboxd::client
