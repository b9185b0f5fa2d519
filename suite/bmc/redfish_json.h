#pragma once

#include "report/base/json.h"
#include "suite/layer.h"

// Real BMCs break the schema, so a member that is missing or of the wrong type reads as absent.
namespace assay::suite {

using JsonKeys = std::initializer_list<const char*>;

inline const Json& json_at(const Json& json, JsonKeys keys) {
    static const Json absent;
    const Json* inner = &json;
    for (const char* key : keys) {
        const auto found = inner->find(key);
        if (found == inner->end()) return absent;
        inner = &*found;
    }
    return *inner;
}

inline const Json& list_at(const Json& json, JsonKeys keys) {
    static const Json empty = Json::array();
    const Json& list = json_at(json, keys);
    return list.is_array() ? list : empty;
}

// Numbers and booleans become text too.
inline std::optional<std::string> text_at(const Json& json, JsonKeys keys) {
    const Json& value = json_at(json, keys);
    if (value.is_null() || value.is_structured()) return std::nullopt;
    const std::string text = shorten(trim(value.is_string() ? value.get<std::string>() : value.dump()), 1000);
    return text.empty() ? std::nullopt : std::optional(text);
}

inline std::vector<std::string> texts_at(const Json& json, JsonKeys keys) {
    std::vector<std::string> texts;
    for (const Json& item : list_at(json, keys)) {
        if (const auto text = text_at(item, {})) texts.push_back(*text);
    }
    return texts;
}

inline std::optional<double> number_at(const Json& json, JsonKeys keys) {
    const auto number = parse_number<double>(text_at(json, keys).value_or(""));
    return number && std::isfinite(*number) ? number : std::nullopt;
}

// Where the object at `keys` links to, without a final slash. Empty if it does not.
inline std::string link_at(const Json& json, JsonKeys keys) {
    std::string path = text_at(json_at(json, keys), {"@odata.id"}).value_or("");
    if (path.ends_with('/')) path.pop_back();
    return path;
}

}  // namespace assay::suite
