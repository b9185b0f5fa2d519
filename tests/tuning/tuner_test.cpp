#include "tuning/journal/tuner.h"

#include "tests/tuning/server.h"
#include "tuning/knobs/advice.h"
#include "tuning/profiles/profile.h"

namespace assay::tuning {

TEST(Tuner, AppliesTheThroughputProfileAndRestoresEverything) {
    const Server server;
    const auto delivered = server.snapshot();
    Tuner(server.root()).apply(load_profile("throughput").settings);
    EXPECT_EQ(server.get(server.cpus / "cpu1/cpufreq/scaling_governor"), "performance");
    EXPECT_EQ(server.get(server.cpus / "cpu1/cpufreq/energy_performance_preference"), "performance");
    EXPECT_EQ(server.get(server.cpus / "cpu2/cpufreq/scaling_governor"), "powersave");
    EXPECT_EQ(server.get(server.cpus / "intel_pstate/no_turbo"), "0");
    EXPECT_EQ(server.get("sys/kernel/mm/transparent_hugepage/enabled"), "always");
    EXPECT_EQ(server.get("proc/sys/kernel/numa_balancing"), "0");
    EXPECT_EQ(server.get("sys/block/nvme0n1/queue/scheduler"), "none");
    EXPECT_EQ(server.get("sys/block/sda/queue/scheduler"), "mq-deadline");

    Tuner(server.root()).apply(load_profile("latency").settings);
    EXPECT_EQ(server.get(server.cpus / "smt/control"), "off");
    EXPECT_EQ(server.get(server.cpus / "cpu0/cpuidle/state1/disable"), "0");
    EXPECT_EQ(server.get(server.cpus / "cpu0/cpuidle/state2/disable"), "1");

    Tuner(server.root()).restore();
    EXPECT_EQ(server.snapshot(), delivered);
    EXPECT_FALSE(Journal::has_entries(server.root()));
}

TEST(Tuner, CapsHugepagesAtAThirdOfFreeMemory) {
    const Server server;
    const Change change = Tuner(server.root()).apply({{"hugepages", "64gib"}}).at(0);
    EXPECT_EQ(change.target, "numa:3");
    EXPECT_EQ(change.after, "1024");
    EXPECT_EQ(change.outcome, ChangeOutcome::partial);
}

TEST(Tuner, ACpuThatWasOfflineStaysSoAfterSmtComesBack) {
    const Server server;
    Tuner tuner(server.root());
    tuner.apply({{"smt", "off"}});
    server.put(server.cpus / "cpu2/online", "1\n");  // As the kernel does when SMT is switched on.
    tuner.restore();
    EXPECT_EQ(server.get(server.cpus / "cpu2/online"), "0");
}

TEST(Tuner, ACpuThatAHalfFailedSwitchLeftOfflineComesBack) {
    const Server server;
    Tuner tuner(server.root());
    tuner.apply({{"smt", "off"}});
    server.put(server.cpus / "smt/control", "on\n");
    server.put(server.cpus / "cpu1/online", "0\n");
    tuner.restore();
    EXPECT_EQ(server.get(server.cpus / "cpu1/online"), "1");
}

TEST(Tuner, LeavesSmtAloneWhereCpusetsWouldShrinkForGood) {
    const Server server;
    server.put("proc/self/mountinfo", "1 1 0:1 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n");
    server.put("sys/fs/cgroup/cpuset/slurm/tasks", "");
    EXPECT_EQ(Tuner(server.root()).apply({{"smt", "off"}}).at(0).outcome, ChangeOutcome::unsupported);
    EXPECT_EQ(server.get(server.cpus / "smt/control"), "on");
}

TEST(Tuner, MissingAndLockedKnobsAreUnsupported) {
    const Tree bare;
    bare.put("sys/devices/system/cpu/smt/control", "notsupported\n");
    const auto changes = Tuner(bare.root()).apply(load_profile("latency").settings);
    EXPECT_EQ(changes.size(), 12);
    for (const Change& change : changes) EXPECT_EQ(change.outcome, ChangeOutcome::unsupported) << change.knob;
}

TEST(Tuner, NeverFollowsALinkOutOfACapturedTree) {
    const Server server;
    const Tree outside;
    outside.put("knob", "1\n");
    fs::remove(server.path() / "proc/sys/kernel/numa_balancing");
    fs::create_symlink(outside.path() / "knob", server.path() / "proc/sys/kernel/numa_balancing");
    EXPECT_EQ(Tuner(server.root()).apply({{"numa-balancing", "off"}}).at(0).outcome, ChangeOutcome::failed);
    EXPECT_EQ(outside.get("knob"), "1");
}

TEST(Tuner, ChangesNothingWithoutAJournal) {
    const Server server;
    server.put("run", "a file where the folder should be");
    EXPECT_EQ(Tuner(server.root()).apply({{"smt", "off"}}).at(0).outcome, ChangeOutcome::denied);
    EXPECT_EQ(server.get(server.cpus / "smt/control"), "on");
}

TEST(Tuner, KeepsInTheJournalWhatWouldNotGoBack) {
    const Server server;
    Tuner tuner(server.root());
    tuner.apply({{"numa-balancing", "off"}});
    fs::remove(server.path() / "proc/sys/kernel/numa_balancing");
    EXPECT_FALSE(tuner.restore().at(0).ok());
    server.put("proc/sys/kernel/numa_balancing", "0\n");
    EXPECT_TRUE(tuner.restore().at(0).ok());
    EXPECT_EQ(server.get("proc/sys/kernel/numa_balancing"), "1");
}

TEST(Journal, IsHeldByOneTunerAndNamesOnlyKnobs) {
    const Server server;
    {
        const Tuner first(server.root());
        EXPECT_THAT(input_error_of([&] { const Tuner second(server.root()); }), HasSubstr("another assay"));
    }
    server.put("run/assay/tuning.journal", "{\"file\": \"etc/passwd\", \"before\": \"x\"}\n");
    EXPECT_THAT(input_error_of([&] { const Tuner tuner(server.root()); }),
                HasSubstr("tuning.journal:1: names a file outside"));
}

TEST(Advice, NamesWhatOnlyFirmwareCanFix) {
    Machine machine;
    machine.inventory.cpu.packages = 2;
    machine.inventory.numa_nodes.resize(1);
    machine.inventory.kernel.cpufreq_driver = "acpi-cpufreq";
    EXPECT_THAT(advise(Tree().root(), machine),
                ElementsAre(testing::Field(&Advice::remedy, HasSubstr("node interleaving"))));
    machine.node.platform.kind = PlatformKind::vm;
    EXPECT_THAT(advise(Tree().root(), machine), IsEmpty());
}

}  // namespace assay::tuning
