// Usage: fleet_bench ASSAY FOLDER NODES, where FOLDER/model is a report. See ci/fleet-bench.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/base/process.h"
#include "report/load/fleet_files.h"
#include "report/sign/encoding.h"
#include "report/stats/estimate.h"
#include "suite/run/run.h"

namespace assay::suite {
namespace {

constexpr int bench_rounds = 3;

// Every tenth node fails the first round. One in ten of those fails the second too, and passes the third.
int failed_rounds(int number) { return number % 100 == 0 ? 2 : number % 10 == 0 ? 1 : 0; }

fs::path round_folder(const fs::path& folder, int round) { return folder / fmt::format("round{}", round); }

// Each has the parts of a GPU server, because those are followed from round to round.
Report node_in_round(const Report& model, int number, int round) {
    Report report = model;
    report.node.name = report.node.id = fmt::format("n{:04}", number);
    report.run.id = fmt::format("{}-{}", number, round);
    report.run.started = fmt::format("2025-03-{}0T08:00:00Z", round);
    report.node.platform.kind = PlatformKind::bare_metal;
    report.node.platform.serial = "S" + report.node.name;
    for (Disk& disk : report.inventory.disks) disk.serial = report.node.name + disk.name;
    for (Nic& nic : report.inventory.nics) nic.mac = report.node.name + nic.name;
    report.health.memory_modules.clear();
    for (int slot = 0; slot < 32; ++slot)
        report.health.memory_modules.push_back(
            {.slot = fmt::format("DIMM{}", slot),
             .serial = fmt::format("{:04}{:02}{}", number, slot, slot == 0 ? round : 0),
             .bytes = model.inventory.memory_bytes / 32});
    if (round <= failed_rounds(number))
        report.verdict.findings.push_back(
            {"planted", Severity::reject, "DIMM0", "This fault was planted", "Replace it."});
    return report;
}

void make_fleet(const Report& model, const fs::path& folder, int count) {
    std::mt19937 random(1);
    std::normal_distribution<double> noise(1, 0.01);
    const Key key = Key::generate();
    Files files = report_files(model);
    std::string repairs = "node,part,action,date,ticket\n";
    for (int number = 0; number < count; ++number) {
        for (int round = 1; round <= 1 + failed_rounds(number); ++round) {
            Report report = node_in_round(model, number, round);
            for (Measurement& m : report.measurements) {
                if (m.value) *m.value *= noise(random);
            }
            files[report_file] = report_json(report);
            seal(files, key);
            const fs::path own = round_folder(folder, round) / report.node.name;
            fs::create_directories(own);
            for (const auto& [name, bytes] : files) std::ofstream(own / name) << bytes;
            if (round <= failed_rounds(number))
                repairs +=
                    fmt::format("{},{},replaced,2025-03-{}5,T{}\n", report.node.name,
                                report.health.memory_modules[0].serial.value_or(""), round, report.run.id);
        }
    }
    std::ofstream(folder / "repairs.csv") << repairs;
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

// Every repair must have been found, and no planted fault may be left.
void check_fleet(const fs::path& out, int count, const std::string& output) {
    const FleetReport fleet = parse_fleet_report(read_file(out / report_file), "fleet");
    const auto is_used = [](const Repair& repair) { return repair.round && repair.new_part; };
    const auto is_planted = [](const Ticket& ticket) { return ticket.part.slot == "DIMM0"; };
    if (std::ssize(fleet.nodes) != count || fleet.rounds.size() != bench_rounds || fleet.repairs.empty() ||
        !std::ranges::all_of(fleet.repairs, is_used) || std::ranges::any_of(fleet.tickets, is_planted))
        throw std::runtime_error(output);
}

double run_fleet(const std::string& program, const fs::path& folder, int count) {
    const TempFolder out(folder.parent_path(), "out-");
    Command command{{program, "fleet", "--repairs", folder / "repairs.csv", "--out", out.path() / "fleet"}};
    for (int round = 1; round <= bench_rounds; ++round)
        command.arguments.push_back(round_folder(folder, round));
    sync();  // The fleet's report is written to the disk, and must not wait for our own files.
    const double start = now();
    const Finished run = run_command(command, 3600);
    const double seconds = now() - start;
    check_fleet(out.path() / "fleet", count, run.output);
    return seconds;
}

bool bench(const std::string& program, const fs::path& work, int largest) {
    const Report model = parse_report(read_file(work / "model" / report_file), "model");
    fmt::print("report.json has {} kB.\n| Nodes | assay fleet, s | Hash and parse, s | Ratio | Range |\n",
               report_json(node_in_round(model, 1, 1)).size() / 1000);
    std::vector<double> each;
    double ratio = 0;
    for (const int count : {largest * 100 / 1024, largest}) {
        const fs::path folder = work / std::to_string(count);
        make_fleet(model, folder, count);
        std::vector<double> ours, theirs, ratios;
        for (int turn = 0; turn < 3; ++turn) {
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
    fmt::print(
        "Peak memory {} MiB (target 1,024). A node of the larger fleet takes {:.2f} of its time in the "
        "smaller.\n",
        children.ru_maxrss / kib, each[1] / each[0]);
    return ratio <= 2 && children.ru_maxrss < mib && each[1] < 1.25 * each[0];
}

}  // namespace
}  // namespace assay::suite

int main(int argc, char** argv) try {
    return argc == 4 && assay::suite::bench(argv[1], argv[2], std::stoi(argv[3])) ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
