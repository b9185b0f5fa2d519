#include "suite/cabling/infiniband.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "suite/cabling/readers.h"
#include "tuning/host/admin_tools.h"

namespace assay::suite {
namespace {

constexpr double fabric_tool_timeout = 300;

bool is_infiniband_rail(const RdmaPort& port) {
    return port.link_layer == "InfiniBand" && port.has_link() && port.is_rail();
}

// A tool's standard output, in a file of the tool's name, apart from its complaints.
class FabricToolRun {
public:
    FabricToolRun(const std::string& tool, std::vector<std::string> arguments) : file_(folder_.path() / tool) {
        create_file(file_, "");
        const auto program = find_admin_tool(tool);
        if (!program) throw InputError("{} is not installed", tool);
        arguments.insert(arguments.begin(), *program);
        const Finished done = run_command({.arguments = arguments, .output_file = file_}, fabric_tool_timeout);
        if (!done.exit) throw InputError("{} did not finish in {} s", tool, fabric_tool_timeout);
        complaints_ = split(done.output, "\n");
    }

    const fs::path& file() const { return file_; }
    const std::vector<std::string>& complaints() const { return complaints_; }
    std::string first_complaint(const char* otherwise) const {
        const auto found = std::ranges::find_if(complaints_, is_failure);
        return found == complaints_.end() ? otherwise : shorten(trim(*found), 160);
    }
    static bool is_failure(const std::string& line) {
        return contains(lower(line), "fail") || contains(line, "bad status") || contains(line, "can't");
    }

private:
    TempFolder folder_;
    fs::path file_;
    std::vector<std::string> complaints_;
};

void note_once(Cabling& cabling, const std::string& what) {
    if (std::ranges::count(cabling.unread, what) == 0) cabling.unread.push_back(what);
}

}  // namespace

bool has_infiniband_rail(const Inventory& inventory) {
    return std::ranges::any_of(inventory.rdma_ports, is_infiniband_rail);
}

// Each rail can be a subnet of its own. The ports that lead to NVSwitches are no rails, and are left alone.
InfinibandSurvey::InfinibandSurvey(const Inventory& inventory, Cabling& cabling) : cabling_(cabling) {
    for (const RdmaPort& port : inventory.rdma_ports) {
        const auto is_on_it = [&](const FabricLink& link) {
            return port.guid && (link.a.port_guid == port.guid || link.b.port_guid == port.guid);
        };
        if (is_infiniband_rail(port) && std::ranges::none_of(cabling.links, is_on_it))
            discover({"--Ca", port.device, "--Port", std::to_string(port.port)}, " from " + port.name());
    }
    if (inventory.rdma_ports.empty()) discover({}, "");
    if (found_fabric()) cabling.sources.emplace_back("ibnetdiscover");
}

void InfinibandSurvey::discover(const PortFlags& port, const std::string& name) {
    try {
        const FabricToolRun run("ibnetdiscover", port);
        Cabling found = cabling_;
        TextFile text(run.file(), output_limit);
        read_ibnetdiscover(text, found);
        // Switches that ask for a management key do not answer, and the tool then lists this adapter alone.
        if (found.links.size() == cabling_.links.size())
            throw InputError("{}", run.first_complaint("no switch answered"));
        cabling_ = std::move(found);
        subnets_.push_back(port);
        if (std::ranges::any_of(run.complaints(), FabricToolRun::is_failure))
            note_once(cabling_,
                      "Parts of the fabric did not answer, and may be left out: " + run.first_complaint(""));
    } catch (const InputError& error) {
        note_once(cabling_,
                  fmt::format("The InfiniBand fabric could not be discovered{}: {}", name, error.what()));
    }
}

// GUID 0x2c5eab0300b87b40 port 7: [SymbolErrorCounter == 1200 (1.172K)] [LinkDownedCounter == 1]
bool InfinibandSurvey::add_errors(const PortFlags& port, ErrorReading& reading) {
    // With no thresholds, every counter above 0 is listed. Those that are suppressed count congestion.
    constexpr const char* suppressed =
        "PortXmitWait,PortXmitDiscards,PortRcvSwitchRelayErrors,VL15Dropped,PortRcvRemotePhysicalErrors,"
        "PortXmitConstraintErrors,PortRcvConstraintErrors";
    PortFlags arguments{"--switch", "--skip-sl", "--threshold-file", "/dev/null", "--suppress", suppressed};
    arguments.insert(arguments.end(), port.begin(), port.end());
    try {
        const FabricToolRun run("ibqueryerrors", arguments);
        const std::string output = read_file(run.file(), output_limit);
        if (!contains(output, "## Summary"))
            throw InputError("{}", run.first_complaint("ibqueryerrors gave no summary"));
        for (const std::string& line : split(output, "\n")) {
            const std::vector<std::string> words = split(line, " :[]");
            if (words.size() < 4 || words[0] != "GUID" || !parse_number<int>(words[3])) continue;
            const std::string subject = fmt::format(
                "0x{:0>16}/{}", words[1].substr(std::min<std::size_t>(2, words[1].size())), words[3]);
            for (std::size_t i = 5; i + 1 < words.size(); ++i) {
                if (words[i] == "==")
                    reading.counts[{subject, words[i - 1]}] =
                        parse_number<std::int64_t>(words[i + 1]).value_or(0);
            }
        }
        for (const FabricSwitch& one : cabling_.switches) {
            const auto names_it = [&](const std::string& line) {
                return contains(line, "failed on " + one.description);
            };
            if (std::ranges::any_of(run.complaints(), names_it)) reading.unread.insert(one.guid);
        }
        return true;
    } catch (const InputError& error) {
        note_once(cabling_, fmt::format("The switches' error counters could not be read: {}", error.what()));
        return false;
    }
}

void InfinibandSurvey::read_errors() {
    const double start = now();
    ErrorReading reading;
    if (!std::ranges::all_of(subnets_, [&](const PortFlags& port) { return add_errors(port, reading); }))
        return;
    if (first_) reading.unread.insert(first_->unread.begin(), first_->unread.end());
    cabling_.errors.clear();
    for (const auto& [key, count] : reading.counts) {
        Counter& counter =
            cabling_.errors.emplace_back(Counter{.name = key.second, .subject = key.first, .after = count});
        // A counter that is not listed was 0, but only if its switch answered.
        if (first_ && !first_->unread.contains(key.first.substr(0, key.first.find('/'))))
            counter.before = first_->counts.contains(key) ? first_->counts.at(key) : 0;
    }
    if (!reading.unread.empty())
        note_once(cabling_,
                  fmt::format("The error counters of {} of the switches could not be read, such as {}",
                              reading.unread.size(), *reading.unread.begin()));
    if (first_) {
        cabling_.watched_seconds = start - first_at_;
    } else {
        first_ = std::move(reading);
        first_at_ = start;
    }
}

}  // namespace assay::suite
