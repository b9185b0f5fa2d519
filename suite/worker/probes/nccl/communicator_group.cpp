#include "suite/worker/probes/nccl/communicator_group.h"

#include <semaphore>
#include <thread>

#include "suite/worker/harness/summands.h"

namespace assay::suite {
namespace {

// Returns the expected output of a collective, and its number of items. Rank r's input is a random Wave plus r
// (in reductions, plus its summand), so the output is a Wave too.
std::pair<cuda::Wave, std::size_t> result_wave(const GpuRank& member, Operation operation, std::size_t items,
                                               cuda::Word seed) {
    const cuda::Word ranks = member.ranks;
    const cuda::Word rank = member.rank;
    const cuda::Word part = items / ranks;
    const cuda::Word sum_of_ranks = nccl_summands.total(member.ranks);
    switch (operation) {
        case Operation::all_reduce: return {{seed, 0, items, ranks, sum_of_ranks, 0}, items};
        case Operation::all_gather: return {{seed, 0, part, 1, 0, 1}, items};
        case Operation::reduce_scatter: return {{seed, rank * part, part, ranks, sum_of_ranks, 0}, part};
        case Operation::all_to_all: return {{seed, rank * part, part, 1, 0, 1}, items};
        case Operation::broadcast: return {{seed, 0, items, 1, 0, 0}, items};
        case Operation::send_receive: break;
    }
    return {{seed, 0, items, 1, (rank + ranks - 1) % ranks, 0}, items};
}

}  // namespace

void GpuRank::run(Operation operation, std::size_t items, StreamId stream_id) const {
    communicator->run(operation, in.as<float>(), out.as<float>(), items, stream_id);
}

void GpuRank::barrier() const {
    communicator->run(Operation::all_reduce, scratch.as<float>(), scratch.as<float>(), 1, StreamId::main);
}

void GpuRank::prepare(Operation operation, std::size_t items, cuda::Word seed) const {
    const bool adds = operation == Operation::all_reduce || operation == Operation::reduce_scatter;
    const auto own = static_cast<cuda::Word>(adds ? nccl_summands.of_rank(rank) : rank);
    context.launch(cuda::WriteWave{in.as<float>(), items, {seed, 0, items, 1, own, 0}});
    context.device().clear(out.as(), static_cast<std::int64_t>(items * sizeof(float)));
    context.device().wait();
}

void GpuRank::check(Operation operation, std::size_t items, cuda::Word seed) const {
    queue_check(operation, items, seed);
    expect_checked(operation, items, 1);
}

void GpuRank::queue_check(Operation operation, std::size_t items, cuda::Word seed) const {
    const auto [wave, count] = result_wave(*this, operation, items, seed);
    context.launch(cuda::CheckWave{out.as<float>(), count, wave, context.tally()});
}

void GpuRank::expect_checked(Operation operation, std::size_t items, int times) const {
    const std::size_t count = result_wave(*this, operation, items, 0).second * times;
    const cuda::Word right = context.take_tally().first;
    if (right == count) return;
    // Any rank or any link may have corrupted the data, so the failure has no subject.
    throw ProbeFailure(Cause::wrong_result, fmt::format("after {}, only {} of {} values on {} were correct",
                                                        name_of(operation), right, count, context.info().uuid));
}

CommunicatorGroup::CommunicatorGroup(Bench& bench, const Hosts& hosts, Split split, std::int64_t most_bytes)
    : bench_(bench),
      hosts_(hosts),
      log_(bench.job_file().parent_path() / "nccl.log"),
      deadline_(now() + bench.job().startup_seconds) {
    const std::string& plugin = bench.job().options.nccl_plugin;
    if (!plugin.empty()) setenv("NCCL_NET_PLUGIN", plugin.c_str(), 1);
    setenv("NCCL_RAS_ENABLE", "0", 0);  // Its monitor would listen on a port.
    // Trees and NVLink SHARP send less over the network than the bus bandwidth's formula assumes.
    if (bench.job().forces_ring) setenv("NCCL_ALGO", "Ring", 1);
    if (const auto path = bench.job().nccl_path)
        setenv("NCCL_MNNVL_ENABLE", path == NcclPath::nvlink ? "1" : "0", 1);
    hosts.together([&] {
        if (std::error_code ignored; !plugin.empty() && !fs::is_regular_file(plugin, ignored))
            throw ProbeFailure(Cause::library_missing, "there is no NCCL plug-in at " + plugin);
        contexts_ = open_gpus(bench);
    });
    const auto gpus = static_cast<double>(contexts_.size());
    const double most_gpus = hosts.most(gpus);
    hosts.together([&] {
        if (gpus == most_gpus) return;
        throw ProbeFailure(Cause::device_absent,
                           fmt::format("CUDA shows {} GPUs on this host, and {} on another", gpus, most_gpus));
    });
    for (const auto& context : contexts_) most_bytes = context->size_of(most_bytes, 8);
    create_communicators(split, static_cast<std::int64_t>(-hosts.most(-static_cast<double>(most_bytes))));
    each_in_step([&](std::size_t i) {
        members_[i].barrier();
        members_[i].context.device().wait();
    });
    started_ = true;
    deadline_ = now() + bench.job().deadline - bench.job().startup_seconds;
    bench.end_in(std::max(bench.seconds_left(), bench.job().seconds / 2));
}

// NCCL waits for the other GPUs of this host as it closes a communicator.
CommunicatorGroup::~CommunicatorGroup() {
    std::vector<std::jthread> closing;
    for (GpuRank& member : members_) {
        if (std::uncaught_exceptions() == 0) closing.emplace_back([&] { member.communicator.reset(); });
    }
}

void CommunicatorGroup::create_communicators(Split split, std::int64_t bytes) {
    const int gpus = static_cast<int>(contexts_.size());
    if (split == Split::halves && (gpus < 4 || gpus % 2 == 1))
        throw ProbeFailure(Cause::not_applicable, "it needs an even number of GPUs, four or more");
    const int here = split == Split::rails ? 1 : split == Split::halves ? gpus / 2 : gpus;
    std::vector<CommunicatorId> points(gpus / here);
    hosts_.together([&] {
        for (int i = 0; i < gpus; ++i) {
            GpuContext& context = *contexts_[i];
            members_.push_back({context, i / here, hosts_.index() * here + i % here, hosts_.count() * here,
                                context.allocate(bytes), context.allocate(bytes), context.allocate(1)});
        }
        if (hosts_.index() == 0) std::ranges::generate(points, new_communicator_id);
    });
    for (CommunicatorId& point : points) hosts_.share(point);
    each_in_step([&](std::size_t i) {
        GpuRank& member = members_[i];
        member.communicator =
            join_ranks(member.context.device(), points[member.comm_index], member.rank, member.ranks);
    });
    joined_ = true;
}

void CommunicatorGroup::each(const std::function<void(std::size_t)>& task) const {
    hosts_.together([&] { on_each(contexts_, task); });
}

void CommunicatorGroup::each_in_step(const std::function<void(std::size_t)>& task) {
    on_each(contexts_, task, [&](const std::exception_ptr& thrown) {
        if (const auto failure = find_failure(thrown)) abandon(*failure);
    });
}

std::optional<ProbeFailure> CommunicatorGroup::find_failure(const std::exception_ptr& thrown) const try {
    if (thrown) std::rethrow_exception(thrown);
    for (const GpuRank& member : members_) {
        if (const auto error = joined_ ? member.communicator->error() : std::nullopt)
            return ProbeFailure(error->cause,
                                fmt::format("on {}, {}", member.context.info().uuid, error->what()));
    }
    if (now() < deadline_) return std::nullopt;
    if (started_) return ProbeFailure(Cause::internal, "a collective did not finish in time");
    return ProbeFailure(Cause::internal,
                        fmt::format("NCCL did not start in {:.0f} s", bench_.job().startup_seconds));
} catch (const ProbeFailure& failure) {
    return failure;
} catch (const std::exception& error) {
    return ProbeFailure(Cause::internal, error.what());
}

// Records the failure and ends the process. The other ranks are blocked inside NCCL or CUDA, so their threads
// cannot be joined. The failure is recorded before the communicators are aborted, because aborting can hang
// too.
void CommunicatorGroup::abandon(const ProbeFailure& failure) {
    const std::string warnings = log_.catch_up().warnings();
    const ProbeFailure reported(failure.cause,
                                failure.what() + (warnings.empty() ? "" : ". NCCL warned: " + warnings),
                                failure.subject);
    bench_.fail(reported);
    std::counting_semaphore<> aborted(0);
    const std::size_t count = joined_ ? members_.size() : 0;
    for (std::size_t i = 0; i < count; ++i) {
        std::thread([&, i] {
            members_[i].communicator->abort();
            aborted.release();
        }).detach();
    }
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    for (std::size_t i = 0; i < count; ++i) std::ignore = aborted.try_acquire_until(end);
    hosts_.leave(bench_, reported);
}

void CommunicatorGroup::connect(Operation operation, std::size_t items) {
    if (!connected_.emplace(operation, items).second) return;
    each_in_step([&](std::size_t i) {
        members_[i].run(operation, items);
        members_[i].context.device().wait();
    });
}

std::vector<double> CommunicatorGroup::timed(int count, const std::function<void(std::size_t)>& work,
                                             std::optional<int> only) {
    std::vector<double> own(members_.size());
    each_in_step([&](std::size_t i) {
        const GpuRank& member = members_[i];
        if (only && member.comm_index != only) return;
        member.barrier();  // So that no GPU is timed while it waits for another to start.
        own[i] = member.context.device().timed(count, [&] { work(i); }, Start::at_once) / count;
    });
    std::vector<double> seconds(communicator_count());
    for (std::size_t i = 0; i < own.size(); ++i)
        seconds[members_[i].comm_index] = std::max(seconds[members_[i].comm_index], own[i]);
    for (double& slowest : seconds) slowest = hosts_.most(slowest);
    return seconds;
}

std::vector<double> CommunicatorGroup::checked(Operation operation, std::size_t items, int count,
                                               std::optional<int> only) {
    connect(operation, items);
    const cuda::Word seed = next_seed();
    each([&](std::size_t i) { members_[i].prepare(operation, items, seed); });
    std::vector<double> seconds = timed(count, [&](std::size_t i) { members_[i].run(operation, items); }, only);
    each([&](std::size_t i) {
        if (!only || members_[i].comm_index == only) members_[i].check(operation, items, seed);
    });
    log_.catch_up();
    return seconds;
}

int CommunicatorGroup::repeats_in(double seconds, double each) const {
    return static_cast<int>(hosts_.most(repeats(seconds, each)));
}

Scalars CommunicatorGroup::details() {
    const NcclChoices& choices = log_.catch_up();
    Scalars details = choices.details(Root());
    details["library"] = collectives_library();
    details["ranks"] = ranks();
    details["hosts"] = hosts_.count();
    if (hosts_.most(choices.used_network() ? 1 : 0) == 0) return details;

    const std::string fabric = fabric_of(Root(), bench_.job().rdma);
    details["fabric"] = fabric;
    details["ports"] = std::ssize(bench_.job().rdma.ports);
    if (bench_.job().nccl_path == NcclPath::nvlink) {
        throw ProbeFailure(Cause::misconfigured,
                           "NCCL used the network between hosts of one NVLink clique; is nvidia-imex running?");
    }
    if (hosts_.most(choices.used_network() && !choices.all_direct() ? 1 : 0) > 0) details["gpudirect"] = "no";
    if (hosts_.most(choices.used_sockets() ? 1 : 0) > 0) details["transport"] = "socket";
    try {
        hosts_.together([&] {
            if (choices.used_sockets() && fabric != "none")
                throw ProbeFailure(Cause::misconfigured, why_sockets(fabric));
        });
    } catch (const ProbeFailure& fallback) {
        details["fallback"] = fallback.what();
    }
    return details;
}

void CommunicatorGroup::emit(Measurement measurement) const {
    if (measurement.subject == whole_node) measurement.subject = bench_.job().subject;
    if (const auto path = bench_.job().nccl_path) measurement.params["path"] = std::string(name_of(*path));
    if (hosts_.index() == 0) bench_.emit(std::move(measurement));
}

}  // namespace assay::suite
