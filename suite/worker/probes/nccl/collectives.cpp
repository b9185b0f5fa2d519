// NCCL's collectives over every GPU. Sizes and bus bandwidth follow nccl-tests, but the time is that of the
// slowest rank, not the mean. Every rank's output is checked after every sample.
#include "suite/worker/probes/nccl/communicator_group.h"

namespace assay::suite {
namespace {

// A slow network gets a smaller buffer, so that six samples still fit.
constexpr double longest_collective = 0.25;

double bus_factor(Operation operation, double ranks) {
    if (operation == Operation::broadcast || operation == Operation::send_receive) return 1;
    return (operation == Operation::all_reduce ? 2 : 1) * (ranks - 1) / ranks;
}

// Some collectives split their buffer into equal parts, one for each rank. NCCL is slow on parts that are not
// aligned.
std::size_t items_in(const CommunicatorGroup& comms, Operation operation, std::int64_t bytes) {
    const bool whole = operation == Operation::all_reduce || bus_factor(operation, 2) == 1;
    const std::size_t ranks = comms.ranks();
    return whole ? bytes / sizeof(float) : std::max<std::size_t>(bytes / 16 / ranks, 1) * 4 * ranks;
}

double slowest(const std::vector<double>& seconds) { return std::ranges::max(seconds); }

std::int64_t largest_size(CommunicatorGroup& comms, Operation operation) {
    std::int64_t bytes = std::min(comms.buffer_bytes(), 16 * mib);
    while (bytes < comms.buffer_bytes() &&
           2 * slowest(comms.checked(operation, items_in(comms, operation, bytes), 1)) <= longest_collective) {
        bytes *= 2;
    }
    return bytes;
}

Measurement rate_of(const Measurement& time, const char* metric, double bytes) {
    Measurement rate{.metric = metric,
                     .subject = time.subject,
                     .params = time.params,
                     .unit = Unit::bytes_per_second,
                     .details = time.details};
    for (const double seconds : time.samples) rate.samples.push_back(bytes / seconds);
    return rate;
}

// Returns one time for each communicator.
std::vector<Measurement> time_collective(CommunicatorGroup& comms, Operation operation, std::int64_t bytes,
                                         const Budget& budget) {
    const std::size_t items = items_in(comms, operation, bytes);
    const int count = comms.repeats_in(budget.window, slowest(comms.checked(operation, items, 2)));
    std::vector<Measurement> times(comms.communicator_count());
    comms.sample(budget, [&] {
        const std::vector<double> seconds = comms.checked(operation, items, count);
        for (std::size_t comm_index = 0; comm_index < times.size(); ++comm_index)
            times[comm_index].samples.push_back(seconds[comm_index]);
        return slowest(seconds);
    });
    Scalars details = comms.details();
    // These are plain sends. The algorithm in the log is the barrier's.
    if (operation == Operation::all_to_all || operation == Operation::send_receive) details.erase("algorithm");
    for (Measurement& time : times) {
        time.metric = "time";
        time.params = {{"bytes", static_cast<std::int64_t>(items * sizeof(float))}};
        if (operation != Operation::all_reduce) time.params["operation"] = std::string(name_of(operation));
        time.details = details;
    }
    return times;
}

double bytes_of(const Measurement& time) { return number_in(time.params, "bytes").value_or(0); }

void measure_collective(Bench& bench, CommunicatorGroup& comms, Operation operation,
                        std::vector<std::int64_t> sizes, double series_left) {
    const std::int64_t largest = largest_size(comms, operation);
    // Smaller sizes of the other collectives would be rounded up to one another.
    for (std::int64_t bytes = 8;
         bench.job().full_sweeps && operation == Operation::all_reduce && bytes < largest; bytes *= 2) {
        if (std::ranges::count(sizes, bytes) == 0) sizes.push_back(bytes);
    }
    std::ranges::sort(sizes);
    std::erase_if(sizes, [&](std::int64_t bytes) { return bytes >= largest; });
    sizes.push_back(largest);
    const double each = bench.seconds_left() / series_left / static_cast<double>(sizes.size());
    for (const std::int64_t bytes : sizes) {
        const Measurement time = time_collective(comms, operation, bytes, bench.budget_of(each)).front();
        comms.emit(time);
        if (bytes < 64 * kib) continue;
        comms.emit(rate_of(time, "algorithm-bandwidth", bytes_of(time)));
        Measurement bus = rate_of(time, "bus-bandwidth", bytes_of(time) * bus_factor(operation, comms.ranks()));
        bus.headline = operation == Operation::all_reduce && bytes == largest;
        comms.emit(bus);
    }
}

void with_communicators(Bench& bench, Split split, std::int64_t most_bytes,
                        const std::function<void(CommunicatorGroup&)>& body) {
    on_hosts(bench, [&](const Hosts& hosts) {
        CommunicatorGroup comms(bench, hosts, split, most_bytes);
        if (comms.ranks() < 2) throw ProbeFailure(Cause::not_applicable, "it needs two GPUs");
        body(comms);
    });
}

}  // namespace

void probe_nccl_allreduce(Bench& bench) {
    with_communicators(bench, Split::none, 8 * gib, [&](CommunicatorGroup& comms) {
        measure_collective(bench, comms, Operation::all_reduce, {8, 4 * mib, 256 * mib}, 1);
    });
}

void probe_nccl_collectives(Bench& bench) {
    using enum Operation;
    with_communicators(bench, Split::none, 4 * gib, [&](CommunicatorGroup& comms) {
        double left = 5;
        for (const Operation operation : {all_gather, reduce_scatter, all_to_all, broadcast, send_receive})
            measure_collective(bench, comms, operation, {4 * mib}, left--);
    });
}

// GPU n of every host has a NIC and a switch of its own. All the rails run at once, as they do in training.
void probe_nccl_rails(Bench& bench) {
    with_communicators(bench, Split::rails, gib, [&](CommunicatorGroup& comms) {
        const std::int64_t bytes = largest_size(comms, Operation::all_reduce);
        int rail = 0;
        for (Measurement& time : time_collective(comms, Operation::all_reduce, bytes, bench.budget())) {
            time.subject = Subject::of(SubjectKind::rail, rail++);
            comms.emit(rate_of(time, "bus-bandwidth",
                               bytes_of(time) * bus_factor(Operation::all_reduce, comms.ranks())));
        }
    });
}

// With all intra-node transports disabled, each GPU sends to the next through the NICs.
void probe_nccl_gpudirect(Bench& bench) {
    for (const char* name : {"NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE", "NCCL_NET_GDR_READ"}) setenv(name, "1", 1);
    for (const char* name : {"NCCL_NVLS_ENABLE", "NCCL_MNNVL_ENABLE"}) setenv(name, "0", 1);
    setenv("NCCL_NET_GDR_LEVEL", "SYS", 0);  // Use GPUDirect at any distance between GPU and NIC.
    with_communicators(bench, Split::none, 256 * mib, [&](CommunicatorGroup& comms) {
        const std::int64_t bytes = largest_size(comms, Operation::send_receive);
        const Scalars how = comms.details();
        const auto said = [&](const char* name) { return how.contains(name) ? to_text(how.at(name)) : ""; };
        if (!said("fallback").empty()) throw ProbeFailure(Cause::misconfigured, said("fallback"));
        if (said("gpudirect").empty() || said("gpudirect") == "no") {
            throw ProbeFailure(
                Cause::misconfigured,
                "the data did not go directly between GPU and NIC; that needs NVIDIA's open kernel "
                "module (dma-buf), or nvidia-peermem");
        }
        const Measurement time = time_collective(comms, Operation::send_receive, bytes, bench.budget()).front();
        comms.emit(rate_of(time, "bandwidth", bytes_of(time)));
    });
}

}  // namespace assay::suite
