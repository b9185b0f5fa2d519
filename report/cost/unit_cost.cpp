#include "report/cost/unit_cost.h"

#include <cmath>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/cost/job_unit_cost.h"

namespace assay::report {
namespace {

struct PricedWork {
    const char* metric;
    const char* probe;
    const char* source_metric;
    double amount;
    const char* unit;
};

// Of two rows with one metric, the first that was measured counts.
constexpr std::array priced_work{
    PricedWork{"per-pflop", probes::job_lu.name, "fp64", 1e15, "PFLOP"},
    PricedWork{"per-pflop", probes::cpu_gemm.name, "fp64", 1e15, "PFLOP"},
    PricedWork{"per-tb-moved", probes::memory_bandwidth.name, "triad", 1e12, "TB"},
    PricedWork{"per-million-io", probes::disk_iops.name, "randread-4k", 1e6, "million I/O"},
    PricedWork{"per-pflop-gemm", probes::cpu_gemm.name, "fp64", 1e15, "PFLOP"},
    PricedWork{"per-pflop-peak", probes::cpu_flops.name, "fp64", 1e15, "peak PFLOP"},
};

// Each is the sum over the GPUs.
constexpr std::array priced_gpu_work{
    PricedWork{"per-pflop-bf16", probes::gpu_gemm.name, "bf16", 1e15, "BF16 PFLOP"},
    PricedWork{"per-pflop-fp8", probes::gpu_gemm.name, "fp8", 1e15, "FP8 PFLOP"},
    PricedWork{"per-pflop-fp64", probes::gpu_gemm.name, "fp64", 1e15, "GPU FP64 PFLOP"},
    PricedWork{"per-tb-moved-gpu", probes::gpu_memory_bandwidth.name, "copy", 1e12, "TB of GPU memory"},
    PricedWork{"per-pflop-bf16", probes::xla_gemm.name, "bf16", 1e15, "BF16 PFLOP"},
    PricedWork{"per-pflop-fp8", probes::xla_gemm.name, "fp8", 1e15, "FP8 PFLOP"},
    PricedWork{"per-tb-moved-gpu", probes::xla_memory_bandwidth.name, "copy", 1e12, "TB of GPU memory"},
};

// The result for the whole node, or else for the best disk. Of imported runs at several queue depths, the best
// is used.
const Measurement* basis_of(const Report& report, const PricedWork& work) {
    // HPL's output does not say how many hosts the price must pay for.
    if (work.probe == probes::job_lu && !report.run.imported.empty()) return nullptr;
    const auto merit = [](const Measurement* m) { return std::pair(m->subject == whole_node, m->value); };
    const Measurement* best = nullptr;
    for (const Measurement* m : report.results(work.probe, work.source_metric)) {
        if (!is_priceable(*m)) continue;
        if (m->subject != whole_node && family_of(m->probe) != Family::disk) continue;
        if (family_of(m->probe) != Family::disk) return m;
        if (best == nullptr || merit(m) > merit(best)) best = m;
    }
    return best;
}

void add_cost_over_gpus(const Report& report, const PricedWork& work, double per_second, const Price& price,
                        std::vector<Cost>& costs) {
    const bool is_gemm = work.probe == probes::gpu_gemm || work.probe == probes::xla_gemm;
    std::map<std::string, const Measurement*> gpus;  // A GPU that was measured again counts once.
    for (const Measurement* m : report.results(work.probe, work.source_metric)) {
        // Neither a burst nor another tool's variant of the test counts.
        if (is_gemm ? !contains(to_text(m->params), "mode=sustained") : !m->params.empty()) continue;
        // Leaving out a disturbed GPU would charge the whole price to the other GPUs' work.
        if (m->has(Mark::disturbed)) return;
        if (is_priceable(*m) && m->subject != whole_node) gpus[m->subject] = m;
    }
    if (gpus.empty()) return;
    double rate = 0;
    for (const auto& [gpu, m] : gpus) rate += m->value.value_or(0);
    const Measurement& first = *gpus.begin()->second;
    costs.push_back({work.metric, per_second * work.amount / rate, price.currency + "/" + work.unit, price,
                     fmt::format("{} {}{} of {}", work.probe, work.source_metric, is_gemm ? " sustained," : "",
                                 counted(gpus.size(), "GPU")),
                     first.phase, first.marks});
}

// Each GPU in scope bears its share of the price, so one that gave no result adds nothing to the work bought.
void add_gpu_costs(const Report& report, const Price& price, std::vector<Cost>& costs) {
    const std::vector<Gpu>& gpus = report.inventory.gpus;
    const bool on_a_slice = std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.slice.has_value(); });
    const std::optional<GpusPriced> priced = gpus_priced(report, price);
    if (!priced || (on_a_slice && price.source)) return;  // A sheet prices whole GPUs.
    const double per_second = price.per_hour / 3600 * priced->share_in_scope;
    if (!gpus.empty() && !on_a_slice)
        costs.push_back({"per-gpu-hour", price.per_hour / priced->bought, price.currency + "/GPU-hour", price,
                         "inventory.gpus"});
    for (const PricedWork& work : priced_gpu_work) add_cost_over_gpus(report, work, per_second, price, costs);
    for (const Measurement* m : report.results(probes::nccl_step, "time")) {
        if (m->subject != whole_node || !is_priceable(*m)) continue;
        costs.push_back({"per-step", per_second * m->value.value_or(0), price.currency + "/step", price,
                         "nccl.step time of node", m->phase, m->marks});
        break;
    }
}

}  // namespace

bool is_basis_of_a_cost(const Measurement& m) {
    const auto is_source = [&](const PricedWork& work) {
        return m.probe == work.probe && m.metric == work.source_metric;
    };
    if (std::ranges::any_of(priced_gpu_work, is_source)) return true;
    if (m.subject != whole_node && family_of(m.probe) != Family::disk) return false;
    return m.probe == probes::job_command || m.probe == probes::nccl_step || m.probe == probes::xla_step ||
           std::ranges::any_of(priced_work, is_source);
}

// What is closest to the buyer's own work comes first.
std::vector<Cost> unit_costs(const Report& report, const Price& price) {
    const double per_second = price.per_hour / 3600;
    std::vector<Cost> costs = job_unit_costs(report, price);
    add_gpu_costs(report, price, costs);
    for (const PricedWork& work : priced_work) {
        const Measurement* m = basis_of(report, work);
        if (m == nullptr || std::ranges::count(costs, work.metric, &Cost::metric) > 0) continue;
        costs.push_back({work.metric, per_second * work.amount / m->value.value_or(0),
                         price.currency + "/" + work.unit, price,
                         fmt::format("{} {} of {}", m->probe, m->metric, m->subject), m->phase, m->marks});
    }
    costs.push_back({"run", per_second * report.run.seconds, price.currency, price, "run.seconds"});
    return costs;
}

double parse_price(std::string_view text) {
    std::string number = lower(trim(text));
    if (number.starts_with('$')) number.erase(0, 1);
    for (const std::string_view suffix : {"/h", "/hr", "/hour"}) {
        if (number.ends_with(suffix)) number.resize(number.size() - suffix.size());
    }
    number = trim(number);
    if (const auto comma = number.find(','); comma != std::string::npos && !contains(number, ".")) {
        if (number.size() - comma == 4 && !number.starts_with("0,")) {
            throw InputError("'{}' is ambiguous. Write it with a decimal point and no comma.", text);
        }
        number[comma] = '.';
    }
    const double price = parse_number<double>(number).value_or(0);
    if (!std::isfinite(price) || price <= 0) {
        throw InputError(
            "'{}' is not a price. Give the price of one hour as a number above zero, such as 1.50.", text);
    }
    return price;
}

}  // namespace assay::report
