#include "daemon/egress/dns_message.hpp"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <array>
#include <cstring>
#include <resolv.h>

namespace sandboxd::net {
namespace {

constexpr std::uint32_t dnsLifetimeSeconds = 30;
/// A compressed name that points at the question's.
constexpr std::uint16_t nameOfQuestion = (NS_CMPRSFLGS << 8U) | NS_HFIXEDSZ;

HEADER dnsHeaderOf(std::string_view message) {
    HEADER header{};
    std::memcpy(&header, message.data(), sizeof header);
    return header;
}

void appendShort(std::string& to, std::uint32_t value) {
    to += static_cast<char>(value >> 8U);
    to += static_cast<char>(value);
}

void appendLong(std::string& to, std::uint32_t value) {
    appendShort(to, value >> 16U);
    appendShort(to, value);
}

} // namespace

std::optional<DnsQuery> DnsQuery::read(std::string_view message) {
    if (message.size() < NS_HFIXEDSZ || message.size() > NS_MAXMSG || dnsHeaderOf(message).qr != 0) {
        return std::nullopt;
    }
    DnsQuery query;
    query.opening_ = message.substr(0, NS_HFIXEDSZ);
    ns_msg parsed{};
    ns_rr asked{};
    std::array<unsigned char, NS_MAXCDNAME> packed{};
    if (dnsHeaderOf(message).opcode != ns_o_query ||
        ::ns_initparse(reinterpret_cast<const unsigned char*>(message.data()), static_cast<int>(message.size()),
                       &parsed) < 0 ||
        ntohs(dnsHeaderOf(message).qdcount) != 1 || ::ns_parserr(&parsed, ns_s_qd, 0, &asked) < 0 ||
        asked.rr_class != ns_c_in) {
        return query;
    }
    const int packedSize = ::dn_comp(asked.name, packed.data(), packed.size(), nullptr, nullptr);
    if (packedSize > 0) {
        query.opening_.append(packed.begin(), packed.begin() + packedSize);
        appendShort(query.opening_, asked.type);
        appendShort(query.opening_, ns_c_in);
        query.question_ = {asked.name, asked.type};
    }
    return query;
}

std::string DnsQuery::reply(std::optional<std::uint32_t> address) const {
    const HEADER asked = dnsHeaderOf(opening_);
    const bool hasRecord = question_ && address && question_->type == ns_t_a;
    HEADER header{};
    header.id = asked.id;
    header.opcode = asked.opcode;
    header.rd = asked.rd;
    header.qr = header.aa = header.ra = 1;
    header.qdcount = htons(question_ ? 1 : 0);
    header.ancount = htons(hasRecord ? 1 : 0);
    if (!question_) {
        header.rcode = asked.opcode == ns_o_query ? ns_r_formerr : ns_r_notimpl;
    } else if (!address) {
        header.rcode = ns_r_nxdomain;
    }
    std::string message = opening_;
    std::memcpy(message.data(), &header, sizeof header);
    if (hasRecord) {
        appendShort(message, nameOfQuestion);
        appendShort(message, ns_t_a);
        appendShort(message, ns_c_in);
        appendLong(message, dnsLifetimeSeconds);
        appendShort(message, NS_INADDRSZ);
        appendLong(message, *address);
    }
    return message;
}

} // namespace sandboxd::net
