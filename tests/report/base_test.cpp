#include "report/base/retry.h"
#include "report/catalog/probes.h"
#include "tests/support.h"

namespace assay::report {

TEST(Retry, EndsAtTheFirstSuccessOrAfterTheLastPause) {
    int attempts = 0;
    EXPECT_TRUE(retry(listed_pauses({0, 0, 0}), [&] { return ++attempts == 2; }));
    EXPECT_EQ(std::exchange(attempts, 0), 2);
    EXPECT_FALSE(retry(listed_pauses({0, 0}), [&] { return ++attempts < 0; }));
    EXPECT_EQ(attempts, 3);
    const Pauses doubling = backoff({.first = 1, .longest = 3, .timeout = 3600});
    for (const double pause : {1, 2, 3, 3}) EXPECT_EQ(doubling(), pause);
    EXPECT_FALSE(every(1, 0)());
}

TEST(Paths, ANameFromOutsideCannotLeaveItsFolder) {
    for (const char* name : {"a", "nodes/n1/report.json", "..a"}) EXPECT_TRUE(stays_inside(name)) << name;
    for (const char* name : {"", "/a", "..", "a/../..", "a//b", "a/", "./a"})
        EXPECT_FALSE(stays_inside(name)) << name;
}

TEST(Wrap, BreaksOnlyAtSpacesAndLosesNoWord) {
    const std::string path(120, 'p'), line = std::string(95, 'a') + " bbbb";
    EXPECT_EQ(wrap(line), line + "\n");
    EXPECT_EQ(wrap(line + " c " + path + " d", 2), line + "\n  c\n  " + path + "\n  d\n");
}

TEST(Subjects, AreTakenApartAsTheyWereBuilt) {
    const std::string link = Subject::on_port(Subject::pair("n1", "n2"), "mlx5_0:1");
    EXPECT_EQ(link, "n1>n2/mlx5_0:1");
    const Subject subject(link);
    EXPECT_EQ(std::tuple(subject.kind(), subject.from(), subject.to(), subject.port()),
              std::tuple(SubjectKind::pair, "n1", "n2", "mlx5_0:1"));
    EXPECT_EQ(Subject(Subject::of(SubjectKind::core, 3)).kind(), SubjectKind::core);
    for (const char* name : {"0000:18:00.0", "mlx5_0:1", "node:1", "GPU-1a"})
        EXPECT_EQ(Subject(name).kind(), SubjectKind::device);
}

TEST(Catalog, EveryEntryIsConsistentAndAnUnknownProbeKeepsItsFamily) {
    for (const Probe& probe : catalog()) {
        EXPECT_STREQ(probe_named(probe.name).summary, probe.summary);
        EXPECT_NE(family_of(probe), Family::other) << probe.name;
        EXPECT_EQ(is_gpu_probe(probe), probe.needs == Needs::gpu) << probe.name;
        EXPECT_TRUE(probe.seconds.quick > 0 && probe.seconds.standard >= probe.seconds.quick) << probe.name;
        EXPECT_THAT(probe.metric_names(),
                    testing::Contains(probe.passes.headline != nullptr ? probe.passes.headline
                                                                       : split(probe.metrics, " ").at(0)));
    }
    EXPECT_EQ(family_of("gpu.of-a-later-release"), Family::gpu);
    EXPECT_STREQ(probe_named("gpu.of-a-later-release").name, "");
}

}  // namespace assay::report
