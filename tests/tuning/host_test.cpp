#include "report/base/process.h"
#include "report/input/decode.h"
#include "tests/support.h"
#include "tuning/host/limits.h"
#include "tuning/host/mounts.h"

namespace assay::tuning {

TEST(Limits, TheTightestAncestorOfAVersion2CgroupCounts) {
    const Tree tree;
    tree.put("proc/meminfo", "MemAvailable:   8000000 kB\n");
    tree.put("proc/self/cgroup", "0::/pod/container\n");
    tree.put("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n");
    tree.put("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
    tree.put("sys/fs/cgroup/pod/container/cpu.max", "max 100000\n");
    tree.put("sys/fs/cgroup/pod/memory.max", "max\n");
    tree.put("sys/fs/cgroup/pod/container/memory.max", "5000\n");
    tree.put("sys/fs/cgroup/pod/container/memory.stat", "anon 1000\nfile 3000\nshmem 500\n");
    const Limits limits = read_limits(tree.root());
    EXPECT_EQ(limits.cpus, 1.5);
    EXPECT_EQ(limits.memory_bytes, 3500);
}

TEST(Limits, AVersion1ContainerSeesItsOwnCgroupAtTheMountPoint) {
    const Tree tree;
    tree.put("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
    tree.put("proc/self/mountinfo",
             "1 1 0:1 /docker/abc /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n");
    tree.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    tree.put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(read_limits(tree.root()).cpus, 0.5);
}

TEST(Mounts, PathsWithSpacesAreUnescaped) {
    const Tree tree;
    tree.put("proc/self/mountinfo", "1 1 8:1 / /mnt/my\\040disk\\040 ro,relatime - ext4 /dev/sda1 rw\n");
    EXPECT_EQ(read_mounts(tree.root()).at(0).point, "/mnt/my disk ");
}

TEST(Process, ReportsOutputExitAndDeadline) {
    const Finished failed = run_command({{"sh", "-c", "echo \"$0\" >&2; exit 3", "$(not run)"}}, 60);
    EXPECT_EQ(failed.output, "$(not run)\n");
    EXPECT_EQ(failed.exit.value_or(Exit{}).code, 3);
    EXPECT_FALSE(run_command({{"sleep", "600"}}, 0.05).exit);
    EXPECT_THAT(run_command({{"/no/such/program"}}, 60).output, HasSubstr("cannot start"));
}

TEST(Process, AVariableThatIsSetReplacesTheInheritedOne) {
    const Finished done = run_command({.arguments = {"env"}, .variables = {{"PATH", "/chosen"}}}, 60);
    EXPECT_THAT(split(done.output, "\n"), testing::Contains(testing::StartsWith("PATH=")).Times(1));
    EXPECT_THAT(split(done.output, "\n"), testing::Contains("PATH=/chosen"));
}

}  // namespace assay::tuning
