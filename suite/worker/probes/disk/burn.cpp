// Writes checksummed blocks once, then reads and checks them over and over. Days of writing at full speed would
// use up a good part of an SSD's life.
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/disk/fio_output.h"

namespace assay::suite {

void probe_burn_disk(Bench& bench) {
    if (bench.job().disks.size() > 1)
        return bench.skip("checked", Cause::not_applicable, "each disk is reported separately");
    pin_to(bench.cpus());
    Fio fio(bench);
    Area area(bench.job().disks.at(0), gib);
    Workload read{"read", mib, 16, 1, {"--time_based"}};
    if (area.is_writable()) {
        Workload write{"write", mib, 8, 1, {"--do_verify=0", "--end_fsync=1"}};
        for (Workload* workload : {&write, &read})
            workload->options.insert(workload->options.end(),
                                     {"--verify=crc32c", "--verify_interval=4k", "--verify_fatal=1"});
        area.bytes = fio.run({&area}, write, std::max(0.2, bench.job().seconds / 5)).bytes_by_area.at(0);
        if (area.bytes < mib) throw ProbeFailure(Cause::internal, "fio wrote nothing", area.target.subject);
    } else {
        // Over many rounds, random reads cover the whole disk. Sequential reads would cover only its start,
        // again and again.
        read.pattern = "randread";
        read.options.emplace_back("--norandommap");
    }
    const FioResult result =
        fio.run({&area}, read, std::max(0.25, bench.seconds_left() - fio.start_up_seconds()));
    if (result.bytes_by_area.at(0) == 0)
        throw ProbeFailure(Cause::internal, "fio read nothing", area.target.subject);

    Measurement m{.metric = "checked",
                  .subject = bench.job().subject,
                  .unit = Unit::bytes_per_second,
                  .details = result.details};
    // An interval without any completed request is a stall, but a sample must be above 0.
    for (const double rate : result.rates) m.samples.push_back(std::max(rate * mib, 1.0));
    m.samples = without_stalls(m.samples);
    if (!area.is_writable()) m.mark(Mark::unwritten_blocks);
    if (!area.direct || result.from_memory) m.mark(Mark::buffered);
    bench.emit(m);
}

}  // namespace assay::suite
