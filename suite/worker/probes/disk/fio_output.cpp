#include "suite/worker/probes/disk/fio_output.h"

#include <cmath>
#include <numeric>

#include "report/base/json.h"
#include "report/stats/estimate.h"
#include "report/stats/histogram.h"

namespace assay::suite {
namespace {

struct LogLine {
    double seconds;
    double value;
    std::string direction;
};

std::vector<LogLine> log_lines(const std::string& log) {
    std::vector<LogLine> lines;
    for (const std::string& line : split(log, "\n")) {
        const auto fields = split(line, ", ");
        if (fields.size() < 3) continue;
        lines.push_back({parse_number<double>(fields[0]).value_or(0) / 1000,
                         parse_number<double>(fields[1]).value_or(0), fields[2]});
    }
    return lines;
}

struct RateInterval {
    double from, to, rate;
};

// Adds the intervals to `rates`, scaled down if they imply more than `operations`. Returns the operations that
// remain.
double distribute_operations(const std::vector<RateInterval>& intervals, double operations, double width,
                             std::vector<double>& rates) {
    double claimed = 0;
    for (const auto& [from, to, rate] : intervals) claimed += rate * (to - from);
    const double scale = claimed > operations ? operations / claimed : 1;
    for (const auto& [from, to, rate] : intervals) {
        for (std::size_t i = 0; i < rates.size(); ++i) {
            const double start = width * static_cast<double>(i);
            rates[i] +=
                scale * rate * std::max(0.0, std::min(to, start + width) - std::max(from, start)) / width;
        }
    }
    return std::max(0.0, operations - claimed);
}

FioSummary summarize_jobs(const Json& output, std::size_t areas) {
    FioSummary summary;
    summary.result.bytes_by_area.resize(areas);
    Histogram latency;
    double in_flight = 0;
    double longest = 0;
    for (const Json& job : output.at("jobs")) {
        if (summary.error == 0) summary.error = job.at("error").get<int>();
        const auto area = parse_number<std::size_t>(job.at("jobname").get<std::string>()).value_or(areas);
        summary.result.cpus_busy += (job.value("usr_cpu", 0.0) + job.value("sys_cpu", 0.0)) / 100;
        for (const char* direction : {"read", "write"}) {
            const Json& side = job.at(direction);
            const Json& times = side.at("lat_ns");
            summary.result.bytes_by_area.at(area) += side.at("io_bytes").get<std::int64_t>();
            summary.operations += side.at("total_ios").get<double>();
            summary.mean_rate += side.at("iops").get<double>();
            in_flight += side.at("iops").get<double>() * times.at("mean").get<double>() / 1e9;  // Little's law.
            longest = std::max(longest, times.at("max").get<double>() / 1e9);
            const Json bins = times.value("bins", Json::object());
            for (auto bin = bins.begin(); bin != bins.end(); ++bin) {
                latency.add(parse_number<double>(bin.key()).value_or(0) / 1e9, bin.value().get<std::int64_t>());
            }
        }
    }
    summary.result.latency = latency.percentiles();
    summary.result.latency.max = std::max(longest, summary.result.latency.p999);
    summary.result.details = {{"fio", output.at("fio version").get<std::string>()},
                              {"mean_iops", std::round(summary.mean_rate)},
                              {"depth_achieved", std::round(in_flight * 10) / 10}};
    return summary;
}

}  // namespace

std::optional<FioSummary> parse_fio_json(const std::string& text, std::size_t areas) {
    // fio puts its notes before the JSON, and repeats keys inside it.
    const Json output = Json::parse(text.substr(std::min(text.find("{\n"), text.size())), nullptr, false);
    try {
        return summarize_jobs(output, areas);
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

std::vector<double> rates_in(const std::vector<std::string>& logs, const LogSpans& spans, double operations) {
    std::vector<RateInterval> windows;
    std::vector<RateInterval> gaps;
    for (const std::string& log : logs) {
        std::map<std::string, double> previous;
        for (const LogLine& line : log_lines(log)) {
            const double last = std::exchange(previous[line.direction], line.seconds);
            const double start = std::max(last, line.seconds - spans.window);
            windows.push_back({start, line.seconds, line.value});
            gaps.push_back({last, start, line.value});
        }
    }
    std::vector<double> rates(spans.count);
    const double left = distribute_operations(windows, operations, spans.width, rates);
    distribute_operations(gaps, left, spans.width, rates);
    return rates;
}

std::vector<double> without_stalls(std::vector<double> rates) {
    const auto is_uneven = [&] {
        const double mean = std::reduce(rates.begin(), rates.end()) / static_cast<double>(rates.size());
        return std::ranges::min(rates) <= 0 || std::abs(median(rates) - mean) > mean / 10;
    };
    while (rates.size() > 1 && is_uneven()) {
        std::vector<double> halved;
        for (std::size_t i = 0; i + 1 < rates.size(); i += 2) halved.push_back((rates[i] + rates[i + 1]) / 2);
        if (rates.size() % 2 != 0) halved.back() = (2 * halved.back() + rates.back()) / 3;
        rates = halved;
    }
    return rates;
}

std::vector<double> latencies_in(const std::string& log) {
    std::vector<double> latencies;
    for (const LogLine& line : log_lines(log)) {
        if (line.value > 0) latencies.push_back(line.value / 1e9);
    }
    return latencies;
}

}  // namespace assay::suite
