#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>

namespace assay::report {

namespace fs = std::filesystem;

// An owned file descriptor.
class Descriptor {
public:
    explicit Descriptor(int fd = -1) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();
    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_;
};

// A private folder that is removed when this object is destroyed.
class TempFolder {
public:
    // In memory where possible: the disks are being measured, and may be full.
    TempFolder();
    TempFolder(const fs::path& parent, const std::string& prefix);
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();
    const fs::path& path() const { return path_; }
    void keep() { path_.clear(); }

private:
    fs::path path_;
};

std::error_code last_error();
// Never inherited by a child. Check the result, then `last_error`.
Descriptor open_file(const fs::path& path, int flags, unsigned mode = 0644);
std::error_code write_all(int fd, std::string_view bytes);
// Ignores errors, because there is nowhere left to report them.
void write_to_stderr(std::string_view bytes);

// The size limit for one kind of input file. docs/input.md lists the limits.
struct SizeLimit {
    std::size_t mebibytes;
    const char* kind;

    std::size_t bytes() const { return mebibytes << 20U; }
    // Throws InputError if `size` exceeds the limit.
    void check(const fs::path& path, std::size_t size) const;
};
inline constexpr SizeLimit written_limit{4, "a file of settings, hosts or keys"};
inline constexpr SizeLimit table_limit{64, "a node list, a price sheet or a topology"};
inline constexpr SizeLimit output_limit{256, "a tool's output or a console log"};
inline constexpr SizeLimit report_limit{512, "a file of a report"};
inline constexpr SizeLimit group_report_limit{2048, "a file of a group's report"};

std::optional<std::string> try_read_file(const fs::path& path, SizeLimit limit = report_limit);
// These throw InputError, naming the file.
std::string read_file(const fs::path& path, SizeLimit limit = report_limit);
// Never overwrites, and returns once the bytes are on the disk.
void create_file(const fs::path& path, std::string_view bytes, unsigned mode = 0644);
// Atomic: a reader sees either the old file or the new one, never a part.
void replace_file(const fs::path& path, std::string_view bytes);
void sync_folder(const fs::path& path);

// Whether an untrusted name, once appended to a folder, stays inside it: it is relative, and no part of it is
// empty, "." or "..".
bool stays_inside(std::string_view name);

}  // namespace assay::report
