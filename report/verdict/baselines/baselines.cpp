#include "report/verdict/baselines/baselines.h"

#include <cmath>

#include "report/base/error.h"
#include "report/base/files.h"
#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/input/document.h"
#include "report/input/quantity.h"
#include "report/verdict/baselines/built_in.h"

namespace assay::report {
namespace {

constexpr const char* baseline_example =
    R"(Under a table such as ["gpu 10de:2330"], write "gpu.gemm bf16" = "500 TFLOP/s".)";

std::string part_key(const std::string& part) { return lower(join(split(part, " \t"), " ")); }

Baseline baseline_named(const std::string& part, const std::string& result) {
    const std::vector<std::string> words = split(lower(result), " \t");
    const std::string kind = part.substr(0, part.find(' '));
    std::vector<std::string> known;
    for (const BaselineKind& row : baseline_kinds()) {
        if (kind != row.part || kind == part) continue;
        for (const std::string& metric : split(row.metrics, " ")) {
            if (words == std::vector<std::string>{row.probe, metric})
                return {part, row.probe, metric, row.unit};
            known.push_back(row.probe + (" " + metric));
        }
    }
    if (known.empty())
        throw InputError("'{}' is not a part. Use the name that the no-baseline finding gives. {}", part,
                         baseline_example);
    throw InputError("A {} cannot have a baseline for '{}'. {}", kind, result, suggest(result, known));
}

double amount_in(const std::string& text, Unit unit) {
    const Quantity quantity = parse_quantity(text);
    if (quantity.unit != unit || quantity.value <= 0)
        throw InputError("'{}' cannot be used. Give an amount above zero, in {}.", text, name_of(unit));
    return quantity.value;
}

void set_baseline_field(Baseline& baseline, const std::string& field, const std::string& value) {
    if (field == "mark") {
        if (baseline.mark > 0) throw InputError("This pass mark is given twice. Keep one.");
        baseline.mark = amount_in(value, baseline.unit);
    } else if (field == "best") {
        baseline.best = amount_in(value, baseline.unit);
    } else if (field == "coarse") {
        const std::optional<bool> coarse = parse_boolean(value);
        if (!coarse) throw InputError("coarse cannot be '{}'. Write true or false.", value);
        baseline.coarse = *coarse;
    } else if (field == "source") {
        baseline.source = value;
    } else {
        throw InputError("A baseline has no field '{}'. {}", field,
                         suggest(field, {"mark", "best", "coarse", "source"}));
    }
}

}  // namespace

const std::vector<BaselineKind>& baseline_kinds() {
    using enum Unit;
    static const std::vector<BaselineKind> kinds{
        {"cpu", probes::cpu_flops.name, "fp64 fp32", flops},
        {"cpu", probes::cpu_flops.name, "clock", hertz},
        {"cpu", probes::cpu_gemm.name, "fp64", flops},
        {"cpu", probes::memory_bandwidth.name, "triad", bytes_per_second},
        {"gpu", probes::gpu_flops.name, "fp64 fp32", flops},
        {"gpu", probes::gpu_gemm.name, "fp64 tf32 fp16 bf16 fp8", flops},
        {"gpu", probes::gpu_memory_bandwidth.name, "copy read write", bytes_per_second},
        {"gpu", probes::gpu_transfer.name, "to-device to-host", bytes_per_second},
        {"gpu", probes::gpu_peer.name, "bandwidth", bytes_per_second},
        {"gpu", "nvlink", "one-way", bytes_per_second},  // No probe: the rate of one link, for derived marks.
        {"gpu", probes::xla_gemm.name, "bf16 fp8", flops},
        {"gpu", probes::xla_memory_bandwidth.name, "copy", bytes_per_second},
        {"gpu", probes::xla_transfer.name, "to-device to-host", bytes_per_second},
        {"gpus", probes::xla_allreduce.name, "bus-bandwidth", bytes_per_second},
        {"gpus", probes::nccl_allreduce.name, "bus-bandwidth", bytes_per_second},
        {"port", probes::rdma_verbs.name, "write-bandwidth", bytes_per_second},
        {"port", probes::fabric_messages.name, "one-way", bytes_per_second},
        {"drive", probes::disk_iops.name, "randread-4k", ops_per_second},
        {"drive", probes::disk_bandwidth.name, "read", bytes_per_second},
    };
    return kinds;
}

Baselines parse_baselines(const std::string& text, const std::string& source) {
    Baselines baselines;
    std::vector<std::string> places;
    std::map<std::string, std::size_t> known;
    for (const Entry& entry : parse_document(text, source, Empties::refused)) {
        try {
            if (entry.path.size() < 2 || entry.path.size() > 3)
                throw InputError("'{}' is out of place. {}", join(entry.path, "."), baseline_example);
            const Baseline named = baseline_named(part_key(entry.path[0]), entry.path[1]);
            const auto [found, is_new] =
                known.emplace(join({named.part, named.probe, named.metric}, "\n"), baselines.size());
            if (is_new) {
                // A report is for others to read, so it names the file without its folder.
                baselines.emplace_back(named).source =
                    fs::path(source).filename().string() + entry.place.substr(source.size());
                places.push_back(entry.place);
            }
            set_baseline_field(baselines[found->second],
                               entry.path.size() == 2 ? "mark" : canonical_name(entry.path[2]), entry.value);
        } catch (const InputError& error) {
            throw InputError("{}: {}", entry.place, error.what());
        }
    }
    for (std::size_t i = 0; i < baselines.size(); ++i) {
        const Baseline& baseline = baselines[i];
        if (baseline.mark <= 0 || baseline.mark > baseline.best.value_or(baseline.mark))
            throw InputError(
                "{}: {} {} needs a mark, and the mark must not be higher than 'best'. Add or correct it.",
                places[i], baseline.probe, baseline.metric);
    }
    if (baselines.empty()) throw InputError("{}: this file holds no baseline. {}", source, baseline_example);
    return baselines;
}

Baselines load_baselines(const std::string& file) {
    return parse_baselines(read_file(file, written_limit), file);
}

std::string baselines_text(const Baselines& baselines) {
    std::string text, part;
    for (const Baseline& b : baselines) {
        if (std::exchange(part, b.part) != b.part) text += fmt::format("\n[{}]\n", toml_string(b.part));
        text +=
            fmt::format("\"{} {}\" = {{ mark = \"{}\", best = \"{}\", source = {} }}\n", b.probe, b.metric,
                        scaled(b.mark, b.unit), scaled(b.best.value_or(b.mark), b.unit), toml_string(b.source));
    }
    return text;
}

const Baselines& built_in_baselines() {
    static const Baselines all = [] {
        Baselines baselines;
        for (const auto& [name, text] : built_in_baseline_files)
            std::ranges::move(parse_baselines(text, name), back_inserter(baselines));
        return baselines;
    }();
    return all;
}

std::optional<std::string> built_in_gpu_model(const std::string& pci_id) {
    const std::string heading = fmt::format("\n[\"gpu {}\"]  # ", pci_id);
    for (const auto& file : built_in_baseline_files) {
        const std::string_view text = file.second;
        if (const std::size_t at = text.find(heading); at != std::string_view::npos) {
            const std::string_view rest = text.substr(at + heading.size());
            return trim(rest.substr(0, rest.find('\n')));
        }
    }
    return std::nullopt;
}

const Baseline* find_baseline(const Baselines& baselines, const std::string& part, const std::string& probe,
                              const std::string& metric) {
    const std::string key = part_key(part);
    const auto found = std::find_if(baselines.rbegin(), baselines.rend(), [&](const Baseline& b) {
        return b.metric == metric && b.probe == probe && b.part == key;
    });
    return found == baselines.rend() ? nullptr : &*found;
}

// Most published rates are bursts, so the mark keeps a margin from both the lowest result and half of the best,
// where possible. Where healthy results differ by more than a factor of two, a false reject is the worse
// mistake.
double mark_between(double lowest, double best) {
    if (0.55 * best <= 0.85 * lowest) return std::sqrt(0.55 * best * 0.85 * lowest);
    return 0.5 * best < lowest ? std::sqrt(0.5 * best * lowest) : 0.85 * lowest;
}

}  // namespace assay::report
