#include "suite/inventory/counters.h"

#include "report/record/measurement.h"

namespace assay::suite {
namespace {

using Count = std::optional<std::int64_t>;

// /proc/net/snmp has a line of names, then a line of values, for each protocol.
Count protocol_count(const Root& root, const std::string& protocol, const std::string& name) {
    std::vector<std::string> titles;
    for (const std::string& line : split(root.text("proc/net/snmp").value_or(""), "\n")) {
        if (!line.starts_with(protocol + ":")) continue;
        const std::vector<std::string> words = split(line, " ");
        for (std::size_t i = 0; i < std::min(titles.size(), words.size()); ++i) {
            if (titles[i] == name) return parse_number<std::int64_t>(words[i]);
        }
        titles = words;
    }
    return std::nullopt;
}

// The sum of one column over the lines, one for each CPU, that start with `prefix`.
Count column_sum(const Root& root, const char* file, const char* prefix, std::size_t column, int base) {
    Count sum;
    for (const std::string& line : split(root.text(file).value_or(""), "\n")) {
        const std::vector<std::string> words = split(line, " ");
        if (!line.starts_with(prefix) || words.size() <= column) continue;
        std::int64_t count = 0;
        std::from_chars(words[column].data(), words[column].data() + words[column].size(), count, base);
        sum = sum.value_or(0) + count;
    }
    return sum;
}

}  // namespace

std::vector<Counter> read_counters(const Root& root) {
    std::vector<Counter> counters{
        {"scheduler.context-switches", whole_node, column_sum(root, "proc/stat", "ctxt", 1, 10)},
        {"scheduler.waiting-ns", whole_node, column_sum(root, "proc/schedstat", "cpu", 8, 10)},
        {"softirq.dropped", whole_node, column_sum(root, "proc/net/softnet_stat", "", 1, 16)},
        {"softirq.out-of-time", whole_node, column_sum(root, "proc/net/softnet_stat", "", 2, 16)},
        {"tcp.retransmits", whole_node, protocol_count(root, "Tcp", "RetransSegs")},
        {"udp.buffer-drops", whole_node, protocol_count(root, "Udp", "RcvbufErrors")}};
    for (const std::string& nic : root.list("sys/class/net")) {
        const fs::path folder = fs::path("sys/class/net") / nic;
        if (!root.exists(folder / "device")) continue;
        counters.push_back({"nic.carrier-changes", nic, root.number(folder / "carrier_changes")});
        for (const char* name : {"rx_packets", "tx_packets", "rx_bytes", "tx_bytes", "rx_errors", "tx_errors",
                                 "rx_dropped", "tx_dropped", "rx_crc_errors", "rx_missed_errors"}) {
            counters.push_back({"nic." + canonical_name(name), nic, root.number(folder / "statistics" / name)});
        }
    }
    return counters;
}

void close_counters(std::vector<Counter>& counters, const std::vector<Counter>& later) {
    std::map<std::pair<std::string, std::string>, Count> values;
    for (const Counter& counter : later) values[{counter.name, counter.subject}] = counter.before;
    for (Counter& counter : counters) {
        const auto found = values.find({counter.name, counter.subject});
        counter.after = found != values.end() ? found->second : std::nullopt;
    }
}

}  // namespace assay::suite
