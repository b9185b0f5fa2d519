// ethtool and mstlink decode the memory of SFP, QSFP and CMIS modules. Only the newest ethtool can print that
// as JSON, and mstlink's JSON holds the same strings as its text.
#include <cmath>

#include "suite/health/ports.h"

namespace assay::suite {
namespace {

// "0.8183 mW / -0.87 dBm"
std::optional<double> leading_number(const std::string& value) {
    return parse_number<double>(value.substr(0, value.find(' ')));
}

void add_module_value(const std::string& name, const std::string& value, int lane, Transceiver& module) {
    const std::optional<double> number = leading_number(value);
    const bool is_light = number && contains(value, " mW") && !name.ends_with("threshold");
    if (name == "Identifier" && contains(value, "("))
        module.type = value.substr(value.find('(') + 1, value.size() - value.find('(') - 2);
    if (name == "Vendor name") module.vendor = value;
    if (name == "Vendor PN") module.part_number = value;
    if (name == "Vendor SN") module.serial = value;
    // A copper cable has no sensor, and shows 0.
    if (name == "Module temperature" && number != 0) module.celsius = number;
    if (is_light) (name.starts_with('R') ? module.rx_watts : module.tx_watts).push_back(*number / 1000);
    if (value == "On" && (name.ends_with(" alarm") || name.ends_with(" warning")))
        module.alarms.push_back({name, lane});
}

// "0.8,0.6,-14.2,0.9 [-11.1..4.0]". The values outside the brackets become alarms, under ethtool's names.
std::vector<double> checked_lanes(const std::string& what, const std::string& text, Transceiver& module) {
    const std::vector<std::string> parts = split(replace_all(text, "..", "]"), "[]");
    std::vector<double> values;
    for (const std::string& word : split(parts.empty() ? "" : parts[0], ", ")) {
        if (const auto value = parse_number<double>(word)) values.push_back(*value);
    }
    if (parts.size() != 3) return values;
    const double low = parse_number<double>(parts[1]).value_or(NAN);
    const double high = parse_number<double>(parts[2]).value_or(NAN);
    for (int lane = 0; low < high && lane < std::ssize(values); ++lane) {
        if (values[lane] < low || values[lane] > high)
            module.alarms.push_back({what + (values[lane] < low ? " low alarm" : " high alarm"),
                                     what.starts_with("Module") ? 0 : lane + 1});
    }
    return values;
}

void add_mstlink_value(const std::string& name, const std::string& value, Transceiver& module) {
    const auto watts = [&](const char* what) {
        std::vector<double> lanes = checked_lanes(what, value, module);
        for (double& level : lanes) level = std::pow(10, level / 10) / 1000;
        return lanes;
    };
    if (name == "Identifier") module.type = value;
    if (name == "Vendor Name") module.vendor = value;
    if (name == "Vendor Part Number") module.part_number = value;
    if (name == "Vendor Serial Number") module.serial = value;
    if (name == "Rx Power Current [dBm]") module.rx_watts = watts("Laser rx power");
    if (name == "Tx Power Current [dBm]") module.tx_watts = watts("Laser tx power");
    if (name == "Bias Current [mA]") checked_lanes("Laser bias current", value, module);
    if (name == "Voltage [mV]") checked_lanes("Module voltage", value, module);
    if (name != "Temperature [C]") return;
    for (const double celsius : checked_lanes("Module temperature", value, module)) module.celsius = celsius;
}

// Its colours are escape sequences that end in 'm'.
std::string uncoloured_line(std::string line) {
    for (auto at = line.find('\x1b'); at != std::string::npos; at = line.find('\x1b', at))
        line.erase(at, std::min(line.find('m', at), line.size()) - at + 1);
    return line;
}

}  // namespace

std::optional<Transceiver> parse_mstlink(std::string_view output) {
    Transceiver module;
    for (const std::string& coloured : split(output, "\n")) {
        const std::string line = uncoloured_line(coloured);
        const auto colon = line.find(':');
        const std::string value = colon == std::string::npos ? "" : trim(line.substr(colon + 1));
        if (!value.empty() && !value.starts_with("N/A"))
            add_mstlink_value(trim(line.substr(0, colon)), value, module);
    }
    return module.type ? std::optional(module) : std::nullopt;
}

std::optional<Transceiver> parse_transceiver(std::string_view output) {
    Transceiver module;
    std::optional<int> first_lane;  // Some versions count from 0.
    for (const std::string& line : split(output, "\n")) {
        const auto colon = line.find(':');
        if (colon == std::string::npos) continue;
        // "Laser rx power low alarm   (Chan 2)  : On"
        const auto bracket = std::min(line.find("(Chan"), colon);
        const std::vector<std::string> words = split(line.substr(bracket, colon - bracket), " )");
        const std::optional<int> lane = words.empty() ? std::nullopt : parse_number<std::uint8_t>(words.back());
        if (!first_lane && lane) first_lane = std::min(*lane, 1);
        const std::string value = trim(line.substr(colon + 1));
        if (!value.empty())
            add_module_value(trim(line.substr(0, bracket)), value, lane ? *lane - *first_lane + 1 : 0, module);
    }
    return module.type ? std::optional(module) : std::nullopt;
}

}  // namespace assay::suite
