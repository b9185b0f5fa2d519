#include "report/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "report/base/error.h"
#include "report/base/text.h"

namespace assay::report {
namespace {

fs::path make_private_folder(const fs::path& parent, const std::string& prefix) {
    std::string name = parent / (prefix + "XXXXXX");
    return mkdtemp(name.data()) != nullptr ? fs::path(name) : fs::path();
}

}  // namespace

Descriptor::~Descriptor() {
    if (fd_ >= 0) close(fd_);
}

TempFolder::TempFolder() {
    const char* chosen = std::getenv("TMPDIR");
    for (const char* parent : {"/dev/shm", chosen, "/tmp"}) {
        if (path_.empty() && parent != nullptr) path_ = make_private_folder(fs::absolute(parent), "assay-");
    }
    if (path_.empty()) throw InputError("Cannot write to /dev/shm or /tmp. Set TMPDIR to a writable folder.");
}

TempFolder::TempFolder(const fs::path& parent, const std::string& prefix)
    : path_(make_private_folder(parent, prefix)) {
    if (path_.empty()) {
        const std::string why = last_error().message();
        throw InputError("{}: cannot write there: {}. Choose another folder.", parent.string(), why);
    }
}

TempFolder::~TempFolder() {
    std::error_code ignored;
    if (!path_.empty()) fs::remove_all(path_, ignored);
}

std::error_code last_error() { return {errno, std::generic_category()}; }

Descriptor open_file(const fs::path& path, int flags, unsigned mode) {
    return Descriptor(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
}

std::error_code write_all(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return last_error();
        if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    return {};
}

void write_to_stderr(std::string_view bytes) { std::ignore = write_all(STDERR_FILENO, bytes); }

void SizeLimit::check(const fs::path& path, std::size_t size) const {
    if (size <= bytes()) return;
    throw InputError("{}: is larger than {} MiB, the limit for {}. Check that it is the right file.",
                     path.string(), mebibytes, kind);
}

std::optional<std::string> try_read_file(const fs::path& path, SizeLimit limit) {
    const Descriptor file = open_file(path, O_RDONLY);
    if (!file) return std::nullopt;
    // A pipe or a device has no size, so it is read up to the limit.
    struct stat status{};
    const std::size_t size = fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    std::string bytes;
    if (size <= limit.bytes()) bytes.reserve(size);
    std::array<char, 16384> block{};
    while (std::max(size, bytes.size()) <= limit.bytes()) {
        const ssize_t count = read(file.get(), block.data(), block.size());
        if (count == 0) return bytes;
        if (count < 0 && errno != EINTR) return std::nullopt;
        if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    }
    errno = EFBIG;
    return std::nullopt;
}

std::string read_file(const fs::path& path, SizeLimit limit) {
    if (auto bytes = try_read_file(path, limit)) return std::move(*bytes);
    if (errno == EFBIG) limit.check(path, limit.bytes() + 1);
    const std::string why = last_error().message();
    throw InputError("{}: cannot read it: {}. Check the path and its permissions.", path.string(), why);
}

void create_file(const fs::path& path, std::string_view bytes, unsigned mode) {
    const Descriptor file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, mode);
    std::error_code error = file ? write_all(file.get(), bytes) : last_error();
    if (!error && fsync(file.get()) != 0) error = last_error();
    if (!error) return;
    if (file) unlink(path.c_str());
    throw InputError("{}: cannot write it: {}. Choose another place.", path.string(), error.message());
}

void replace_file(const fs::path& path, std::string_view bytes) {
    const fs::path parent = fs::absolute(path).parent_path();
    const TempFolder staging(parent, ".assay-");
    create_file(staging.path() / "new", bytes);
    fs::rename(staging.path() / "new", path);
    sync_folder(parent);
}

void sync_folder(const fs::path& path) {
    if (const Descriptor folder = open_file(path, O_RDONLY | O_DIRECTORY)) fsync(folder.get());
}

bool stays_inside(std::string_view name) {
    const std::vector<std::string> parts = split(name, "/");
    const auto is_plain = [](const std::string& part) {
        return part != "." && part != ".." && part.find('\0') == std::string::npos;
    };
    return !parts.empty() && join(parts, "/") == name && std::ranges::all_of(parts, is_plain);
}

}  // namespace assay::report
