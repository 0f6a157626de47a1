#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd {

/// A list of patterns in the form of .gitignore. One with no slash but a final one matches a name at any depth, `**`
/// stands for any directories, a final slash matches only a directory, and `!` takes back what earlier ones matched.
///
/// A tree is matched from the top down, one name at a time, so that a search can leave out where nothing can match.
class PathPatterns {
public:
    /// How far each pattern has come in some directory.
    using Progress = std::vector<std::uint32_t>;
    enum class Case : std::uint8_t { Exact, Ignored };

    /// Throws Error for text that is no pattern.
    static void check(std::string_view pattern);
    /// The pattern that matches exactly this relative path.
    static std::string literal(std::string_view path);

    explicit PathPatterns(const std::vector<std::string>& patterns, Case letterCase = Case::Exact);

    [[nodiscard]] const Progress& top() const { return top_; }
    [[nodiscard]] bool matches(const Progress& directory, const char* name, bool isDirectory) const;
    /// Empty if nothing below that subdirectory can match.
    [[nodiscard]] Progress enter(const Progress& directory, const char* name) const;

    /// Whether the relative `path` matches, or a directory above it.
    [[nodiscard]] bool covers(std::string_view path, bool isDirectory) const;
    /// Whether an entry of this name could match in some directory.
    [[nodiscard]] bool mayMatch(const char* name) const;
    /// Whether a verdict depends on the name alone, wherever it lies.
    [[nodiscard]] bool goesByNameAlone() const { return byNameAlone_; }

private:
    /// One component of a pattern. A pattern's steps follow each other.
    struct Step {
        std::string glob;
        bool last = false;
        bool negated = false;
        bool directoryOnly = false;
    };

    void add(std::string_view pattern);
    void reach(Progress& progress, std::uint32_t step) const;
    [[nodiscard]] bool accepts(const Step& step, const char* name) const;

    std::vector<Step> steps_;
    Progress top_;
    int flags_ = 0;
    bool byNameAlone_ = true;
};

} // namespace sandboxd
