#include "suite/health/sensors.h"

#include <fmt/core.h>

#include "suite/health/detached.h"

namespace assay::suite {
namespace {

// Board chips are left out: their unwired inputs read 127 C.
constexpr std::array trusted_chips{"coretemp", "k10temp", "zenpower", "nvme",    "drivetemp",  "amdgpu",
                                   "mlx5",     "bnxt_en", "jc42",     "spd5118", "power_meter"};

std::string chip_subject(const Root& root, const fs::path& folder, const std::string& name,
                         const Inventory& inventory) {
    const std::string label = root.text(folder / "temp1_label").value_or("");
    if (label.starts_with("Package id ")) return Subject::of(SubjectKind::package, split(label, " ").back());
    const MaybeText serial = root.text(folder / "device/serial");
    const auto disk = std::ranges::find(inventory.disks, serial, &Disk::serial);
    if (serial && disk != inventory.disks.end()) return disk_subject(*disk, inventory);
    const std::string device = root.link_name(folder / "device").value_or(folder.filename());
    return std::ranges::count(inventory.pci, device, &PciDevice::address) > 0 ? device : name + ":" + device;
}

// The first input is the package's, or a drive's composite. AMD's has an offset where there is a Tdie too, and
// its GPUs are hottest at the junction.
std::vector<SensorReading> read_chip(const Root& root, const fs::path& folder, const std::string& subject) {
    std::vector<SensorReading> readings;
    const MaybeText second = root.text(folder / "temp2_label");
    const std::string input = second == "Tdie" || second == "junction" ? "temp2" : "temp1";
    const auto celsius = [&](const char* suffix, double least, double most) {
        const double value = root.number<double>(folder / (input + suffix)).value_or(-1) / 1000;
        return value > least && value < most ? std::optional(value) : std::nullopt;
    };
    if (const auto now = celsius("_input", 0, 150))
        readings.push_back({"temperature", subject, *now, celsius("_crit", 60, 130)});
    if (const auto microwatts = root.number<double>(folder / "power1_average"))
        readings.push_back({"power", subject, *microwatts / 1e6});
    return readings;
}

}  // namespace

Sensors::Sensors(Root root, const Inventory& inventory) : root_(std::move(root)) {
    for (const std::string& entry : root_.numbered("sys/class/hwmon", "hwmon")) {
        fs::path folder = "sys/class/hwmon/" + entry;
        if (!root_.exists(folder / "name")) folder /= "device";
        const std::string name = root_.text(folder / "name").value_or("");
        if (std::ranges::count(trusted_chips, name) > 0)
            chips_.push_back({folder, chip_subject(root_, folder, name, inventory)});
    }
    for (const std::string& zone : root_.numbered("sys/class/powercap", "intel-rapl:")) {
        const fs::path folder = "sys/class/powercap/" + zone;
        const std::string name = root_.text(folder / "name").value_or("");
        if (name.starts_with("package-"))
            meters_.push_back({folder / "energy_uj", Subject::of(SubjectKind::package, name.substr(8))});
    }
}

std::vector<SensorReading> Sensors::poll(double seconds) {
    std::vector<SensorReading> readings;
    for (Chip& chip : chips_) {
        if (chip.answer.valid()) {
            if (chip.answer.wait_for(std::chrono::seconds(0)) != std::future_status::ready) continue;
            for (const SensorReading& reading : chip.answer.get()) readings.push_back(reading);
        }
        chip.answer = detached([root = root_, folder = chip.folder, subject = chip.subject] {
            return read_chip(root, folder, subject);
        });
    }
    for (Meter& meter : meters_) {
        const auto microjoules = root_.number<double>(meter.file);
        // The count wraps every few minutes, and that reading is left out.
        if (meter.microjoules && microjoules > meter.microjoules && seconds > meter.seconds)
            readings.push_back({"power", meter.subject,
                                (*microjoules - *meter.microjoules) / 1e6 / (seconds - meter.seconds)});
        meter.microjoules = microjoules;
        meter.seconds = seconds;
    }
    return readings;
}

}  // namespace assay::suite
