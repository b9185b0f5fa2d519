#include "report/console/console_report.h"

#include <lzma.h>

#include "report/base/json.h"
#include "report/console/frames.h"
#include "report/input/decode.h"
#include "report/record/report.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

constexpr std::size_t most_unpacked = 64U << 20U;

// Each file is its name, a NUL, its size in decimal, a NUL and its bytes; and the whole is compressed with xz.
std::string pack(const Files& files) {
    std::string plain;
    for (const auto& [name, bytes] : files)
        plain += fmt::format("{}{}{}{}{}", name, '\0', bytes.size(), '\0', bytes);
    std::string packed(lzma_stream_buffer_bound(plain.size()), '\0');
    std::size_t size = 0;
    if (lzma_easy_buffer_encode(6, LZMA_CHECK_CRC32, nullptr, octets(plain), plain.size(),
                                writable_octets(packed), &size, packed.size()) != LZMA_OK)
        throw std::runtime_error("liblzma cannot compress the report");
    return packed.substr(0, size);
}

// Empty unless it is xz, and within bounds.
std::string decompressed(const std::string& packed) {
    for (std::size_t room = 1U << 20U; room <= most_unpacked; room *= 8) {
        std::string plain(room, '\0');
        std::uint64_t memory = most_unpacked;
        std::size_t used = 0, size = 0;
        if (lzma_stream_buffer_decode(&memory, 0, nullptr, octets(packed), &used, packed.size(),
                                      writable_octets(plain), &size, room) == LZMA_OK)
            return plain.substr(0, size);
    }
    return "";
}

Files unpack(const std::string& packed, const std::string& source) {
    const std::string plain = decompressed(packed);
    std::string_view left = plain;
    bool valid = true;
    const auto field = [&] {
        const std::string_view text = left.substr(0, left.find('\0'));
        left.remove_prefix(std::min(text.size() + 1, left.size()));
        return std::string(text);
    };
    Files files;
    while (valid && !left.empty()) {
        const std::string name = field();
        const std::size_t length = parse_number<std::size_t>(field()).value_or(most_unpacked);
        valid = stays_inside(name) && length <= left.size();
        files[name] = left.substr(0, length);
        left.remove_prefix(std::min(length, left.size()));
    }
    if (!valid || !files.contains(report_file))
        throw InputError(
            "{}: its lines do not contain a report that Assay wrote. Check where the log came from.", source);
    return files;
}

struct Cut {
    const char* what;
    void (*make)(Report&);
};

// The least important data is cut first. The verdict's result, the run and the node always stay.
constexpr std::array cuts{
    Cut{"time series", [](Report& r) { r.series.clear(); }},
    Cut{"samples",
        [](Report& r) {
            for (Measurement& m : r.measurements) m.samples.clear();
        }},
    Cut{"counters", [](Report& r) { r.counters.clear(); }},
    Cut{"tuning changes", [](Report& r) { r.tuning.clear(); }},
    Cut{"PCI devices", [](Report& r) { r.inventory.pci.clear(); }},
    Cut{"the other phase",
        [](Report& r) {
            std::erase_if(r.measurements,
                          [phase = r.final_phase()](const Measurement& m) { return m.phase != phase; });
        }},
    Cut{"results of single parts",
        [](Report& r) {
            std::erase_if(r.measurements, [](const Measurement& m) { return m.subject != whole_node; });
            r.expectations.clear();
        }},
    Cut{"all results and devices",
        [](Report& r) {
            r = {.schema = r.schema,
                 .run = r.run,
                 .node = r.node,
                 .inventory = {.cpu = r.inventory.cpu},
                 .verdict = r.verdict};
            r.run.owed.clear();
        }},
    Cut{"all findings but the 20 worst",
        [](Report& r) { r.verdict.findings.resize(std::min<std::size_t>(r.verdict.findings.size(), 20)); }}};

bool fits(const std::string& text) {
    return text.size() + static_cast<std::size_t>(std::ranges::count(text, '\n')) <= console_budget;
}

}  // namespace

std::string console_report(const Files& files, const std::function<void(Files&)>& reseal) {
    const auto alone = [&](const std::string& json) {
        Files few{{report_file, json}};
        reseal(few);
        return as_frames(pack(few));
    };
    std::string text = as_frames(pack(files));
    if (fits(text)) return text;
    text = alone(files.at(report_file));
    Report report = parse_report(files.at(report_file), report_file);
    for (const Cut& cut : cuts) {
        if (fits(text)) return text;
        const std::string before = report_json(report);
        cut.make(report);
        if (report_json(report) == before) continue;
        report.run.omitted.emplace_back(cut.what);
        text = alone(report_json(report));
    }
    if (!fits(text)) throw InputError("The report does not fit on the console. Use shorter labels.");
    return text;
}

bool holds_console_report(const std::string& text) { return contains(text, frame_mark); }

Files recover_console_report(const std::string& log, const std::string& source) {
    return unpack(from_frames(plain_text(log), source), source);
}

void import_console_report(const std::string& text, const fs::path& log, const fs::path& folder) {
    const Files files = recover_console_report(text, log.string());
    const TempFolder trial;
    write_folder(trial.path() / "report", files);
    if (const auto problems = verify_folder(trial.path() / "report", {}).problems; !problems.empty())
        throw InputError("{}: its report is not intact: {}. Do not rely on it.", log.string(),
                         problems.front());
    write_folder(folder, files);
}

}  // namespace assay::report
