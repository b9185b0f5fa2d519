#include "report/record/bmc_power.h"
#include "suite/bmc/protocol/address.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

TEST(BmcAddresses, EverySpellingOfOneBmcGivesOneText) {
    for (const char* text :
         {"BMC-1.example", "https://bmc-1.example:443/", "redfish://bmc-1.example/redfish/v1/"})
        EXPECT_EQ(parse_bmc_address(text).text(), "https://bmc-1.example");
    EXPECT_EQ(parse_bmc_address("fd00::5").text(), "https://[fd00::5]");
    EXPECT_EQ(parse_bmc_address("IPMI://[fd00::5]:624").text(), "ipmi://[fd00::5]:624");
    EXPECT_EQ(parse_bmc_address("10.0.0.5/redfish/v1/Systems/Node2/").system, "/redfish/v1/Systems/Node2");
    for (const char* text : {"", "10.5", "010.0.0.5", "ipmi://n[1-2]", "ftp://n", "0x7f.1", "10.0.0.5:0",
                             "10.0.0.5:", "a,b", "10.0.0.5/24", "-h"})
        EXPECT_THAT(input_error_of([&] { parse_bmc_address(text); }), HasSubstr("not a BMC's address")) << text;
}

TEST(BmcAddresses, PlainHttpIsOnlyForLoopback) {
    EXPECT_EQ(parse_bmc_address("http://127.0.0.2:8000").text(), "http://127.0.0.2:8000");
    for (const char* text : {"http://192.0.2.1", "http://127.0.0.1.example", "http://localhost.example"})
        EXPECT_THAT(input_error_of([&] { parse_bmc_address(text); }), HasSubstr("Plain HTTP")) << text;
}

TEST(BmcPower, IsTheMeanOfTheHeaviestStageOrOfTheBurnIn) {
    NodeBmc bmc;
    EXPECT_EQ(heaviest_stage(bmc), nullptr);
    add_power_sample(bmc, "disk.iops", 900);
    add_power_sample(bmc, "gpu.gemm", 7000);
    add_power_sample(bmc, "gpu.gemm", 8000);
    EXPECT_EQ(heaviest_stage(bmc)->mean_watts, 7500);
    add_power_sample(bmc, "burn-in, 1 min done", 6000);
    add_power_sample(bmc, "burn-in, 2 min done", 7000);
    EXPECT_EQ(heaviest_stage(bmc)->mean_watts, 6500);
}

}  // namespace
}  // namespace assay::suite
