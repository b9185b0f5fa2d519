#include "suite/plan/xla_steps.h"

#include <random>

#include "report/base/text.h"
#include "report/catalog/accelerators.h"

namespace assay::suite {
namespace {

XlaTarget target_for(const Gpu& gpu) {
    if (const XlaModel* model = xla_model(gpu.vendor, gpu.device_id))
        return {model->platform, {}, model->fp8, model->bf16_peak, model->jax_devices};
    const bool has_fp8 = parse_number<double>(gpu.compute_capability.value_or("")) >= 8.9;
    return {.platform = "cuda", .fp8 = has_fp8 ? "float8_e4m3fn" : ""};
}

// A TPU of some generations has no kernel driver until its runtime binds one.
std::optional<GpuProblem> why_unusable(const Gpu& gpu) {
    if (gpu.slice) return GpuProblem{Cause::not_applicable, "it needs a whole GPU"};
    if (gpu.problem || gpu.driver || target_for(gpu).platform == "tpu") return gpu.problem;
    return GpuProblem{Cause::driver_missing, "it is on the PCI bus but has no driver"};
}

// Below the ports that the kernel hands out by itself. The Neuron runtime takes the next one too.
int coordinator_port() {
    std::random_device random;
    return std::uniform_int_distribution(20000, 32000)(random);
}

// The worker must know every device that JAX shows, to tell which is which. One without a subject is not
// measured.
void add_waived(const Selection& selection, const Gpu& measured, std::vector<XlaDevice>& devices) {
    for (const Gpu& gpu : selection.waived_xla_devices) {
        if (!why_unusable(gpu) && target_for(gpu) == target_for(measured)) devices.push_back({"", gpu.address});
    }
    std::ranges::stable_sort(devices, {}, &XlaDevice::address);
}

}  // namespace

void select_xla_devices(const std::vector<Gpu>& gpus, Selection& selection) {
    for (const Gpu& gpu : gpus) {
        if (gpu.left_out || xla_model(gpu.vendor, gpu.device_id) == nullptr) continue;
        (gpu.xla_platform ? selection.xla_devices : selection.waived_xla_devices).push_back(gpu);
    }
}

Step xla_step(const Probe& probe, Job job, const Selection& selection) {
    Step step{probe.name};
    const auto skip_device = [&](const std::string& subject, const GpuProblem& why) {
        for (const std::string& metric : job.metrics)
            step.skipped.emplace_back(missing_result(job, metric, Outcome::skipped, why.cause, why.reason))
                .subject = subject;
    };
    const std::vector<Gpu>& devices = selection.xla_devices.empty() ? selection.gpus : selection.xla_devices;
    if (!devices.empty()) job.xla = target_for(devices.front());
    for (const Gpu& gpu : devices) {
        if (const auto why = why_unusable(gpu)) {
            // A host's own run reports its devices.
            if (selection.stage != Stage::group) skip_device(gpu.subject(), *why);
        } else if (target_for(gpu) != target_for(devices.front())) {
            skip_device(gpu.subject(), {Cause::misconfigured,
                                        "one run measures one model of accelerator; waive the "
                                        "others with --waive ADDRESS"});
        } else {
            job.xla.devices.push_back({gpu.subject(), gpu.address});
        }
    }
    if (!devices.empty() && job.xla.devices.empty()) return step;
    if (!devices.empty()) add_waived(selection, devices.front(), job.xla.devices);
    if (selection.stage == Stage::group) {
        job.gpus_of_host = selection.gpus_of_host;
        job.group = selection.group;
        job.group.ranks_per_host = 1;
        job.xla.port = coordinator_port();
        if (job.group.hosts.size() < 2) {
            skip_device(whole_node, {Cause::peer_lost, "fewer than two hosts answered"});
            return step;
        }
        if (std::ranges::count(job.xla.devices, "", &XlaDevice::subject) > 0) {
            skip_device(whole_node, {Cause::misconfigured,
                                     "a waived accelerator would take part; leave its host out of the group"});
            return step;
        }
    }
    step.jobs.push_back(job);
    return step;
}

}  // namespace assay::suite
