#include "report/base/json.h"

#include <set>

namespace assay::report {

namespace {

// Outside strings, each colon stands for one key.
std::size_t keys_written(std::string_view text, const std::string& source) {
    constexpr int deepest = 64;
    std::size_t keys = 0;
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char letter = text[i];
        if (letter == '"') {
            for (++i; i < text.size() && text[i] != '"';) i += text[i] == '\\' ? 2 : 1;
        }
        keys += letter == ':' ? 1 : 0;
        depth += (letter == '{' || letter == '[' ? 1 : 0) - (letter == '}' || letter == ']' ? 1 : 0);
        if (depth > deepest)
            throw InputError("{}: is nested too deeply. Restore the file from a copy.", source);
    }
    return keys;
}

std::size_t keys_kept(const Json& json) {
    if (!json.is_structured()) return 0;
    std::size_t keys = json.is_object() ? json.size() : 0;
    for (const Json& item : json) keys += keys_kept(item);
    return keys;
}

// Checking every key during the parse is several times slower, so this is used only to name a duplicate key.
Json parse_watching_keys(std::string_view text, const std::string& source) {
    std::vector<std::set<std::string>> open;
    return Json::parse(text, [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
        if (event == Json::parse_event_t::object_start) open.emplace_back();
        if (event == Json::parse_event_t::object_end) open.pop_back();
        if (event == Json::parse_event_t::key && !open.back().insert(parsed.get<std::string>()).second) {
            throw InputError("{}: the key {} appears twice in one object. Restore the file from a copy.",
                             source, json_text(parsed));
        }
        return true;
    });
}

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
    const std::size_t keys = keys_written(text, source);
    try {
        Json json = Json::parse(text);
        if (keys_kept(json) != keys) return parse_watching_keys(text, source);
        return json;
    } catch (const Json::exception& error) {
        const std::string_view what = error.what();
        throw InputError("{}: {}. Restore the file from a copy.", source,
                         shorten(what.substr(what.find("] ") + 2), 200));
    }
}

std::string JsonPlace::text() const {
    if (parent == nullptr) return *key;
    return parent->text() + (key != nullptr ? "." + *key : fmt::format("[{}]", index));
}

std::string json_text(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void expect_json(bool holds, const JsonPlace& place, std::string_view kind) {
    if (!holds) throw InputError("{} should be {}.", place.text(), kind);
}

void note_unknown_name(const Json& json, const JsonPlace& place) {
    expect_json(json.is_string() && place.unknown != nullptr, place, "a name that this release knows");
    constexpr std::size_t most = 20;
    const std::string name = shorten(json.get<std::string>(), 60);
    if (place.unknown->size() < most && std::ranges::count(*place.unknown, name) == 0)
        place.unknown->push_back(name);
}

void decode(const Json& json, JsonScalar& value, const JsonPlace& place) {
    expect_json(json.is_string() || json.is_number(), place, "text or a number");
    if (json.is_string()) {
        value = json.get<std::string>();
    } else if (json.is_number_integer()) {
        value = json.get<std::int64_t>();
    } else {
        value = json.get<double>();
    }
}

void decode(const Json& json, std::string& value, const JsonPlace& place) {
    expect_json(json.is_string(), place, "text");
    json.get_to(value);
}

void decode(const Json& json, bool& value, const JsonPlace& place) {
    expect_json(json.is_boolean(), place, "true or false");
    json.get_to(value);
}

void decode(const Json& json, int& value, const JsonPlace& place) {
    expect_json(json.is_number_integer() && std::in_range<int>(json.get<std::int64_t>()), place,
                "a whole number");
    json.get_to(value);
}

void decode(const Json& json, std::int64_t& value, const JsonPlace& place) {
    expect_json(json.is_number_integer(), place, "a whole number");
    json.get_to(value);
}

void decode(const Json& json, double& value, const JsonPlace& place) {
    expect_json(json.is_number(), place, "a number");
    json.get_to(value);
}

}  // namespace assay::report
