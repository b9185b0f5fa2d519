#pragma once

#include <vector>

#include "report/base/files.h"
#include "report/base/text.h"
#include "tuning/layer.h"

namespace assay::tuning {

// sysfs and procfs, of this machine or of a captured one. Paths are relative: "sys/block".
class Root {
public:
    explicit Root(fs::path top = "/") : top_(std::move(top)) {}

    bool is_live() const;
    fs::path operator/(const fs::path& path) const { return top_ / path.relative_path(); }
    bool exists(const fs::path& path) const;

    // Trimmed; nothing if the file is absent, unreadable or empty.
    std::optional<std::string> text(const fs::path& path) const;
    // As `text`, but "always [madvise] never" reads as "madvise".
    std::optional<std::string> choice(const fs::path& path) const;
    // The value of the first "key: value" or "key value" line.
    std::optional<std::string> field(const fs::path& path, std::string_view key) const;
    template <class Number = std::int64_t>
    std::optional<Number> number(const fs::path& path) const {
        return parse_number<Number>(text(path).value_or(""));
    }
    // A meminfo field, in bytes.
    std::optional<std::int64_t> kilobyte_field(const fs::path& path, std::string_view key) const;

    // Names in a folder, cpu2 before cpu10.
    std::vector<std::string> list(const fs::path& folder) const;
    // Those that are `prefix` and a number.
    std::vector<std::string> numbered(const fs::path& folder, std::string_view prefix) const;
    // The last part of a link's target.
    std::optional<std::string> link_name(const fs::path& path) const;
    // With links followed, and relative to this root.
    fs::path resolve(const fs::path& path) const;

    // False if links lead out of this root. A capture may hold links into this machine's own sysfs.
    bool holds(const fs::path& path) const { return stays_inside(resolve(path).string()); }
    // Writes to a file that exists.
    std::error_code write(const fs::path& path, std::string_view value) const;

private:
    fs::path top_;
};

}  // namespace assay::tuning
