#include "tuning/host/mounts.h"

#include <algorithm>

namespace assay::tuning {
namespace {

// The kernel writes a space in a path as \040.
std::string unescape_octal(const std::string& word) {
    std::string text;
    for (std::size_t i = 0; i < word.size(); ++i) {
        int code = 0;
        const bool escaped = word[i] == '\\' && i + 3 < word.size() &&
                             std::from_chars(&word[i + 1], &word[i + 4], code, 8).ptr == &word[i + 4];
        text += escaped ? static_cast<char>(code) : word[i];
        if (escaped) i += 3;
    }
    return text;
}

}  // namespace

std::vector<Mount> read_mounts(const Root& root) {
    std::vector<Mount> mounts;
    for (const std::string& line : split(root.text("proc/self/mountinfo").value_or(""), "\n")) {
        const auto words = split(line, " ");
        const auto dash = std::ranges::find(words, "-");
        if (dash - words.begin() < 6 || words.end() - dash < 3) continue;
        mounts.push_back({unescape_octal(words[3]), unescape_octal(words[4]), dash[1], unescape_octal(dash[2]),
                          words.back(), words[5].starts_with("ro")});
    }
    return mounts;
}

}  // namespace assay::tuning
