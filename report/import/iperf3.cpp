// iperf3's JSON, and its text. A rate is what the receiver counted.
#include "report/base/units.h"
#include "report/catalog/probes.h"
#include "report/import/output.h"

namespace assay::report {
namespace {

void add_udp(ToolOutput& output, Measurement result, double bits, double jitter_ms, double lost,
             double packets) {
    result.probe = probes::udp_stream.name;
    if (result.metric == "two-way") result.params["direction"] = "both";
    result.metric = "bandwidth";
    output.add(result, bits / 8);
    result.details["packets"] = packets;
    result.metric = "loss";
    result.unit = Unit::ratio;
    result.better = Better::lower;
    output.add(result, lost / packets);
    result.metric = "jitter";
    result.unit = Unit::seconds;
    if (jitter_ms != 0) output.add(result, jitter_ms / 1e3);
}

Measurement tcp_measurement() {
    return {.probe = probes::tcp_bandwidth.name,
            .metric = "one-way",
            .unit = Unit::bytes_per_second,
            .headline = true};
}

// `suffix` chooses the direction.
void add_udp_sum(ToolOutput& output, const Measurement& result, const Json& end, const std::string& suffix,
                 bool is_sender) {
    const bool has_receivers = end.contains("sum_received" + suffix);
    const Json& sum = end.at((has_receivers ? "sum_received" : "sum") + suffix);
    const double lost = sum.at("lost_packets");
    const double packets = sum.at("packets");
    // An old sender gives the rate that it sent at.
    const double arrived = is_sender && !has_receivers ? 1 - lost / packets : 1;
    add_udp(output, result, sum.at("bits_per_second").get<double>() * arrived, sum.at("jitter_ms"), lost,
            packets);
}

void read_iperf_json(ToolOutput& output, const Json& run) {
    Measurement result = tcp_measurement();
    if (run.contains("error"))
        return output.add_missing(result, Outcome::failed, Cause::peer_lost,
                                  run.at("error").get<std::string>());
    const Json& start = run.at("start");
    const Json& test = start.at("test_start");
    const Json& end = run.at("end");
    std::string from = start.at("connected").at(0).at("local_host");
    std::string to = start.at("connected").at(0).at("remote_host");
    if ((test.value("reverse", 0) != 0) != start.contains("accepted_connection")) std::swap(from, to);
    result.subject = Subject::pair(from, to);
    result.params = {{"bytes", test.at("blksize").get<std::int64_t>()},
                     {"streams", test.at("num_streams").get<std::int64_t>()}};
    if (const double limit = test.value("target_bitrate", 0.0); limit > 0)
        result.details["variant"] = "at " + scaled(limit / 8, Unit::bytes_per_second);
    const bool both_ways = end.contains("sum_received_bidir_reverse") || end.contains("sum_bidir_reverse");
    if (both_ways) result.metric = "two-way";
    Measurement back = result;
    back.subject = Subject::pair(to, from);
    if (test.at("protocol") == "UDP") {
        const bool sends = (test.value("reverse", 0) != 0) == start.contains("accepted_connection");
        if (both_ways) add_udp_sum(output, back, end, "_bidir_reverse", !sends);
        return add_udp_sum(output, result, end, "", sends);
    }
    if (test.at("protocol") != "TCP")
        throw InputError("{}: only TCP and UDP runs of iperf3 can be imported.", output.name());
    if (both_ways)
        output.add(back, end.at("sum_received_bidir_reverse").at("bits_per_second").get<double>() / 8);
    if (end.at("sum_sent").contains("retransmits"))
        result.details["retransmits"] = end.at("sum_sent").at("retransmits").get<std::int64_t>();
    output.add(result, end.at("sum_received").at("bits_per_second").get<double>() / 8);
}

// "[  5]  0.00-10.00  sec  1.09 GBytes  941 Mbits/sec  0.011 ms  0/3022 (0%)  receiver"
void read_iperf_summary(ToolOutput& output, std::size_t line, const Measurement& result) {
    static const std::map<std::string, double> bits{
        {"bits/sec", 1},     {"Kbits/sec", 1e3},     {"Mbits/sec", 1e6},     {"Gbits/sec", 1e9},
        {"Tbits/sec", 1e12}, {"KBytes/sec", 0x1p13}, {"MBytes/sec", 0x1p23}, {"GBytes/sec", 0x1p33}};
    const Words words = split(output.lines()[line], " \t");
    const auto unit = std::ranges::find_if(words, [&](const std::string& word) { return bits.contains(word); });
    if (unit == words.end() || unit == words.begin())
        output.refuse(line, "the summary has an unknown layout; iperf3 --json writes a known one");
    const double rate = output.number(line, unit[-1]) * bits.at(*unit);
    if (words.end() - unit < 4 || unit[2] != "ms") return output.add(result, rate / 8);
    const auto slash = unit[3].find('/');
    add_udp(output, result, rate, output.number(line, unit[1]), output.number(line, unit[3].substr(0, slash)),
            output.number(line, unit[3].substr(slash + 1)));
}

// What has been read so far about one test.
struct IperfTest {
    std::string local, remote;
    std::int64_t connections = 0;
    bool receives = false;        // This end is the receiver. Used if the lines name no role.
    bool repeats_client = false;  // In the server's output, which --get-server-output appends.
};

// With --bidir, each line names its role, and half of the connections go each way.
void read_iperf_receiver(ToolOutput& output, std::size_t i, const std::string& line, const IperfTest& test) {
    const bool both_ways = contains(line, "][TX-") || contains(line, "][RX-");
    const std::int64_t streams = test.connections / (both_ways ? 2 : 1);
    if (streams != 1 && !line.starts_with("[SUM]")) return;
    Measurement result = tcp_measurement();
    if (both_ways) result.metric = "two-way";
    const bool inbound = both_ways ? contains(line, "][RX-") : test.receives;
    if (!test.local.empty())
        result.subject =
            inbound ? Subject::pair(test.remote, test.local) : Subject::pair(test.local, test.remote);
    if (streams > 0) result.params["streams"] = streams;
    read_iperf_summary(output, i, result);
}

void read_iperf_text(ToolOutput& output) {
    IperfTest test;
    for (std::size_t i = 0; i < output.lines().size(); ++i) {
        const std::string& line = output.lines()[i];
        if (line.starts_with("Connecting to host") || line.starts_with("iperf Done")) {
            test = {};
        } else if (line.starts_with("Server output:") || test.repeats_client) {
            test.repeats_client = true;
        } else if (line.starts_with("Reverse mode") || line.starts_with("Accepted connection from")) {
            test = {.receives = true};
        } else if (line.starts_with('[') && contains(line, "] local ") && contains(line, " connected to ")) {
            test.local = words_of(line.substr(line.find(" local ") + 7)).at(0);
            test.remote = words_of(line.substr(line.find(" connected to ") + 14)).at(0);
            ++test.connections;
        } else if (line.ends_with(" receiver")) {
            read_iperf_receiver(output, i, line, test);
        } else if (line.starts_with("iperf3: error") || line.starts_with("iperf3: interrupt - the client")) {
            Measurement result = tcp_measurement();
            if (!test.local.empty()) result.subject = Subject::pair(test.local, test.remote);
            output.add_missing(result, Outcome::failed, Cause::peer_lost, line);
        }
    }
}

}  // namespace

void import_iperf3(ToolOutput& output) {
    if (output.line_with({"Connecting to host", "Accepted connection from", "iperf3: error"}))
        read_iperf_text(output);
    if (!output.mentions("\"intervals\"") || !output.mentions("\"connected\"")) return;
    output.for_each_json_object({"intervals"}, [&](const Json& run) {
        if (run.contains("intervals")) read_iperf_json(output, run);
    });
}

}  // namespace assay::report
