#include "report/base/json.h"

#include <span>

namespace assay::report {

namespace {

// Takes the parser's events. Json::parse adds members one by one, and an ordered object copies all that it
// holds whenever it grows, because its keys are const. Here an object is made once, when all its members are
// known.
class JsonBuilder {
public:
    explicit JsonBuilder(const std::string& source) : source_(source) {}

    Json take() { return std::move(values_.back()); }

    bool null() { return add(nullptr); }
    bool boolean(bool value) { return add(value); }
    bool number_integer(Json::number_integer_t value) { return add(value); }
    bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
    bool number_float(double value, const std::string& /*text*/) { return add(value); }
    bool string(const std::string& value) { return add(value); }
    static bool binary(const Json::binary_t& /*value*/) { return false; }  // Text has none.

    bool key(const std::string& name) {
        keys_.push_back(name);
        return true;
    }

    bool start_object(std::size_t /*size*/) { return open(); }
    bool start_array(std::size_t /*size*/) { return open(); }

    bool end_object() {
        const auto values = open_values();
        const auto keys = keys_.end() - std::ssize(values);
        Json::object_t object;
        object.reserve(values.size());
        for (auto key = keys; Json & value : values) {
            if (object.find(*key) != object.end())
                throw InputError("{}: the key {} appears twice in one object. Restore the file from a copy.",
                                 source_, json_text(*key));
            object.emplace_back(std::move(*key++), std::move(value));
        }
        keys_.erase(keys, keys_.end());
        return close(std::move(object));
    }

    bool end_array() {
        const auto values = open_values();
        return close(
            Json::array_t(std::make_move_iterator(values.begin()), std::make_move_iterator(values.end())));
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Json::exception& error) const {
        const std::string_view what = error.what();
        throw InputError("{}: {}. Restore the file from a copy.", source_,
                         shorten(what.substr(what.find("] ") + 2), 200));
    }

private:
    template <class Value>
    bool add(Value&& value) {
        values_.emplace_back(std::forward<Value>(value));
        return true;
    }

    bool open() {
        constexpr std::size_t deepest = 64;
        if (starts_.size() == deepest)
            throw InputError("{}: is nested too deeply. Restore the file from a copy.", source_);
        starts_.push_back(values_.size());
        return true;
    }

    std::span<Json> open_values() { return std::span(values_).subspan(starts_.back()); }

    bool close(Json whole) {
        values_.resize(starts_.back());
        starts_.pop_back();
        return add(std::move(whole));
    }

    const std::string& source_;
    // Of all the objects and arrays that are still open, and where each one's values start.
    std::vector<std::string> keys_;
    std::vector<Json> values_;
    std::vector<std::size_t> starts_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
    JsonBuilder builder(source);
    Json::sax_parse(text, &builder);
    return builder.take();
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
