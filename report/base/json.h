#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <variant>
#include <vector>

#include "report/base/error.h"
#include "report/base/fields.h"
#include "report/base/text.h"

// JSON for every type that has ASSAY_FIELDS. Reading skips unknown members and leaves absent ones at
// their defaults, so that records of other releases open.
namespace assay::report {

using Json = nlohmann::ordered_json;
using JsonScalar = std::variant<std::int64_t, double, std::string>;

// Refuses duplicate keys, on which two readers of one signed file could disagree.
Json parse_json(std::string_view text, const std::string& source);
// Bytes that are not UTF-8, which firmware strings do contain, become U+FFFD.
std::string json_text(const Json& json, int indent = -1);

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_a<Template<Args...>, Template> = true;

template <class Record, class Visit>
void for_each_field(Record& record, const Visit& visit) {
    static const std::vector<std::string> keys = split(Record::field_names, ", ");
    std::size_t next = 0;
    record.with_fields([&](auto&... field) { (visit(keys[next++], field), ...); });
}

template <class T>
Json encode(const T& value) {
    if constexpr (requires { T::field_names; }) {
        Json object = Json::object();
        for_each_field(value, [&](const std::string& key, const auto& field) { object[key] = encode(field); });
        return object;
    } else if constexpr (std::is_enum_v<T>) {
        return std::string(name_of(value));
    } else if constexpr (is_a<T, std::optional>) {
        return value ? encode(*value) : Json();
    } else if constexpr (std::is_same_v<T, JsonScalar>) {
        return std::visit([](const auto& held) { return Json(held); }, value);
    } else if constexpr (is_a<T, std::variant>) {
        Json object = Json::object();
        std::visit([&]<class Held>(const Held& held) { object[Held::tag] = encode(held); }, value);
        return object;
    } else if constexpr (std::is_empty_v<T>) {
        return Json::object();
    } else if constexpr (is_a<T, std::vector>) {
        Json array = Json::array();
        for (const auto& item : value) array.push_back(encode(item));
        return array;
    } else if constexpr (is_a<T, std::map>) {
        Json object = Json::object();
        for (const auto& [key, item] : value) object[key] = encode(item);
        return object;
    } else {
        return Json(value);
    }
}

// The path to a JSON value. It is formatted only for an error, because a large file has millions of values.
struct JsonPlace {
    JsonPlace(const std::string& source, std::vector<std::string>* unknown_names = nullptr)
        : key(&source), unknown(unknown_names) {}
    JsonPlace(const JsonPlace& outer, const std::string& member)
        : parent(&outer), key(&member), unknown(outer.unknown) {}
    JsonPlace(const JsonPlace& outer, std::size_t item) : parent(&outer), index(item), unknown(outer.unknown) {}
    std::string text() const;

    const JsonPlace* parent = nullptr;
    const std::string* key = nullptr;
    std::size_t index = 0;
    std::vector<std::string>* unknown =
        nullptr;  // Collects unknown enumeration names. If this is null, they are errors.
};

void note_unknown_name(const Json& json, const JsonPlace& place);
void expect_json(bool holds, const JsonPlace& place, std::string_view kind);
void decode(const Json& json, JsonScalar& value, const JsonPlace& place);
void decode(const Json& json, std::string& value, const JsonPlace& place);
void decode(const Json& json, bool& value, const JsonPlace& place);
void decode(const Json& json, int& value, const JsonPlace& place);
void decode(const Json& json, std::int64_t& value, const JsonPlace& place);
void decode(const Json& json, double& value, const JsonPlace& place);

template <class T>
void decode(const Json& json, T& value, const JsonPlace& place);

// A variant of messages is an object with one member, which is named by the `tag` of the type that it holds.
template <class... Messages>
void decode(const Json& json, std::variant<Messages...>& value, const JsonPlace& place) {
    expect_json(json.is_object() && json.size() == 1, place, "an object with one member");
    const auto member = json.begin();
    const bool known =
        ((member.key() == Messages::tag &&
          (decode(member.value(), value.template emplace<Messages>(), JsonPlace(place, member.key())), true)) ||
         ...);
    expect_json(known, place, "a message that this release knows");
}

template <class T>
void decode(const Json& json, T& value, const JsonPlace& place) {
    if constexpr (std::is_enum_v<T>) {
        const auto named = enum_named<T>(json.is_string() ? json.get<std::string>() : "");
        if (!named) note_unknown_name(json, place);
        value = named.value_or(if_unknown(T{}));
    } else if constexpr (is_a<T, std::optional>) {
        typename T::value_type held{};
        if (!json.is_null()) decode(json, held, place);
        value = json.is_null() ? T() : T(std::move(held));
    } else if constexpr (is_a<T, std::vector>) {
        expect_json(json.is_array(), place, "a list");
        value.resize(json.size());
        for (std::size_t i = 0; i < value.size(); ++i) decode(json[i], value[i], JsonPlace(place, i));
    } else if constexpr (is_a<T, std::map>) {
        expect_json(json.is_object(), place, "an object");
        for (auto item = json.begin(); item != json.end(); ++item) {
            decode(item.value(), value[item.key()], JsonPlace(place, item.key()));
        }
    } else if constexpr (!std::is_empty_v<T>) {
        expect_json(json.is_object(), place, "an object");
        for_each_field(value, [&](const std::string& key, auto& field) {
            if (const auto found = json.find(key); found != json.end())
                decode(*found, field, JsonPlace(place, key));
        });
    }
}

template <class T>
std::string to_json(const T& value, int indent = -1) {
    return json_text(encode(value), indent);
}

template <class T>
T from_json(std::string_view text, const std::string& source) {
    T value;
    decode(parse_json(text, source), value, source + ": ");
    return value;
}

}  // namespace assay::report
