#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The little of DNS that a resolver needs if it never asks anyone else.
namespace sandboxd::net {

struct DnsQuestion {
    /// As a zone file spells it, so a dot or an odd byte within a label has a backslash. It has no final dot.
    std::string name;
    std::uint16_t type = 0;
};

class DnsQuery {
public:
    /// None for what deserves no reply: a response, or less than a header.
    static std::optional<DnsQuery> read(std::string_view message);

    /// None unless it is a well-formed standard query with one question about the Internet.
    [[nodiscard]] const std::optional<DnsQuestion>& question() const { return question_; }

    /// `address` is IPv4, in host order. Without one the name does not exist. With one it has that and no other record.
    /// A query with no `question` is told that it is malformed. A reply always fits in 512 bytes.
    [[nodiscard]] std::string reply(std::optional<std::uint32_t> address) const;

private:
    /// The header, and then the question's own bytes: some clients check that its letter case comes back.
    std::string opening_;
    std::optional<DnsQuestion> question_;
};

} // namespace sandboxd::net
