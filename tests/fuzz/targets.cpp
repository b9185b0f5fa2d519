// One program for all fuzzers; $ASSAY_FUZZER picks one. An InputError is the right answer to bad input, and
// anything else that is thrown is a finding.
#include <sys/mman.h>
#include <unistd.h>

#include "report/base/json.h"
#include "report/console/console_report.h"
#include "report/cost/demand.h"
#include "report/cost/price_sheet.h"
#include "report/decide/needs.h"
#include "report/import/import.h"
#include "report/import/job_output.h"
#include "report/load/repair_sheet.h"
#include "report/render/cabling_page.h"
#include "report/render/render.h"
#include "report/sign/envelope.h"
#include "report/verdict/node/log_rules.h"
#include "report/verdict/node/verdict.h"
#include "suite/cabling/lldp.h"
#include "suite/cabling/readers.h"
#include "suite/config/boot_plan.h"
#include "suite/config/order_file.h"
#include "suite/health/kernel_log.h"
#include "suite/health/ports.h"
#include "suite/plan/plan.h"
#include "suite/run/supervisor/heartbeats.h"
#include "suite/run/supervisor/transcript.h"
#include "suite/serve/node_list.h"
#include "tuning/profiles/profile.h"

namespace assay::suite {
namespace {

using Bytes = const std::string&;
using Parser = void (*)(Bytes);

fs::path as_file(Bytes bytes) {
    static const Descriptor file(memfd_create("input", 0));
    if (ftruncate(file.get(), 0) != 0 || pwrite(file.get(), bytes.data(), bytes.size(), 0) < 0) std::abort();
    return fmt::format("/proc/self/fd/{}", file.get());
}

void fuzz_settings(Bytes bytes) {
    Settings settings;
    for (const Assignment& assignment : assignments_in(parse_document(bytes, "in")))
        apply_setting(settings, assignment);
}

void fuzz_boot(Bytes bytes) {
    std::vector<std::string> problems;
    const std::vector<Assignment> assignments = kernel_parameters(bytes, problems);
    plan_boot({assignments}, problems);
}

void fuzz_report(Bytes bytes) {
    const Report report = parse_report(bytes, "in");
    judge(report);
    render_summary(report);
    render_html(report);
}

void fuzz_kernel_log(Bytes bytes) {
    for (const std::string& record : LineBuffer().add(bytes)) {
        for (const LogOrigin origin : {LogOrigin::kernel, LogOrigin::bmc_event, LogOrigin::bmc_sensor})
            topic_of({}, origin, message_in(record));
    }
}

void fuzz_cabling(Bytes bytes) {
    Cabling cabling{.plan = {{"a", "1", "b", "2"}}};
    read_cabling_file(as_file(bytes), cabling);
    arrange_fabric(cabling);
    cabling_page(cabling, cabling_findings(cabling));
    slurm_topology(cabling);
}

void fuzz_worker(Bytes bytes) {
    Transcript transcript({.probe = "cpu.flops", .metrics = {"fp64"}, .precision = 0.02});
    transcript.add(bytes.substr(0, bytes.size() / 2));
    transcript.add(bytes.substr(bytes.size() / 2));
    for (const Measurement& m : transcript.close({.exit = Exit{}})) {
        if (m.measured() && !std::isfinite(m.value.value())) std::abort();
    }
    Heartbeats heartbeats({"a", "b"});
    heartbeats.describe_lost_hosts(1, true, heartbeats.add(bytes, 0));
}

// clang-format off
const std::map<std::string, std::vector<Parser>> fuzzers{
    {"settings", {fuzz_settings, [](Bytes b) { parse_plan(b, "in"); }, [](Bytes b) { parse_profile(b, "in"); },
                  [](Bytes b) { parse_order(b, "in"); }, [](Bytes b) { parse_needs(b, "in"); }}},
    {"boot", {fuzz_boot}},
    {"envelope", {[](Bytes b) { Envelope::parse(b, "in").subjects("in"); }, [](Bytes b) { Envelope{b}.subjects("in"); },
                  [](Bytes b) { recover_console_report(b, "in"); }, fuzz_report}},
    {"import", {[](Bytes b) { import_files({as_file(b)}, {.ranks = 2, .operation = "all-reduce"}); },
                [](Bytes b) { read_job_output({.job = "a", .reader = "gpu-burn"}, {b, b}); }}},
    {"sheet", {[](Bytes b) { read_price_sheet(as_file(b), {}, "USD"); }, [](Bytes b) { read_node_list(as_file(b)); },
               [](Bytes b) { read_demand(as_file(b), {}); }, [](Bytes b) { read_repair_sheet(as_file(b)); }}},
    {"sacct", {[](Bytes b) { read_demand(as_file(b), {.timezone = "UTC"}); }}},
    {"klog", {fuzz_kernel_log}},
    {"cabling", {fuzz_cabling, [](Bytes b) { read_cabling_plan(as_file(b)); }, [](Bytes b) { parse_lldp(b); },
                 [](Bytes b) { parse_transceiver(b); }, [](Bytes b) { parse_mstlink(b); }}},
    {"worker", {fuzz_worker}},
};
// clang-format on

}  // namespace
}  // namespace assay::suite

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const char* const name = std::getenv("ASSAY_FUZZER");
    for (const assay::suite::Parser parse : assay::suite::fuzzers.at(name != nullptr ? name : "")) {
        try {
            parse({data, size});
        } catch (const assay::report::InputError&) {
            continue;
        }
    }
    return 0;
}
