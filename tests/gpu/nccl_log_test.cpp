#include "suite/worker/probes/nccl/log.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

std::string choices_in(std::initializer_list<const char*> lines, const Tree& machine = {}) {
    NcclChoices choices;
    for (const char* line : lines) choices.read(std::string("node:7:9 [0] NCCL INFO ") + line);
    return to_text(choices.details(machine.root()));
}

}  // namespace

TEST(NcclLog, TheLastAlgorithmIsReadInOldAndNewSpellings) {
    EXPECT_EQ(choices_in({"4 Bytes -> Algo 0 proto 0 time 25.2", "1048576 Bytes -> Algo 4 proto 2 time 70.1",
                          "Channel 00/0 : 0[0] -> 1[1] via P2P/direct pointer"}),
              "algorithm=nvls/simple transport=peer-to-peer");
    EXPECT_EQ(choices_in({"AllReduce: 8 Bytes -> Algo RING proto LL128 channel{Lo..Hi}={0..0}",
                          "Channel 00 : 0[0] -> 1[1] via SHM/direct/direct"}),
              "algorithm=ring/ll128 transport=shared-memory");
    EXPECT_EQ(choices_in({"Using network Socket"}), "transport=unknown");
}

TEST(NcclLog, GpuDirectNeedsEveryNetworkChannel) {
    const char* direct = "Channel 08/0 : 0[0] -> 8[0] [send] via NET/IBext_v8/7/GDRDMA";
    Tree peermem;
    peermem.put("sys/module/nvidia_peermem/version", "1");
    EXPECT_EQ(choices_in({direct}, peermem), "gpudirect=peermem network=IBext_v8 transport=network");
    EXPECT_THAT(choices_in({"DMA-BUF is available on GPU device 0", direct}), HasSubstr("gpudirect=dma-buf"));
    EXPECT_THAT(choices_in({direct, "Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IBext_v8/7"}),
                HasSubstr("gpudirect=no"));
    EXPECT_THAT(choices_in({"Channel 00/0 : 0[0] -> 8[0] [send] via NET/AWS Libfabric/0/GDRDMA"}),
                HasSubstr("network=AWS Libfabric "));
    EXPECT_THAT(choices_in({direct, "Channel 01/0 : 0[0] -> 8[0] [send] via NET/Socket/0"}),
                HasSubstr("transport=socket"));
}

TEST(NcclLog, EfaAndTcpxAreKnownAndTheirPlugInsNamed) {
    const auto fabric_with = [](const std::string& folder, const char* driver, int count) {
        const Tree machine;
        for (int i = 0; i < count; ++i) {
            const fs::path device = machine.path() / "sys/class" / folder / std::to_string(i) / "device";
            fs::create_directories(device);
            fs::create_symlink(driver, device / "driver");
        }
        return fabric_of(machine.root(), {});
    };
    EXPECT_THAT(why_sockets(fabric_of(Tree().root(), {.ports = {"efa_0:1"}, .efa = true})),
                HasSubstr("aws-ofi-nccl"));
    EXPECT_THAT(why_sockets(fabric_with("net", "gve", 5)), HasSubstr("TCPX"));
    EXPECT_EQ(fabric_with("net", "gve", 1), "none");
}

}  // namespace assay::suite
