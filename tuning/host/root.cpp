#include "tuning/host/root.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

namespace assay::tuning {

bool Root::is_live() const {
    std::error_code ignored;
    return fs::equivalent(top_, "/", ignored);
}

bool Root::exists(const fs::path& path) const {
    std::error_code ignored;
    return fs::exists(*this / path, ignored);
}

std::optional<std::string> Root::text(const fs::path& path) const {
    std::string content = trim(try_read_file(*this / path).value_or(""));
    if (content.empty()) return std::nullopt;
    return content;
}

std::optional<std::string> Root::choice(const fs::path& path) const {
    auto content = text(path);
    if (!content) return content;
    const auto open = content->find('[');
    if (open == std::string::npos) return content;
    return content->substr(open + 1, content->find(']', open) - open - 1);
}

std::optional<std::string> Root::field(const fs::path& path, std::string_view key) const {
    for (const std::string& line : split(text(path).value_or(""), "\n")) {
        const auto colon = line.find(':');
        const auto end = colon != std::string::npos ? colon : line.find(' ');
        if (end != std::string::npos && trim(line.substr(0, end)) == key) return trim(line.substr(end + 1));
    }
    return std::nullopt;
}

std::optional<std::int64_t> Root::kilobyte_field(const fs::path& path, std::string_view key) const {
    const auto words = split(field(path, key).value_or(""), " ");
    const auto count = words.empty() ? std::nullopt : parse_number<std::int64_t>(words[0]);
    return count ? std::optional(*count * 1024) : std::nullopt;
}

std::vector<std::string> Root::list(const fs::path& folder) const {
    std::vector<std::string> entries;
    std::error_code error;
    for (fs::directory_iterator entry(*this / folder, error), end; !error && entry != end;
         entry.increment(error)) {
        entries.push_back(entry->path().filename());
    }
    std::sort(entries.begin(), entries.end(),
              [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    return entries;
}

std::vector<std::string> Root::numbered(const fs::path& folder, std::string_view prefix) const {
    std::vector<std::string> entries = list(folder);
    std::erase_if(entries, [&](const std::string& name) {
        return !name.starts_with(prefix) || !parse_number<unsigned>(name.substr(prefix.size()));
    });
    return entries;
}

std::optional<std::string> Root::link_name(const fs::path& path) const {
    std::error_code error;
    const fs::path target = fs::read_symlink(*this / path, error);
    if (error) return std::nullopt;
    return (target.has_filename() ? target : target.parent_path()).filename();
}

fs::path Root::resolve(const fs::path& path) const {
    std::error_code error;
    fs::path resolved = fs::relative(*this / path, top_, error);
    return error ? path : resolved;
}

std::error_code Root::write(const fs::path& path, std::string_view value) const {
    if (!holds(path)) return std::make_error_code(std::errc::cross_device_link);
    const Descriptor file = open_file(*this / path, O_WRONLY | O_TRUNC);
    return file ? write_all(file.get(), std::string(value) + "\n") : last_error();
}

}  // namespace assay::tuning
