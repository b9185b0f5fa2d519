#include "report/verdict/node/order_names.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "report/base/text.h"
#include "report/base/units.h"

namespace assay::report {
namespace {

using NameWords = std::vector<std::string>;

NameWords words_of_name(const std::string& name) { return split(lower(name), " \t-_(),@"); }

bool has_words(const NameWords& present, const NameWords& wanted) {
    return !wanted.empty() && std::ranges::all_of(wanted, [&](const std::string& word) {
        return std::ranges::any_of(present,
                                   [&](const std::string& other) { return text_matches(word, other); });
    });
}

// The driver's names for these modules do not say that they are SXM.
struct SxmModule {
    const char* model;
    const char* implied;
};
constexpr std::array sxm_modules{SxmModule{"h100", "sxm5 hbm3"},  SxmModule{"h800", "sxm5 hbm3"},
                                 SxmModule{"h200", "sxm5 hbm3e"}, SxmModule{"h20", "sxm5"},
                                 SxmModule{"b200", "sxm6 hbm3e"}, SxmModule{"b300", "sxm6 hbm3e"}};

NameWords with_implied_words(NameWords words) {
    const auto has = [&](const char* pattern) { return has_words(words, {pattern}); };
    const auto add = [&](const char* more) { std::ranges::move(split(more, " "), back_inserter(words)); };
    for (const SxmModule& known : sxm_modules) {
        if (has(known.model) && !has("pcie") && !has("nvl")) add(known.implied);
    }
    if (has("a100")) add(has("80gb") ? "hbm2e" : "hbm2");
    if (has("sxm*")) {
        add("sxm hgx");
    } else if (!has("g[hb][0-9]00")) {
        add("pcie");
    }
    add("nvidia tesla tensor core gpu gpus");
    return words;
}

// A model's nominal size is up to 10% more than the driver shows, and rounded.
bool is_nominal_size(const std::string& word, double bytes) {
    if (!word.ends_with("gb")) return false;
    const double nominal = parse_number<double>(word.substr(0, word.size() - 2)).value_or(0) * gib;
    return bytes >= 0.9 * nominal && bytes <= 1.03 * nominal;
}

// Runs of digits, without their leading zeros, and runs of letters.
struct VersionField {
    bool is_number = false;
    std::string text;
};

std::vector<VersionField> version_fields(const std::string& version, Digits digits) {
    std::string text = lower(trim(version));
    if (text.starts_with("0x")) text.erase(0, 2);
    if (text.starts_with('v') && text.find_first_of("0123456789") == 1) text.erase(0, 1);
    std::vector<VersionField> fields;
    bool is_open = false;
    for (const unsigned char letter : text) {
        if (std::isalnum(letter) == 0) {
            is_open = false;
            continue;
        }
        const bool is_digit = (digits == Digits::decimal ? std::isdigit(letter) : std::isxdigit(letter)) != 0;
        if (!is_open || fields.back().is_number != is_digit) fields.push_back({.is_number = is_digit});
        is_open = true;
        if (letter != '0' || !fields.back().text.empty()) fields.back().text += static_cast<char>(letter);
    }
    return fields;
}

bool is_at_least(const std::vector<VersionField>& found, const std::vector<VersionField>& least) {
    for (std::size_t i = 0; i < least.size(); ++i) {
        const VersionField& wanted = least[i];
        const VersionField have = i < found.size() ? found[i] : VersionField{.is_number = wanted.is_number};
        if (have.is_number != wanted.is_number) return false;
        if (have.text == wanted.text) continue;
        if (have.is_number && have.text.size() != wanted.text.size())
            return have.text.size() > wanted.text.size();
        // Leading letters name a product's line of firmware, and another line is not a later version.
        return (have.is_number || i > 0) && have.text > wanted.text;
    }
    return true;
}

}  // namespace

bool text_matches(const std::string& wanted, const std::string& found) {
    return lower(trim(wanted)) == lower(found) ||
           fnmatch(lower(trim(wanted)).c_str(), lower(found).c_str(), 0) == 0;
}

bool words_match(const std::string& wanted, const std::string& found) {
    NameWords words = words_of_name(wanted);
    if (words.size() > 1)
        std::erase_if(words, [](const auto& word) { return word == "processor" || word == "cpu"; });
    return has_words(words_of_name(found), words);
}

bool gpu_model_matches(const std::string& wanted, const std::string& found,
                       std::optional<double> memory_bytes) {
    NameWords words;
    for (const std::string& word : words_of_name(wanted)) {
        if (word == "gb" && !words.empty()) {
            words.back() += word;
        } else {
            words.push_back(word);
        }
    }
    NameWords present = with_implied_words(words_of_name(found));
    std::ranges::copy_if(words, back_inserter(present), [&](const auto& word) {
        return memory_bytes && is_nominal_size(word, *memory_bytes);
    });
    // Words that every GPU has do not name a model.
    const bool names_a_model = has_words(words, {"*[0-9]*"});
    return words_match(wanted, found) || (names_a_model && has_words(present, words));
}

std::optional<std::string> minimum_version(const std::string& wanted) {
    const std::string text = lower(trim(wanted));
    for (const std::string_view before : {">=", "\u2265"}) {
        if (text.starts_with(before)) return trim(text.substr(before.size()));
    }
    for (const std::string_view after : {"+", " or later", " or newer"}) {
        if (text.ends_with(after)) return trim(text.substr(0, text.size() - after.size()));
    }
    return std::nullopt;
}

bool version_matches(const std::string& wanted, const std::string& found, Digits digits) {
    if (text_matches(wanted, found)) return true;
    const auto least = minimum_version(wanted);
    return least && is_at_least(version_fields(found, digits), version_fields(*least, digits));
}

}  // namespace assay::report
