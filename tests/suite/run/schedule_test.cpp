#include "suite/plan/schedule.h"

#include <set>

#include "tests/support.h"

namespace assay::suite {
namespace {

Resources machine_of(int cores) {
    Resources resources{.memory_nodes = {0, 1}};
    for (int id = 0; id < cores; ++id) resources.cpus.push_back({.id = id, .core = id, .numa = id * 2 / cores});
    return resources;
}

Storage disks_on(int disks, int links) {
    Storage storage;
    for (int i = 0; i < disks; ++i) {
        storage.targets.push_back(
            {.subject = fmt::format("S{}", i), .link = std::to_string(i % links), .numa = 1 - i % 2});
    }
    return storage;
}

std::vector<Step> iops_steps(int cores, const Storage& storage) {
    return schedule(load_plan("standard"), {.only = {"disk.iops"}}, machine_of(cores), storage);
}

}  // namespace

TEST(Schedule, IndependentDisksRunAtOnceOnCoresOfTheirOwnNode) {
    const auto steps = iops_steps(96, disks_on(24, 24));
    ASSERT_EQ(steps.size(), 2);
    ASSERT_EQ(steps[0].jobs.size(), 24);
    std::set<int> used;
    for (const Job& job : steps[0].jobs) {
        EXPECT_THAT(job.marks, IsEmpty());
        for (const Cpu& cpu : job.resources.cpus) {
            EXPECT_TRUE(used.insert(cpu.id).second);
            EXPECT_EQ(cpu.numa, job.disks.at(0).numa);
        }
    }
    EXPECT_EQ(steps[1].jobs.at(0).subject, whole_node);
    EXPECT_EQ(steps[1].jobs.at(0).disks.size(), 24);
    EXPECT_DOUBLE_EQ(predicted_seconds(steps), predicted_seconds(iops_steps(96, disks_on(1, 1))));
}

TEST(Schedule, DisksOnOneLinkTakeTurnsOrAreMarked) {
    for (const int disks : {2, 8, 15, 60}) {
        const auto steps = iops_steps(96, disks_on(disks, 2));
        EXPECT_LE(predicted_seconds(steps), 36);
        for (const Step& step : steps) {
            for (const Job& job : step.jobs) {
                const auto rivals = std::ranges::count(step.jobs, job.disks[0].link,
                                                       [](const Job& j) { return j.disks[0].link; });
                EXPECT_EQ(job.marks.empty(), rivals == 1) << disks << " disks, " << job.subject;
            }
        }
    }
}

TEST(Schedule, ThePlansKeepTheirBudgetsOnAHugeNodeTunedOrNot) {
    Resources huge = machine_of(2048);
    huge.memory_nodes.resize(32);
    for (const bool tuning : {false, true}) {
        for (const auto& [name, limit, trials] : {std::tuple{"quick", 60, 12.0}, {"standard", 300, 63.0}}) {
            const Selection selection{.tuning = tuning, .trial_seconds = tuning ? trials : 0};
            const double phase = predicted_seconds(schedule(load_plan(name), selection, huge, disks_on(24, 6)));
            EXPECT_LE(phase * (tuning ? 2 : 1) + selection.trial_seconds, limit) << name << tuning;
        }
    }
}

TEST(Schedule, OneCpuSkipsWhatNeedsTwo) {
    const auto steps = schedule(load_plan("quick"), {.only = {"mpi.latency"}}, machine_of(1), {});
    EXPECT_THAT(steps.at(0).jobs, IsEmpty());
    EXPECT_EQ(steps.at(0).skipped.at(0).cause, Cause::not_applicable);
}

TEST(Schedule, AFolderOnUnknownDisksRunsAlone) {
    Storage storage = disks_on(2, 2);
    storage.targets.push_back({.subject = "disk:md0"});
    const auto steps = iops_steps(96, storage);
    ASSERT_EQ(steps.size(), 3);
    EXPECT_THAT(steps[1].jobs, ElementsAre(testing::Field(&Job::subject, "disk:md0")));
}

TEST(Schedule, NothingThatWasAskedForIsDroppedInSilence) {
    const Plan plan = parse_plan(R"(probes = ["cpu.flops", "fs.metadata"])", "p");
    EXPECT_THROW(schedule(plan, {.only = {"cpu.flops", "disk.iops"}}, machine_of(2), {}), InputError);
    EXPECT_THAT(schedule(plan, {}, machine_of(2), {}).at(1).skipped, Not(IsEmpty()));
    const Storage storage =
        choose_storage({.read_disks = {"all"}}, {.inventory = {.disks = {{.name = "dead", .bytes = 0}}}});
    EXPECT_EQ(storage.unusable.at(0).cause, Cause::device_absent);
}

TEST(Plan, AFileChoosesProbesAndBudgets) {
    const Plan plan = parse_plan(
        "Base = \"Standard\"\nprobes = [\"cpu.*\", \"mpi\"]\n[seconds]\ncpu.flops = 90\n\"mpi.*\" = 2\n",
        "p.toml");
    EXPECT_EQ(plan.seconds.size(), 7);
    EXPECT_EQ(plan.seconds.at("cpu.flops"), 90);
    EXPECT_EQ(plan.seconds.at("cpu.gemm"), 20);
    EXPECT_EQ(plan.seconds.at("mpi.latency"), 2);
    EXPECT_EQ(input_error_of([] { parse_plan("\nprobes = [\"cpu.flop\"]", "p.toml"); }),
              "p.toml:2: No probe matches 'cpu.flop'. Did you mean 'cpu.flops'?");
    EXPECT_THAT(input_error_of([] { parse_plan("precision = nan", "p.toml"); }),
                HasSubstr("Give a number from"));
}

TEST(Storage, OnlyADiskNamedByItsOwnUniqueSerialIsWritten) {
    const Inventory inventory{.disks = {{.name = "sda", .serial = "A", .bytes = gib},
                                        {.name = "sdb", .serial = "TWIN", .bytes = gib},
                                        {.name = "sdc", .serial = "TWIN", .bytes = gib},
                                        {.name = "sdd", .bytes = gib}}};
    const Storage storage =
        choose_storage({.read_disks = {"all"}, .write_disks = {"A", "TWIN", "all", "sdd", "/dev/sdd", "a"}},
                       {.inventory = inventory});
    ASSERT_EQ(storage.targets.size(), 4);
    for (const DiskTarget& disk : storage.targets)
        EXPECT_EQ(disk.access == Access::write_device, disk.path == "/dev/sda");
    EXPECT_EQ(storage.unusable.size(), 5);
}

}  // namespace assay::suite
