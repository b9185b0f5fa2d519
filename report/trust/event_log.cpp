#include "report/trust/event_log.h"

#include <tss2/tss2_tpm2_types.h>

#include <map>
#include <utility>

#include "report/base/error.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

void expect_of_log(bool holds, const char* otherwise) {
    if (!holds) throw InputError("the firmware's event log {}", otherwise);
}

class LogReader {
public:
    explicit LogReader(std::string_view bytes) : left_(bytes) {}

    std::string_view take(std::size_t count) {
        expect_of_log(count <= left_.size(), "is cut short");
        const std::string_view taken = left_.substr(0, count);
        left_.remove_prefix(count);
        return taken;
    }
    // Little-endian.
    std::uint32_t number(std::size_t width) {
        const std::string_view bytes = take(width);
        std::uint32_t value = 0;
        for (std::size_t i = width; i-- > 0;) value = value << 8U | static_cast<unsigned char>(bytes[i]);
        return value;
    }
    bool done() const { return left_.empty(); }

private:
    std::string_view left_;
};

// The log's first event is in the old format, and lists the size of each bank's digests.
std::map<std::uint32_t, std::uint32_t> read_log_header(LogReader& log) {
    log.take(28);
    LogReader header(log.take(log.number(4)));
    expect_of_log(header.take(16).starts_with("Spec ID Event03"), "is not that of a TPM 2.0");
    header.take(8);
    std::map<std::uint32_t, std::uint32_t> sizes;
    for (std::uint32_t banks = header.number(4); banks > 0; --banks) {
        const std::uint32_t algorithm = header.number(2);
        sizes[algorithm] = header.number(2);
    }
    expect_of_log(sizes.contains(TPM2_ALG_SHA256), "has no SHA-256 bank");
    return sizes;
}

}  // namespace

std::vector<std::string> logged_digests(std::string_view log, int pcr) {
    constexpr std::uint32_t no_action = 3;
    LogReader reader(log);
    const auto sizes = read_log_header(reader);
    std::vector<std::string> digests;
    while (!reader.done()) {
        const bool is_ours = std::cmp_equal(reader.number(4), pcr);
        const bool extends = reader.number(4) != no_action;
        for (std::uint32_t count = reader.number(4); count > 0; --count) {
            const auto bank = sizes.find(reader.number(2));
            expect_of_log(bank != sizes.end(), "uses a PCR bank that its header does not list");
            const std::string_view digest = reader.take(bank->second);
            if (is_ours && extends && bank->first == TPM2_ALG_SHA256) digests.emplace_back(digest);
        }
        reader.take(reader.number(4));
    }
    return digests;
}

std::string replay(const std::vector<std::string>& digests) {
    std::string value(32, '\0');
    for (const std::string& digest : digests) value = sha256(value.append(digest));
    return value;
}

}  // namespace assay::report
