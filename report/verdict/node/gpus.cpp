#include "report/verdict/node/gpus.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/stats/vote.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

Finding unusable_gpu(const Report& report, const Gpu& gpu) {
    const auto finding = [&](const char* rule, const std::string& remedy,
                             Severity severity = Severity::incomplete) {
        return Finding{rule, severity, gpu.subject(), "This GPU was not measured: " + gpu.problem->reason,
                       remedy};
    };
    if (gpu.mig == true) {
        return finding(
            "gpu-mig",
            fmt::format(
                "Name one slice with --gpus, or turn MIG off with 'nvidia-smi -i {} -mig 0'. Assay never "
                "changes that mode.",
                gpu.address));
    }
    const bool newer = gpu.is_blackwell_or_later();
    switch (gpu.problem->cause) {
        case Cause::device_error:
            return finding("gpu-lost", "Reseat or replace the GPU, and check its power cables.",
                           Severity::reject);
        case Cause::driver_missing:
            return finding("gpu-driver-missing",
                           rebuild_or(report, newer, "Install and load NVIDIA's driver, and run again."));
        case Cause::not_built:
            return finding("gpu-worker-missing",
                           rebuild_or(report, newer,
                                      "Build Assay where the CUDA toolkit, nvml.h and NCCL are installed."));
        case Cause::permission:
            return finding("gpu-not-measured", "Give this user or container access to the GPU.");
        default:
            return finding(
                "gpu-not-measured",
                "Look for NVRM in the kernel log, and reset the GPU. In a container, pass the GPU in.");
    }
}

// A record of failure has a finding of its own. This looks for a GPU that has no record at all.
bool has_record_of(const Report& report, const std::string& probe, const Gpu& gpu, double usable) {
    const Phase phase = report.final_phase();
    return std::ranges::any_of(report.measurements, [&](const Measurement& m) {
        if (m.probe != probe || m.phase != phase) return false;
        if (Subject(m.subject).from() == gpu.subject()) return true;
        if (m.subject != whole_node) return false;
        if (!m.measured()) return true;
        const double teams = probe == probes::nccl_halves ? 2 : 1;
        return uses_nccl(probe) && teams * number_in(m.details, "ranks").value_or(0) >= usable;
    });
}

void check_gpu_coverage(const Report& report, const Gpu& gpu, Findings& findings) {
    const std::size_t usable = usable_gpus(report).size();
    std::vector<std::string> missed;
    for (const std::string& probe : report.run.required) {
        if (!is_gpu_probe(probe) || has_record_of(report, probe, gpu, static_cast<double>(usable))) continue;
        // Where the probe names the GPU that it left out, the others took part.
        const bool another_was_left =
            uses_nccl(probe) && std::ranges::any_of(report.measurements, [&](const auto& m) {
                return m.probe == probe && !m.measured() && m.cause != Cause::not_applicable &&
                       !is_of_unusable_gpu(report, m);
            });
        if (!another_was_left) missed.push_back(probe);
    }
    if (missed.empty()) return;
    findings.push_back({"gpu-not-measured", Severity::incomplete, gpu.subject(),
                        "This GPU has no results from " + some_of(missed),
                        "Run again, and let the run finish."});
}

// A fault that gives the same wrong bits each time passes a GPU's own repeat checks, so GPUs are compared with
// each other.
void compare_gpu_digests(const Report& report, Findings& findings) {
    const auto digest_group_of = [&](const Measurement& m) -> MaybeText {
        const Gpu* gpu = find_gpu(report, m.subject);
        if (gpu == nullptr) return std::nullopt;
        return join({m.metric, gpu->device_id, gpu->model.value_or(""), std::string(name_of(m.phase))}, " ");
    };
    std::set<std::string> said;
    for (const Measurement& m : wrong_digests_among(report.measurements, digest_group_of)) {
        if (!said.insert(m.subject).second) continue;
        findings.push_back({"wrong-result", Severity::reject, m.subject, m.probe + ": " + m.reason.value_or(""),
                            remedy_for(m)});
    }
}

void check_has_digest(const Report& report, const Gpu& gpu, Findings& findings) {
    bool multiplied = false, has_digest = false, lacks_one = false;
    for (const Measurement& m : report.measurements) {
        if (m.probe != probes::gpu_gemm || m.subject != gpu.subject() || !m.measured()) continue;
        multiplied = true;
        if (!m.params.contains("mode") || m.params.at("mode") != Scalar("sustained")) continue;
        (m.details.contains("digest") ? has_digest : lacks_one) = true;
    }
    if (!multiplied || (has_digest && !lacks_one)) return;
    findings.push_back(
        {"gpu-not-compared", Severity::incomplete, gpu.subject(),
         "This GPU's GEMM output has no digest, so it cannot be compared with that of identical GPUs",
         "Run gpu.gemm again, and let it finish."});
}

// Cards that share only PCIe may well lack peer access.
void check_peer_access(const Report& report, const Gpu& gpu, Findings& findings) {
    for (const Measurement& m : report.measurements) {
        if (m.probe != probes::gpu_peer || m.cause != Cause::not_applicable ||
            !Subject(m.subject).is(SubjectKind::pair) || Subject(m.subject).from() != gpu.subject())
            continue;
        if (nvlinks_between(report, m.subject)) {
            return findings.push_back(
                {"gpu-no-peer", Severity::incomplete, gpu.subject(),
                 "This GPU cannot access the memory of a GPU that it is connected to by NVLink",
                 "Check Fabric Manager, and that the driver allows peer access."});
        }
    }
}

// Also applies to a group's report, which has NCCL results but no GPU inventory.
void check_nccl_transport(const Report& report, Findings& findings) {
    const auto first = [&](const std::string& detail, const std::string& value) -> const Measurement* {
        for (const Measurement& m : report.measurements) {
            if (family_of(m.probe) != Family::nccl || !m.details.contains(detail)) continue;
            if (value.empty() || to_text(m.details.at(detail)) == value) return &m;
        }
        return nullptr;
    };
    if (const Measurement* m = first("fallback", "")) {
        findings.push_back({"nccl-socket-fallback", Severity::incomplete, m->subject,
                            "NCCL ran over sockets, though the hosts have a faster fabric: " +
                                to_text(m->details.at("fallback")),
                            "Fix that cause. If NCCL needs a network plug-in, pass --nccl-plugin to the run or "
                            "to image/build."});
    } else if (m = first("gpudirect", "no"); m != nullptr && m->details.contains("transport") &&
                                             m->details.at("transport") != Scalar("socket")) {
        findings.push_back(
            {"no-gpudirect",
             needs_gpudirect(report.inventory, report.node.platform.kind, report.order) ? Severity::incomplete
                                                                                        : Severity::warning,
             m->subject, "NCCL's traffic between hosts went through host memory instead of GPUDirect RDMA",
             report.run.image
                 ? "The image's kernel may be the cause. Install Assay's packages on the node's own operating "
                   "system, and run there."
                 : "Use NVIDIA's open kernel module or nvidia-peermem, and give each GPU a NIC near it."});
    }
}

}  // namespace

bool needs_gpudirect(const Inventory& inventory, PlatformKind platform, const std::optional<Order>& order) {
    constexpr const char* probe = probes::nccl_gpudirect.name;
    if (order &&
        std::ranges::count(order->probes, probe) + std::ranges::count(order->floors, probe, &Floor::probe) > 0)
        return true;
    std::set<std::string> adapters;
    for (const RdmaPort& port : inventory.rdma_ports) {
        if (!port.has_link() || !port.is_rail() || !port.address) continue;
        adapters.insert(port.address->substr(0, port.address->rfind('.')));
        const auto is_beside = [&](const Gpu& gpu) {
            return gpu.is_usable() && gpu.paths.contains(port.device) &&
                   gpu.paths.at(port.device) == "pcie-switch";
        };
        if (std::ranges::any_of(inventory.gpus, is_beside)) return true;
    }
    // A hypervisor may hide the switches. One adapter for each GPU implies that GPUDirect is intended.
    return platform != PlatformKind::bare_metal && inventory.gpus.size() > 1 &&
           adapters.size() >= inventory.gpus.size();
}

std::optional<int> nvlinks_between(const Report& report, const std::string& pair) {
    const std::vector<std::string> ends = split(pair, ">");
    const Gpu* from = ends.size() == 2 ? find_gpu(report, ends[0]) : nullptr;
    const Gpu* to = ends.size() == 2 ? find_gpu(report, ends[1]) : nullptr;
    if (from == nullptr || to == nullptr || !from->health) return std::nullopt;
    if (!from->paths.contains(ends[1]) || from->paths.at(ends[1]) != "nvlink") return std::nullopt;
    return static_cast<int>(std::ranges::count(from->health->nvlinks, to->address, &NvLink::remote));
}

MaybeText held_clock(const Report& report, const Gpu& gpu) {
    const Phase phase = report.final_phase();
    for (const GpuTelemetry& t : report.gpu_telemetry) {
        if (t.gpu != gpu.subject() || t.phase != phase || t.busy_samples < fewest_busy_samples) continue;
        const bool by_a_setting =
            t.throttled.contains("clock-setting") && 2 * t.throttled.at("clock-setting") > t.samples;
        if (by_a_setting && t.mean_sm_hz && *t.mean_sm_hz < limits::held_clock * gpu.max_sm_hz.value_or(0))
            return fmt::format("a setting locks its clock at {:.0f} MHz, and its maximum is {:.0f} MHz",
                               *t.mean_sm_hz / 1e6, *gpu.max_sm_hz / 1e6);
    }
    return std::nullopt;
}

std::vector<const Gpu*> usable_gpus(const Report& report) {
    std::vector<const Gpu*> gpus;
    for (const Gpu& gpu : report.inventory.gpus) {
        if (gpu.is_usable()) gpus.push_back(&gpu);
    }
    return gpus;
}

bool is_power_capped(const Gpu& gpu) {
    return gpu.power_limit_watts && *gpu.power_limit_watts + 1 < gpu.default_power_limit_watts;
}

MaybeText gpu_excuse(const Report& report, const std::string& subject) {
    const Gpu* gpu = find_gpu(report, subject);
    if (MaybeText why = gpu != nullptr ? held_clock(report, *gpu) : std::nullopt) return why;
    if (gpu != nullptr && gpu->slice) return "the other slices of its GPU share its power and its host link";
    if (gpu == nullptr || !is_power_capped(*gpu) || intends(report, "gpu-power-limit")) return std::nullopt;
    return fmt::format("its power is capped at {:.0f} W, and its default is {:.0f} W",
                       gpu->power_limit_watts.value_or(0), gpu->default_power_limit_watts.value_or(0));
}

std::string rebuild_or(const Report& report, bool needs_own_packages, const std::string& otherwise) {
    if (!report.run.image) return otherwise;
    if (report.inventory.cpu.is_arm())
        return std::string("The arm64 image cannot drive NVIDIA's GPUs. ") + use_the_vendors_system;
    return fmt::format(
        "Rebuild the image with 'image/build --nvidia{}'. For a network boot, give assay.nvidia-url.",
        needs_own_packages ? " --nvidia-packages SOURCE" : "");
}

bool is_of_unusable_gpu(const Report& report, const Measurement& m) {
    return is_gpu_probe(m.probe) && m.outcome == Outcome::skipped &&
           std::ranges::any_of(report.run.required, is_gpu_probe) &&
           std::ranges::any_of(report.inventory.gpus, [&](const Gpu& gpu) {
               return gpu.is_nvidia() && gpu.problem && gpu.subject() == m.subject;
           });
}

void check_gpus(const Report& report, Findings& findings) {
    check_nccl_transport(report, findings);
    compare_gpu_digests(report, findings);
    const bool asked = std::ranges::any_of(report.run.required, is_gpu_probe);
    const bool imported = !report.run.imported.empty();
    if (asked || imported) check_gpu_set(report, findings);
    if (asked) check_imex(report, findings);
    for (const Gpu& gpu : report.inventory.gpus) {
        if (gpu.left_out || gpu.xla_platform) continue;
        if (imported) {
            check_gpu_health(report, gpu, findings);
            check_gpu_links(report, gpu, findings);
        } else if (asked && gpu.is_nvidia() && gpu.problem) {
            findings.push_back(unusable_gpu(report, gpu));
        } else if (asked && gpu.is_nvidia()) {
            check_gpu_coverage(report, gpu, findings);
            check_has_digest(report, gpu, findings);
            check_gpu_health(report, gpu, findings);
            check_gpu_links(report, gpu, findings);
            check_peer_access(report, gpu, findings);
            if (const MaybeText why = held_clock(report, gpu)) {
                findings.push_back(
                    {"gpu-clock-held", Severity::incomplete, gpu.subject(),
                     "This GPU's speed cannot be judged, because " + *why,
                     "Unlock the clock with 'nvidia-smi -rgc' and 'nvidia-smi -rac', and run again."});
            }
        } else if (report.run.only.empty() && !report.run.between_only &&
                   std::ranges::count(report.inventory.untestable, gpu.address, &Untestable::address) == 0) {
            // It would be misleading to accept a GPU server without measuring its GPUs.
            findings.push_back({"gpu-not-measured", Severity::incomplete, gpu.subject(),
                                fmt::format("The {} {}was not measured", gpu_model_name(gpu),
                                            gpu.driver ? "" : "has no driver, and "),
                                gpu.is_nvidia() ? "Run again, with the gpu probes."
                                                : "Assay cannot measure this GPU. For a verdict on the "
                                                  "rest of the machine, add --only '*'."});
        }
    }
}

}  // namespace assay::report
