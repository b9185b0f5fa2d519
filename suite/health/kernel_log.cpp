#include "suite/health/kernel_log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace assay::suite {

LogSpan unbroken_span_of(const std::vector<std::string>& records) {
    std::optional<LogSpan> span;
    for (const std::string& record : records) {
        // A record's further lines start with a space.
        const std::vector<std::string> header = split(record.substr(0, record.find_first_of("; ")), ",");
        const auto number = header.size() > 2 ? parse_number<std::int64_t>(header[1]) : std::nullopt;
        if (!number) continue;
        span =
            LogSpan{span && *number > span->last && *number - 1 == span->last ? span->first : *number, *number};
    }
    return span.value_or(LogSpan{});
}

KernelLog::KernelLog(const Root& root) : log_(open_file(root / "dev/kmsg", O_RDONLY | O_NONBLOCK)) {
    if (!log_) source_.reason = "/dev/kmsg: " + last_error().message();
    source_.before = source_.after = log_ ? ReadStatus::read : ReadStatus::unread;
}

std::vector<std::string> KernelLog::earlier_records() { return read(false); }
std::vector<std::string> KernelLog::new_records() { return read(true); }

std::vector<std::string> KernelLog::read(bool during) {
    // A kernel that logs faster than this reads must not hold the supervisor up.
    const int most_reads = during ? 20000 : 1000000;
    std::vector<std::string> records;
    std::array<char, 8192> block{};
    for (int reads = 0; log_ && reads < most_reads; ++reads) {
        const ssize_t count = ::read(log_.get(), block.data(), block.size());
        if (count < 0 && errno == EPIPE) {
            if (during)
                source_ = {source_.name, ReadStatus::read, ReadStatus::unread,
                           "it overflowed, and lines were lost"};
            continue;
        }
        if (count <= 0) break;
        std::ranges::move(lines_.add({block.data(), static_cast<std::size_t>(count)}), back_inserter(records));
    }
    return records;
}

}  // namespace assay::suite
