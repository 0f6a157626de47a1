#pragma once

#include "common/json/codec.hpp"
#include "daemon/loop/task.hpp"

// Between the core's types and the wire's. While the two have the same members they are copied by name; once they
// differ this does not compile, and the difference is spelled out where the method is bound.
namespace sandboxd {

template <typename T>
using MembersOf = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

template <typename To, typename From>
To convert(From from) {
    if constexpr (std::same_as<To, From>) {
        return from;
    } else if constexpr (std::is_enum_v<To>) {
        return enumFromName<To>(nameOf(from)).value();
    } else if constexpr (codec::Optional<To>) {
        return from ? To(convert<typename To::value_type>(std::move(*from))) : To();
    } else if constexpr (codec::Struct<To>) {
        constexpr std::size_t count = boost::mp11::mp_size<MembersOf<To>>::value;
        static_assert(count == boost::mp11::mp_size<MembersOf<From>>::value, "the two differ in their members");
        To to;
        boost::mp11::mp_for_each<boost::mp11::mp_iota_c<count>>([&](auto index) {
            using Target = boost::mp11::mp_at<MembersOf<To>, decltype(index)>;
            using Source = boost::mp11::mp_at<MembersOf<From>, decltype(index)>;
            static_assert(std::string_view(Target::name) == Source::name, "the two differ in their members");
            auto& member = to.*Target::pointer;
            member = convert<std::remove_cvref_t<decltype(member)>>(std::move(from.*Source::pointer));
        });
        return to;
    } else {
        To list;
        for (auto& entry : from) {
            list.insert(list.end(), convert<typename To::value_type>(std::move(entry)));
        }
        return list;
    }
}

template <typename Wire, typename Result>
Task<Wire> converted(Task<Result> call) {
    Result result = co_await std::move(call);
    co_return convert<Wire>(std::move(result));
}

} // namespace sandboxd
