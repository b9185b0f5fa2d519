#include "suite/run/supervisor/disturbance.h"

#include <unistd.h>

#include "tests/support.h"

namespace assay::suite {

// Two CPUs, watched for ten seconds. Times are in ticks, of which those are 2,000.
class WatchedMachine : public testing::Test {
protected:
    WatchedMachine() {
        cpus(0, 0, 0);
        process(init, "init", 0, 0);
        process(getpid(), "assay", init, 0);
    }
    void cpus(int user, int system, int steal) const {
        tree_.put("proc/stat", fmt::format("cpu  0 0 0 0 0 0 0 0\ncpu0 {} 0 {} 0 0 0 0 {}\ncpu1 0 0 0 0 0 0 0 "
                                           "0\ncpu2 9999 0 0 0 0 0 0 9999\n",
                                           user, system, steal));
    }
    void process(int id, const char* name, int parent, int ticks, int childrens = 0, int flags = 0,
                 int cpu = 0) const {
        tree_.put(
            fmt::format("proc/{}/stat", id),
            fmt::format(
                "{} ({}) S {} 0 0 0 0 {} 0 0 0 0 {} 0 {} 0 20 0 1 0 7 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 {} 0\n",
                id, name, parent, flags, ticks, childrens, cpu));
    }
    void give_token(int id) const {
        tree_.put(fmt::format("proc/{}/environ", id), fmt::format("{}={}", run_variable, run_token()));
    }
    void end(int id) const { fs::remove_all(tree_.path() / "proc" / std::to_string(id)); }
    DisturbanceWatch watch(bool of_users_job = false) const { return {tree_.root(), {0, 1}, of_users_job}; }

    // No real process has such a number.
    static constexpr int init = 5000000;

private:
    Tree tree_;
};

TEST_F(WatchedMachine, NamesTheProcessAndTheStealTime) {
    process(init + 1, "a (b) c", init, 5000);
    DisturbanceWatch neighbours = watch();
    process(init + 1, "a (b) c", init, 5600);
    cpus(600, 0, 200);
    EXPECT_EQ(
        neighbours.finish(10).by,
        "other processes (a (b) c) took 30% of the CPUs' time, and the hypervisor took 10% as steal time");
}

TEST_F(WatchedMachine, TheRunsOwnWorkDoesNotCount) {
    process(init + 1, "sshd", init, 0);
    process(init + 2, "rank", init + 1, 0);
    give_token(init + 2);
    DisturbanceWatch neighbours = watch();
    end(init + 2);
    process(init + 1, "sshd", init, 0, 500);
    process(init + 3, "fio", getpid(), 400);
    process(init + 4, "kworker", 2, 0, 0, 0x200000);
    process(init + 5, "detached", init, 300);
    give_token(init + 5);
    process(init + 6, "elsewhere", init, 900, 0, 0, 2);
    cpus(1200, 700, 0);
    EXPECT_EQ(neighbours.finish(10).by, std::nullopt);
}

TEST_F(WatchedMachine, ShortLivedProcessesCountButNotTheEarlierLifeOfOneThatEnds) {
    process(init + 1, "make", init, 0);
    process(init + 2, "editor", init + 1, 90000);
    DisturbanceWatch quiet = watch();
    end(init + 2);
    process(init + 1, "make", init, 0, 90000);
    cpus(0, 1000, 0);
    EXPECT_EQ(quiet.finish(10).by, std::nullopt);
    DisturbanceWatch busy = watch();
    process(init + 1, "make", init, 0, 90800);
    cpus(800, 1000, 0);
    EXPECT_THAT(busy.finish(10).by.value_or(""), HasSubstr("(make) took 40%"));
}

TEST_F(WatchedMachine, OtherContainersCountButNotWhatADaemonStartsForTheUsersJob) {
    DisturbanceWatch of_probe = watch();
    DisturbanceWatch of_job = watch(true);
    process(init + 1, "solver", init, 100);
    cpus(1500, 0, 0);
    EXPECT_THAT(of_probe.finish(10).by.value_or(""), HasSubstr("outside this container"));
    EXPECT_EQ(of_job.finish(10).by, std::nullopt);
}

}  // namespace assay::suite
