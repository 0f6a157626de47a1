#pragma once

#include <optional>

namespace sandboxd {

/// An optional member that JSON shows as null when it is empty, and does not leave out.
template <typename T>
struct Nullable : std::optional<T> {
    using std::optional<T>::optional;
};

} // namespace sandboxd
