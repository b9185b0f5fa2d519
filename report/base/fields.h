#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

// Lists the members that a record has in JSON. They keep their C++ names there, so renaming one breaks
// users' scripts and old reports. The functions are templates, so that only the files that use them compile
// them.
#define ASSAY_FIELDS(...)                                                    \
    static constexpr std::string_view field_names = #__VA_ARGS__;            \
    auto with_fields(const auto& function) { return function(__VA_ARGS__); } \
    auto with_fields(const auto& function) const { return function(__VA_ARGS__); }

namespace assay::report {

// An enumeration is named by an overload of `names`, which lists its values in order.
template <class Enum>
constexpr std::string_view name_of(Enum value) {
    return names(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> enum_named(std::string_view name) {
    const auto all = names(Enum{});
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (name == all[i]) return static_cast<Enum>(i);
    }
    return std::nullopt;
}

// The fallback for a name that only a later release knows. Overload it if the first value is not a safe
// default.
template <class Enum>
constexpr Enum if_unknown(Enum) {
    return Enum{};
}

// Converts to any type, so that the members of an aggregate can be counted.
struct AnyMember {
    template <class T>
    operator T() const;
};

template <class Record, std::size_t... index>
constexpr bool has_members(std::index_sequence<index...> /*count*/) {
    return requires { Record{(void(index), AnyMember{})...}; };
}

struct FieldCounter {
    template <class... Fields>
    std::make_index_sequence<sizeof...(Fields) + 1> operator()(const Fields&... /*fields*/) const {
        return {};
    }
};

// For a static_assert on a message: a member that ASSAY_FIELDS leaves out would silently not be sent.
template <class Record>
inline constexpr bool lists_every_member =
    !has_members<Record>(decltype(std::declval<Record>().with_fields(FieldCounter())){});

}  // namespace assay::report
