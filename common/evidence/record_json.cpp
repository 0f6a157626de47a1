#include "common/evidence/record_json.hpp"

#include "common/evidence/record_text.hpp"
#include "common/json/codec.hpp"
#include "common/text/text.hpp"

namespace sandboxd::evidence {

/// A record's members under another type, which gets the general codec.
struct RecordMembers : Record {};
BOOST_DESCRIBE_STRUCT(RecordMembers, (Record), ())

Json recordToJson(const Record& record) {
    RecordMembers members{record};
    forEachText(members, [](std::string& text) { text = toUtf8(text); });
    Json json = toJson(members);
    // JSON tools disagree on whether 2.0 keeps its fraction, and a record's hash must not depend on the tool.
    if (const auto cpu = record.limits.requested.cpu; cpu && *cpu >= 0 && *cpu < 1e15) {
        if (const auto whole = static_cast<std::uint64_t>(*cpu); static_cast<double>(whole) == *cpu) {
            json["limits"]["requested"]["cpu"] = whole;
        }
    }
    return json;
}

Record recordFromJson(const Json& json) {
    return fromJson<Record>(json, UnknownKeys::Ignore, "a record");
}

} // namespace sandboxd::evidence

namespace sandboxd {

template <>
Json toJson(const evidence::Record& value) {
    return evidence::recordToJson(value);
}

template <>
evidence::Record fromJson(const Json& json, UnknownKeys unknown, std::string_view key) {
    return fromJson<evidence::RecordMembers>(json, unknown, key);
}

} // namespace sandboxd
