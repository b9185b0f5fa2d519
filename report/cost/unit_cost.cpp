#include "report/cost/unit_cost.h"

#include <cmath>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/catalog/probes.h"

namespace assay::report {
namespace {

struct PricedWork {
    const char* metric;
    const char* probe;
    const char* source_metric;
    double amount;
    const char* unit;
};

constexpr std::array priced_work{
    PricedWork{"per-pflop", probes::cpu_flops.name, "fp64", 1e15, "PFLOP"},
    PricedWork{"per-pflop-gemm", probes::cpu_gemm.name, "fp64", 1e15, "PFLOP"},
    PricedWork{"per-tb-moved", probes::memory_bandwidth.name, "triad", 1e12, "TB"},
    PricedWork{"per-million-io", probes::disk_iops.name, "randread-4k", 1e6, "million I/O"},
};

// An emulated result is priced, and so is one that was CPU-bound or that may be a burst.
// The cost keeps the mark.
bool is_priceable(const Measurement& m) {
    const auto is_allowed = [](Mark mark) {
        return mark == Mark::emulated || mark == Mark::cpu_bound || mark == Mark::short_run;
    };
    return std::ranges::all_of(m.marks, is_allowed) && m.value > 0;
}

// The result for the whole node, or else for the best disk. Of imported runs at several queue depths, the best
// is used.
const Measurement* basis_of(const Report& report, const PricedWork& work) {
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

// How many GPUs the price buys. For a run that left some out, only a price sheet or a label can say.
std::optional<double> gpus_bought(const Report& report, const Price& price) {
    const std::vector<Gpu>& gpus = report.inventory.gpus;
    const auto is_whole = [](const Gpu& gpu) { return !gpu.left_out; };
    if (std::ranges::all_of(gpus, is_whole)) return gpus.size();
    const auto label = report.run.labels.find("gpus");
    if (const auto count =
            label != report.run.labels.end() ? parse_number<unsigned>(trim(label->second)) : std::nullopt;
        count > 0U)
        return count;
    return price.source ? std::optional<double>(gpus.size()) : std::nullopt;
}

// Each GPU in scope bears its share of the price, so one that gave no result adds nothing to the work bought.
void add_gpu_costs(const Report& report, const Price& price, std::vector<Cost>& costs) {
    const std::vector<Gpu>& gpus = report.inventory.gpus;
    const bool on_a_slice = std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.slice.has_value(); });
    const std::optional<double> bought = gpus_bought(report, price);
    if (!bought || (on_a_slice && price.source)) return;  // A sheet prices whole GPUs.
    const auto in_scope =
        static_cast<double>(std::ranges::count_if(gpus, [](const Gpu& gpu) { return !gpu.left_out; }));
    const double per_second = price.per_hour / 3600 * (gpus.empty() ? 1 : in_scope / *bought);
    if (!gpus.empty() && !on_a_slice)
        costs.push_back(
            {"per-gpu-hour", price.per_hour / *bought, price.currency + "/GPU-hour", price, "inventory.gpus"});
    std::map<std::string, const Measurement*> sustained;  // A GPU that was measured again counts once.
    for (const Measurement* m : report.results(probes::gpu_gemm, "bf16")) {
        const bool is_sustained = m->params.contains("mode") && m->params.at("mode") == Scalar("sustained");
        // Leaving out a disturbed GPU would charge the whole price to the other GPUs' work.
        if (is_sustained && m->has(Mark::disturbed)) {
            sustained.clear();
            break;
        }
        if (is_sustained && is_priceable(*m) && m->subject != whole_node) sustained[m->subject] = m;
    }
    if (!sustained.empty()) {
        double flops = 0;
        for (const auto& [gpu, m] : sustained) flops += m->value.value_or(0);
        const Measurement& first = *sustained.begin()->second;
        costs.push_back({"per-pflop-bf16", per_second * 1e15 / flops, price.currency + "/BF16 PFLOP", price,
                         "gpu.gemm bf16 sustained, of " + counted(sustained.size(), "GPU"), first.phase,
                         first.marks});
    }
    for (const Measurement* m : report.results(probes::nccl_step, "time")) {
        if (m->subject != whole_node || !is_priceable(*m)) continue;
        costs.push_back({"per-step", per_second * m->value.value_or(0), price.currency + "/step", price,
                         "nccl.step time of node", m->phase, m->marks});
        break;
    }
}

}  // namespace

bool is_basis_of_a_cost(const Measurement& m) {
    if (m.probe == probes::gpu_gemm) return m.metric == "bf16";
    if (m.subject != whole_node && family_of(m.probe) != Family::disk) return false;
    return m.probe == probes::job_command || m.probe == probes::nccl_step ||
           std::ranges::any_of(priced_work, [&](const PricedWork& work) {
               return m.probe == work.probe && m.metric == work.source_metric;
           });
}

std::vector<Cost> unit_costs(const Report& report, const Price& price) {
    const double per_second = price.per_hour / 3600;
    std::vector<Cost> costs;
    for (const PricedWork& work : priced_work) {
        const Measurement* m = basis_of(report, work);
        if (m == nullptr) continue;
        costs.push_back({work.metric, per_second * work.amount / m->value.value_or(0),
                         price.currency + "/" + work.unit, price,
                         fmt::format("{} {} of {}", m->probe, m->metric, m->subject), m->phase, m->marks});
    }
    for (const Measurement* m : report.results(probes::job_command, "wall-time")) {
        if (!is_priceable(*m)) continue;
        if (m->subject != whole_node) continue;  // A group's job is priced in the group's report.
        const double cost = per_second * m->value.value_or(0);
        const std::string unit = m->params.contains("unit") ? to_text(m->params.at("unit")) : "units";
        const std::string basis = "job.command wall-time";
        costs.push_back({"per-job", cost, price.currency + "/job", price, basis, m->phase, m->marks});
        costs.push_back({"per-million-units", cost * 1e6 / number_in(m->params, "units").value_or(1),
                         price.currency + "/million " + unit, price, basis, m->phase, m->marks});
    }
    add_gpu_costs(report, price, costs);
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
