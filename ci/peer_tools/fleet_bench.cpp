// Usage: fleet_bench ASSAY FOLDER, where FOLDER/model is a report. See ci/fleet-bench.
#include <sys/resource.h>

#include <fstream>
#include <random>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/base/process.h"
#include "report/sign/encoding.h"
#include "report/stats/estimate.h"
#include "suite/run/run.h"

namespace assay::suite {
namespace {

void make_fleet(const Report& model, const fs::path& folder, int count) {
    std::mt19937 random(1);
    std::normal_distribution<double> noise(1, 0.01);
    const Key key = Key::generate();
    Files files = report_files(model);
    for (int number = 0; number < count; ++number) {
        Report report = model;
        report.node.name = report.node.id = report.run.id = fmt::format("n{:04}", number);
        for (Measurement& m : report.measurements) {
            if (m.value) *m.value *= noise(random);
        }
        files[report_file] = report_json(report);
        seal(files, key);
        fs::create_directories(folder / report.node.name);
        for (const auto& [name, bytes] : files) std::ofstream(folder / report.node.name / name) << bytes;
    }
}

double hash_and_parse(const fs::path& folder) {
    const double start = now();
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (!entry.is_regular_file()) continue;
        const std::string bytes = read_file(entry.path());
        if (sha256(bytes).empty() || (entry.path().filename() == report_file && Json::parse(bytes).empty()))
            throw std::runtime_error("an empty report");
    }
    return now() - start;
}

double run_fleet(const std::string& program, const fs::path& folder, int count) {
    const TempFolder out(folder.parent_path(), "out-");
    const double start = now();
    const Finished run = run_command({{program, "fleet", folder, "--out", out.path() / "fleet"}}, 3600);
    const double seconds = now() - start;
    if (parse_json(read_file(out.path() / "fleet" / report_file), "fleet")["nodes"].size() !=
        static_cast<std::size_t>(count))
        throw std::runtime_error(run.output);
    return seconds;
}

bool bench(const std::string& program, const fs::path& work) {
    const Report model = parse_report(read_file(work / "model" / report_file), "model");
    fmt::print("report.json has {} kB.\n| Reports | assay fleet, s | Hash and parse, s | Ratio | Range |\n",
               report_json(model).size() / 1000);
    std::vector<double> each;
    double ratio = 0;
    for (const int count : {400, 4096}) {
        const fs::path folder = work / std::to_string(count);
        make_fleet(model, folder, count);
        std::vector<double> ours, theirs, ratios;
        for (int round = 0; round < 3; ++round) {
            theirs.push_back(hash_and_parse(folder));
            ours.push_back(run_fleet(program, folder, count));
            ratios.push_back(ours.back() / theirs.back());
        }
        ratio = median(ratios);
        each.push_back(median(ours) / count);
        fmt::print("| {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} to {:.2f} |\n", count, median(ours),
                   median(theirs), ratio, std::ranges::min(ratios), std::ranges::max(ratios));
    }
    rusage children{};
    getrusage(RUSAGE_CHILDREN, &children);
    fmt::print("Peak memory {} MiB (target 1,024). A report among 4,096 takes {:.2f} of its time among 400.\n",
               children.ru_maxrss / kib, each[1] / each[0]);
    return ratio <= 2 && children.ru_maxrss < mib && each[1] < 1.25 * each[0];
}

}  // namespace
}  // namespace assay::suite

int main(int argc, char** argv) try {
    return argc == 3 && assay::suite::bench(argv[1], argv[2]) ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
