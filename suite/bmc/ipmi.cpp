// IPMI 2.0 over the network, through FreeIPMI's programs.
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "report/base/clock.h"
#include "report/base/process.h"
#include "report/base/text.h"
#include "suite/bmc/bmc.h"
#include "suite/bmc/secrets.h"

namespace assay::suite {
namespace {

using IpmiBytes = std::vector<int>;

// The first two bytes of the boot flags: IPMI 2.0, table 28-14, parameter 5.
constexpr int flags_valid = 0x80, flags_persistent = 0x40, flags_uefi = 0x20, device_mask = 0x3c,
              device_pxe = 0x04;

bool boots_network(const IpmiBytes& flags) { return (flags[1] & device_mask) == device_pxe; }
bool has_flag(const IpmiBytes& flags, int flag) { return (flags[0] & flag) != 0; }

// FreeIPMI reads the login from a file that exists only in memory, so it is on no command line and no disk.
Descriptor login_file(const BmcLogin& login) {
    const auto quoted = [](std::string text) {
        for (const char* special : {"\\", "\"", "#"})
            text = replace_all(text, special, fmt::format("\\{}", special));
        return "\"" + text + "\"";
    };
    if (login.user.empty() || login.user.size() > 16 || login.password.size() > 20 ||
        contains(login.user + login.password, "\n"))
        throw BmcLost(
            "IPMI needs a user of up to 16 characters and a password of up to 20. Check ASSAY_BMC_USER and "
            "ASSAY_BMC_PASSWORD, or --bmc-credentials.",
            true);
    Descriptor file(memfd_create("login", MFD_CLOEXEC));
    if (!file || write_all(file.get(), fmt::format("username {}\npassword {}\n", quoted(login.user),
                                                   quoted(login.password))))
        throw BmcLost("The login cannot be handed to FreeIPMI: " + last_error().message());
    return file;
}

// The value of a line such as "FRU Product Name: X11".
std::optional<std::string> freeipmi_field(const std::string& output, const std::string& name) {
    for (const std::string& line : split(output, "\n")) {
        const std::size_t colon = line.find(':');
        if (colon == std::string::npos || trim(line.substr(0, colon)) != name) continue;
        std::string value = trim(line.substr(colon + 1));
        if (!value.empty()) return value;
    }
    return std::nullopt;
}

// Rows of seven cells. The last may hold commas.
std::vector<std::vector<std::string>> freeipmi_rows(const std::string& output) {
    std::vector<std::vector<std::string>> rows;
    for (std::string line : split(output, "\r\n")) {
        std::vector<std::string> cells;
        for (std::size_t comma = 0; cells.size() < 6 && (comma = line.find(',')) != std::string::npos;) {
            cells.push_back(trim(line.substr(0, comma)));
            line.erase(0, comma + 1);
        }
        cells.push_back(line);
        if (cells.size() == 7 && parse_number<int>(cells[0])) rows.push_back(std::move(cells));
    }
    return rows;
}

std::optional<std::string> redfish_health(const std::string& state) {
    if (state == "N/A") return std::nullopt;
    return state == "Nominal" ? "OK" : state;
}

class IpmiBmc : public Bmc {
public:
    IpmiBmc(const BmcRequest& request, const BmcLogin& login)
        : request_(request),
          login_(login),
          login_file_(login_file(login)),
          deadline_(now() + request.access.task_seconds()) {}

    void read(BmcTask task, BmcResponse& response) override {
        if (task == BmcTask::macs) throw BmcError("IPMI cannot give a node's MAC addresses.");
        BmcInventory& inventory = response.inventory;
        const auto wants = [&](BmcTask part) { return task == part || task == BmcTask::inventory; };
        if (task != BmcTask::power) inventory.system.power_state = power_state();
        if (wants(BmcTask::identity)) read_identity(inventory);
        if (wants(BmcTask::power)) read_power(response);
        if (wants(BmcTask::snapshot)) {
            read_part(inventory, [&] { read_event_log(inventory); });
            read_part(inventory, [&] { read_sensors(inventory); });
        }
    }

    std::string power_state() override {
        return (raw("Get Chassis Status", {0x00, 0x01}, 1)[0] & 1) != 0 ? "On" : "Off";
    }

    void switch_power(bool on) override { raw("Chassis Control", {0x00, 0x02, on ? 1 : 0}, 0); }

    void check_boot(const std::string& image) override {
        if (!image.empty()) throw BmcError("IPMI has no virtual media. Give this BMC's Redfish address.");
    }

    void insert_media(const std::string& image, BmcJournal& /*journal*/) override { check_boot(image); }

    bool override_boot(bool /*from_media*/, BmcJournal& journal) override {
        const IpmiBytes before = boot_flags();
        if (!journal.boot && has_flag(before, flags_valid) && boots_network(before) &&
            has_flag(before, flags_persistent))
            return false;
        if (!journal.boot) journal.boot = BootChange{.target = "Pxe", .flags_before = before};
        journal.save();
        set_boot_flags({flags_valid | flags_uefi, device_pxe, 0, 0, 0});
        // Not every BMC shows the valid bit.
        const IpmiBytes held = boot_flags();
        if (!boots_network(held))
            throw BmcError("The node was left off: the BMC took the boot override, but did not keep it.");
        return !has_flag(held, flags_persistent);
    }

    bool restore_boot(const BootChange& change) override {
        const IpmiBytes held = boot_flags(), &before = change.flags_before;
        const bool was_active = before.size() == 5 && has_flag(before, flags_valid);
        // An override that somebody else has set since is theirs.
        if (!boots_network(held) && (has_flag(held, flags_valid) || !was_active)) return false;
        const IpmiBytes wanted = was_active && !boots_network(before) ? before : IpmiBytes(5, 0);
        set_boot_flags(wanted);
        if (boots_network(boot_flags()))
            throw BmcError("The boot override was not cleared: the BMC took the change, but did not keep it.");
        return true;
    }

    bool eject_media(const MediaChange& /*change*/) override { return false; }

private:
    Finished run_once(const std::string& program, const std::vector<std::string>& options) const {
        // Debian keeps them in sbin, which a user's PATH lacks.
        const fs::path path = find_program(program).value_or(fs::path("/usr/sbin") / program);
        if (!fs::exists(path)) throw BmcLost("FreeIPMI is missing. Install the package freeipmi-tools.");
        const auto milliseconds = static_cast<int>(request_.access.timeout * 1000);
        // Many BMCs refuse FreeIPMI's usual request for their highest privilege. opensesspriv names the level.
        Command command{
            .arguments = {path, "--config-file=/dev/stdin", "--hostname=" + request_.address.authority(),
                          "--driver-type=LAN_2_0", "--privilege-level=OPERATOR",
                          "--workaround-flags=opensesspriv", fmt::format("--cipher-suite-id={}", cipher_suite_),
                          fmt::format("--session-timeout={}", milliseconds),
                          fmt::format("--retransmission-timeout={}", std::min(1000, milliseconds / 2))},
            .input_file = fmt::format("/proc/self/fd/{}", login_file_.get())};
        command.arguments.insert(command.arguments.end(), options.begin(), options.end());
        return run_command(command, deadline_ - now());
    }

    std::string run(const std::string& program, const std::vector<std::string>& options) {
        Finished done = run_once(program, options);
        const auto says = [&](const char* words) { return !done.ok() && contains(done.output, words); };
        // Newer BMCs take only suite 17. The suite is agreed before the password is checked.
        if (!logged_in_ && (says("cipher suite id unavailable") || says("bad rmcpplus status code"))) {
            cipher_suite_ = 17;
            done = run_once(program, options);
        }
        if (std::ranges::any_of(std::array{"username invalid", "password invalid", "password verification",
                                           "k_g invalid", "privilege level cannot be obtained"},
                                says))
            throw refused_login();
        const std::vector<std::string> lines = split(without_login(done.output, login_), "\n");
        const std::string why = !done.exit      ? "it hung"
                                : lines.empty() ? done.exit->describe()
                                                : shorten(lines.back(), 200);
        if (!done.exit || says("connection timeout") || says("session timeout") || says("invalid hostname"))
            throw BmcLost(fmt::format(
                "The BMC does not answer: {}. Check its address, and that IPMI over LAN is enabled.", why));
        if (!done.ok()) throw BmcError(fmt::format("{}: {}.", program, why));
        logged_in_ = true;
        return without_password(done.output, login_);
    }

    // `request` starts with the network function. Returns the data after the completion code.
    IpmiBytes raw(const char* name, const IpmiBytes& request, std::size_t least) {
        std::vector<std::string> options{"0"};
        for (const int byte : request) options.push_back(fmt::format("{:02x}", byte));
        IpmiBytes answer;
        for (const std::string& word :
             split(freeipmi_field(run("ipmi-raw", options), "rcvd").value_or(""), " ")) {
            int byte = 0;
            std::from_chars(word.data(), word.data() + word.size(), byte, 16);
            answer.push_back(byte);
        }
        if (answer.size() > 1 && answer[1] != 0)
            throw BmcError(
                fmt::format("The BMC refused {}, with the completion code {:#04x}.", name, answer[1]));
        if (answer.size() < least + 2)
            throw BmcError(fmt::format("The BMC's answer to {} is too short.", name));
        return {answer.begin() + 2, answer.end()};
    }

    IpmiBytes boot_flags() {
        const IpmiBytes answer = raw("Get System Boot Options", {0x00, 0x09, 0x05, 0, 0}, 7);
        return {answer.begin() + 2, answer.begin() + 7};
    }

    void set_boot_flags(IpmiBytes flags) {
        flags.insert(flags.begin(), {0x00, 0x08, 0x05});
        raw("Set System Boot Options", flags, 0);
    }

    std::string run_with_cache(const std::string& program, std::vector<std::string> options) {
        options.insert(options.end(), {"--quiet-cache", "--sdr-cache-directory=" + cache_.path().string()});
        return run(program, options);
    }

    void read_identity(BmcInventory& inventory) {
        read_part(inventory, [&] {
            const std::string info = run("bmc-info", {"--get-device-id"});
            inventory.firmware.push_back({"BMC", "BMC", freeipmi_field(info, "Firmware Revision")});
        });
        BmcInventory optional_parts;  // A BMC need not know these, so their failure is no problem.
        read_part(optional_parts, [&] {
            inventory.system.bios_version =
                freeipmi_field(run("bmc-info", {"--get-system-info"}), "System Firmware Version");
        });
        read_part(optional_parts, [&] {
            const std::string fru = run("ipmi-fru", {"--device-id=0", "--ignore-sdr-cache"});
            inventory.system.manufacturer = freeipmi_field(fru, "FRU Product Manufacturer Name");
            inventory.system.model = freeipmi_field(fru, "FRU Product Name");
            inventory.system.serial = freeipmi_field(fru, "FRU Product Serial Number");
        });
    }

    // DCMI 1.5, table 6-16. Bit 6 of the last byte says that the BMC is measuring.
    void read_power(BmcResponse& response) {
        read_part(response.inventory, [&] {
            const IpmiBytes answer = raw("DCMI's Get Power Reading", {0x2c, 0x02, 0xdc, 0x01, 0, 0}, 18);
            const int watts = answer[1] + 256 * answer[2];
            if ((answer[17] & 0x40) == 0 || watts == 0) return;
            response.inventory.watts = watts;
            response.power_source = "DCMI";
        });
    }

    void read_event_log(BmcInventory& inventory) {
        const std::string output = run_with_cache(
            "ipmi-sel", {"--comma-separated-output", "--no-header-output", "--output-event-state"});
        auto rows = freeipmi_rows(output);  // Id, date, time, sensor, its type, state, event
        rows.erase(rows.begin(), rows.end() - std::min<std::ptrdiff_t>(std::ssize(rows), most_log_entries));
        for (const auto& row : rows) {
            inventory.log.push_back({"SEL", row[0], row[1] == row[2] ? row[1] : row[1] + " " + row[2],
                                     redfish_health(row[5]), without_login(row[3] + ": " + row[6], login_)});
        }
    }

    void read_sensors(BmcInventory& inventory) {
        const std::string output = run_with_cache(
            "ipmi-sensors", {"--comma-separated-output", "--no-header-output", "--output-sensor-state"});
        for (const auto& row : freeipmi_rows(output)) {  // Id, name, type, state, reading, unit, event
            const std::string unit = row[5] == "C" ? "Cel" : row[5] == "N/A" ? "" : row[5];
            inventory.sensors.push_back({row[1], parse_number<double>(row[4]), unit, redfish_health(row[3])});
        }
    }

    BmcRequest request_;
    BmcLogin login_;
    Descriptor login_file_;
    double deadline_;
    TempFolder cache_;
    int cipher_suite_ = 3;
    bool logged_in_ = false;
};

}  // namespace

std::unique_ptr<Bmc> ipmi_bmc(const BmcRequest& request, const BmcLogin& login) {
    return std::make_unique<IpmiBmc>(request, login);
}

}  // namespace assay::suite
