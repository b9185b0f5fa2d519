// The BMC's event log and sensors, through FreeIPMI, which knows which states of each sensor are critical.
#include <fmt/core.h>

#include "report/base/process.h"
#include "suite/health/sources.h"

namespace assay::suite {

HealthReading read_bmc(const Root& root, const Machine& /*machine*/) {
    HealthReading reading;
    if (!root.exists("dev/ipmi0")) {
        if (!root.numbered("sys/bus/platform/devices", "dmi-ipmi-si.").empty() ||
            !root.list("sys/class/ipmi").empty())
            reading.fail("the machine has a BMC, but /dev/ipmi0 is missing");
        return reading;
    }
    reading.state = ReadStatus::read;
    const TempFolder cache;
    for (const auto& [origin, program, states] :
         {std::tuple{LogOrigin::bmc_event, "ipmi-sel", "--output-event-state"},
          {LogOrigin::bmc_sensor, "ipmi-sensors", "--output-sensor-state"}}) {
        // Debian keeps them in sbin, which a user's PATH lacks.
        const fs::path path = find_program(program).value_or(fs::path("/usr/sbin") / program);
        if (std::error_code ignored; !fs::exists(path, ignored)) {
            reading.fail("FreeIPMI is not installed");
            continue;
        }
        const Finished done =
            run_command({{path, states, "--comma-separated-output", "--no-header-output", "--quiet-cache",
                          "--driver-type=OPENIPMI", "--driver-device=" + (root / "dev/ipmi0").string(),
                          "--sdr-cache-directory=" + cache.path().string()}},
                        90);
        if (!done.ok()) {
            reading.fail(fmt::format("{} {}: {}", program, done.exit ? done.exit->describe() : "hung",
                                     shorten(trim(done.output), 120)));
            continue;
        }
        for (const std::string& line : split(done.output, "\r\n")) reading.lines.emplace_back(origin, line);
    }
    return reading;
}

}  // namespace assay::suite
