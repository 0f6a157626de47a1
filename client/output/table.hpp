#pragma once

#include "client/output/console.hpp"

#include <string>
#include <vector>

namespace sandboxd::client {

struct Cell {
    Cell(std::string content, Tone colour = Tone::Plain) : text(std::move(content)), tone(colour) {}
    Cell(const char* content, Tone colour = Tone::Plain) : text(content), tone(colour) {}
    std::string text;
    Tone tone;
};

/// Aligned columns. Every cell is made printable, and a column that is empty in every row is left out.
class Table {
public:
    /// Under headings, an empty cell before a filled one shows as "-".
    explicit Table(std::vector<std::string> headings = {}) : headings_(std::move(headings)) {}

    void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
    [[nodiscard]] bool empty() const { return rows_.empty(); }
    /// Nothing, if there is no row.
    [[nodiscard]] std::string text(std::string_view indent = {}) const;
    void print(std::string_view indent = {}) const { client::print(text(indent)); }

private:
    std::vector<std::string> headings_;
    std::vector<std::vector<Cell>> rows_;
};

} // namespace sandboxd::client
