#include "report/record/json.h"

#include <set>

namespace assay {

Json parse_json(std::string_view text, const std::string& source) {
    constexpr int deepest = 64;
    std::vector<std::set<std::string>> open;
    const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > deepest)
            throw InputError("{}: is nested too deeply. Restore the file from a copy.", source);
        if (event == Json::parse_event_t::object_start) open.emplace_back();
        if (event == Json::parse_event_t::object_end) open.pop_back();
        if (event == Json::parse_event_t::key && !open.back().insert(parsed.get<std::string>()).second) {
            throw InputError("{}: the key {} stands twice in one object. Restore the file from a copy.", source,
                             json_text(parsed));
        }
        return true;
    };
    try {
        return Json::parse(text, check);
    } catch (const Json::exception& error) {
        const std::string_view what = error.what();
        throw InputError("{}: {}. Restore the file from a copy.", source,
                         shorten(what.substr(what.find("] ") + 2), 200));
    }
}

std::string json_text(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void expect_json(bool holds, const std::string& place, std::string_view kind) {
    if (!holds) throw InputError("{} should be {}.", place, kind);
}

void decode(const Json& json, Scalar& value, const std::string& place) {
    expect_json(json.is_string() || json.is_number(), place, "text or a number");
    if (json.is_string()) {
        value = json.get<std::string>();
    } else if (json.is_number_integer()) {
        value = json.get<std::int64_t>();
    } else {
        value = json.get<double>();
    }
}

void decode(const Json& json, std::string& value, const std::string& place) {
    expect_json(json.is_string(), place, "text");
    json.get_to(value);
}

void decode(const Json& json, bool& value, const std::string& place) {
    expect_json(json.is_boolean(), place, "true or false");
    json.get_to(value);
}

void decode(const Json& json, int& value, const std::string& place) {
    expect_json(json.is_number_integer() && std::in_range<int>(json.get<std::int64_t>()), place,
                "a whole number");
    json.get_to(value);
}

void decode(const Json& json, std::int64_t& value, const std::string& place) {
    expect_json(json.is_number_integer(), place, "a whole number");
    json.get_to(value);
}

void decode(const Json& json, double& value, const std::string& place) {
    expect_json(json.is_number(), place, "a number");
    json.get_to(value);
}

}  // namespace assay
