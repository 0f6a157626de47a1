#include "common/evidence/record_writer.hpp"

#include "common/evidence/canonical_text.hpp"
#include "common/json/codec.hpp"
#include "common/text/text.hpp"

namespace sandboxd::evidence {
namespace {

class RecordWriter {
public:
    std::string text;

    template <typename T>
    void write(const T& value) {
        if constexpr (std::same_as<T, bool>) {
            text += value ? "true" : "false";
        } else if constexpr (std::integral<T>) {
            text += std::to_string(value);
        } else if constexpr (std::floating_point<T>) {
            writeFraction(value);
        } else if constexpr (std::same_as<T, std::string>) {
            writeString(value);
        } else if constexpr (std::is_enum_v<T>) {
            writeString(nameOf(value));
        } else if constexpr (codec::Optional<T>) {
            value ? write(*value) : void(text += "null");
        } else if constexpr (codec::Struct<T>) {
            static const std::vector<Field<T>> fields = sortedFields<T>();
            text += '{';
            for (const Field<T>& field : fields) {
                field.write(*this, field.key, value);
            }
            close('}');
        } else if constexpr (codec::Map<T>) {
            text += '{';
            for (const auto& [key, entry] : value) {
                writeMember(key, entry);
            }
            close('}');
        } else {
            text += '[';
            for (const auto& entry : value) {
                write(entry);
                text += ',';
            }
            close(']');
        }
    }

private:
    template <typename T>
    struct Field {
        std::string_view key;
        void (*write)(RecordWriter&, std::string_view key, const T&);
    };

    template <typename T>
    static std::vector<Field<T>> sortedFields() {
        namespace describe = boost::describe;
        std::vector<Field<T>> fields;
        boost::mp11::mp_for_each<describe::describe_members<T, describe::mod_public | describe::mod_inherited>>(
            [&]<typename Member>(Member) {
                const std::string_view name = Member::name;
                const Field<T> field{name.substr(0, name.find_last_not_of('_') + 1),
                                     [](RecordWriter& writer, std::string_view key, const T& value) {
                                         writer.writeMember(key, value.*Member::pointer);
                                     }};
                fields.insert(std::ranges::lower_bound(fields, field.key, {}, &Field<T>::key), field);
            });
        return fields;
    }

    template <typename T>
    void writeMember(std::string_view key, const T& value) {
        if constexpr (codec::Omissible<T>) {
            if (!value) {
                return;
            }
        }
        writeString(key);
        text += ':';
        write(value);
        text += ',';
    }

    void close(char bracket) {
        if (text.back() == ',') {
            text.pop_back();
        }
        text += bracket;
    }

    void writeString(std::string_view bytes) {
        if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
            text.append(1, '"').append(bytes).push_back('"');
        } else {
            text += canonicalJson(toUtf8(bytes));
        }
    }

    void writeFraction(double number) {
        const bool whole =
            number >= 0 && number < 1e15 && static_cast<double>(static_cast<std::uint64_t>(number)) == number;
        text += whole ? std::to_string(static_cast<std::uint64_t>(number)) : canonicalJson(number);
    }
};

} // namespace

std::string canonicalRecord(const Record& record) {
    RecordWriter writer;
    writer.text.reserve(4096);
    writer.write(record);
    return std::move(writer.text);
}

} // namespace sandboxd::evidence
