#pragma once

#include "common/json/codec.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace sandboxd {

struct Shape;
using ShapeOf = Shape (*)();

/// How the codec spells one type. It is plain data, because a schema built in templates is slow to compile.
struct Shape {
    enum class Kind { Any, Boolean, Integer, Unsigned, Number, Bytes, Choice, Optional, Struct, Map, List };
    struct Member {
        std::string_view key;
        ShapeOf shape;
        bool omissible;
    };

    Kind kind = Kind::Any;
    ShapeOf element = nullptr;
    const std::vector<std::string>* choices = nullptr;
    std::vector<Member> members;
    /// Of `Bytes`: they are decoded into a path.
    bool isPath = false;
};

template <typename T>
Shape shapeOf() {
    using Kind = Shape::Kind;
    if constexpr (std::same_as<T, Json>) {
        return {.kind = Kind::Any};
    } else if constexpr (std::same_as<T, bool>) {
        return {.kind = Kind::Boolean};
    } else if constexpr (std::integral<T>) {
        return {.kind = std::is_signed_v<T> ? Kind::Integer : Kind::Unsigned};
    } else if constexpr (std::floating_point<T>) {
        return {.kind = Kind::Number};
    } else if constexpr (std::same_as<T, std::string> || codec::Path<T>) {
        return {.kind = Kind::Bytes, .isPath = codec::Path<T>};
    } else if constexpr (std::is_enum_v<T>) {
        return {.kind = Kind::Choice, .choices = &enumNames<T>()};
    } else if constexpr (codec::Optional<T>) {
        return {.kind = Kind::Optional, .element = shapeOf<typename T::value_type>};
    } else if constexpr (codec::Struct<T>) {
        Shape shape{.kind = Kind::Struct};
        codec::forEachMember<T>([&](std::string_view key, auto member) {
            using Type = std::remove_cvref_t<decltype(std::declval<T>().*member)>;
            shape.members.push_back({key, shapeOf<Type>, codec::Omissible<Type>});
        });
        return shape;
    } else if constexpr (codec::Map<T>) {
        return {.kind = Kind::Map, .element = shapeOf<typename T::mapped_type>};
    } else {
        return {.kind = Kind::List, .element = shapeOf<typename T::value_type>};
    }
}

} // namespace sandboxd
