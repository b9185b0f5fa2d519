#include "suite/inventory/imex.h"

#include <unistd.h>

#include "report/base/process.h"

namespace assay::suite {
namespace {

std::string state_of_service(const Root& root) {
    // It answers only where the service's command port is enabled.
    if (const auto control = find_program("nvidia-imex-ctl")) {
        const Finished asked = run_command({{*control, "-q"}}, 20);
        if (asked.ok()) return trim(asked.output) == "READY" ? "ready" : "not-ready";
    }
    for (const std::string& process : root.numbered("proc", "")) {
        if (root.text("proc/" + process + "/comm") == "nvidia-imex") return "running";
    }
    // Where the kernel's own first thread is hidden, so are other users' processes.
    return root.text("proc/2/comm") == "kthreadd" ? "not-seen" : "unknown";
}

}  // namespace

Imex read_imex(const Root& root) {
    const fs::path folder = "dev/nvidia-caps-imex-channels";
    const auto can_open = [&](const std::string& name) {
        return access((root / (folder / name)).c_str(), R_OK) == 0;
    };
    return {std::ranges::any_of(root.numbered(folder, "channel"), can_open), state_of_service(root)};
}

}  // namespace assay::suite
