#include "suite/worker/harness/bench.h"

#include <fcntl.h>

#include "report/base/json.h"
#include "report/base/process.h"
#include "suite/worker/harness/rdma_environment.h"

namespace assay::suite {

Bench::Bench(const fs::path& job_file)
    : job_file_(job_file),
      job_(from_json<Job>(read_file(job_file), job_file)),
      channel_(open_file(job_.channel, O_WRONLY | O_APPEND)),
      unreported_(job_.metrics) {
    if (!channel_) throw std::system_error(last_error(), job_.channel);
}

std::int64_t Bench::memory_budget() const { return resources().memory_bytes / 10 * 6; }

double Bench::seconds_left() const { return std::max(0.0, job_.started + job_.seconds - now()); }

Budget Bench::budget_of(double seconds) const {
    // Under a CPU quota of less than one CPU, a sample must span whole throttling periods.
    const bool throttled = resources().cpu_quota.value_or(1) < 1;
    return {seconds, job_.precision, throttled ? 0.1 : std::clamp(seconds / 24, 0.002, 0.1),
            job_.headline_only ? 1 : fewest_samples};
}

std::vector<std::int64_t> Bench::sizes(std::vector<std::int64_t> few, std::int64_t headline,
                                       std::int64_t largest) const {
    if (job_.headline_only) return {headline};
    for (std::int64_t bytes = 8; job_.full_sweeps && bytes <= largest; bytes *= 2) few.push_back(bytes);
    std::erase(few, headline);
    std::ranges::sort(few, std::greater());
    few.erase(std::unique(few.begin(), few.end()), few.end());
    few.push_back(headline);
    return few;
}

void Bench::send(const WorkerMessage& message) {
    if (const auto error = write_all(channel_.get(), to_json(message) + "\n"))
        throw std::system_error(error, job_.channel);
}

void Bench::emit(Measurement measurement) {
    measurement.probe = job_.probe;
    if (measurement.unit == Unit::seconds) measurement.better = Better::lower;
    std::erase(unreported_, measurement.metric);
    send(std::move(measurement));
}

void Bench::skip(const std::string& metric, Cause cause, const std::string& reason, const Scalars& params) {
    Measurement skipped = missing_result(job_, metric, Outcome::skipped, cause, reason);
    skipped.params = params;
    emit(skipped);
}

std::vector<Measurement> Bench::records_of(const ProbeFailure& failure,
                                           const std::vector<std::string>& metrics) const {
    const bool ran = failure.cause == Cause::wrong_result || failure.cause == Cause::device_error ||
                     failure.cause == Cause::internal || failure.cause == Cause::peer_lost;
    std::vector<Measurement> records;
    for (const std::string& metric : metrics) {
        Measurement missing = missing_result(job_, metric, ran ? Outcome::failed : Outcome::skipped,
                                             failure.cause, failure.what());
        if (!failure.subject.empty()) missing.subject = failure.subject;
        records.push_back(missing);
    }
    return records;
}

void Bench::fail(const ProbeFailure& failure) {
    for (const Measurement& m :
         records_of(failure, unreported_.empty() ? std::vector<std::string>{"completion"} : unreported_))
        emit(m);
}

void Bench::finish() { send(Done{}); }

int serve(int argc, char** argv, std::span<const ProbeEntry> probes) try {
    if (argc != 2) throw InputError("This is an internal worker program. Use 'assay run' instead.");
    raise_descriptor_limit();  // Some probes need one for each core, and MPI one for each peer.
    Bench bench(argv[1]);
    prepare_for_rdma(bench.job().rdma);
    try {
        const auto probe = std::ranges::find(probes, bench.job().probe, &ProbeEntry::name);
        if (probe == probes.end()) throw ProbeFailure(Cause::not_built, "the worker does not have this probe");
        probe->run(bench);
    } catch (const ProbeFailure& failure) {
        bench.fail(failure);
    } catch (const std::bad_alloc&) {
        bench.fail({Cause::resources, "there is not enough memory"});
    } catch (const std::exception& error) {
        bench.fail({Cause::internal, error.what()});
    }
    bench.finish();
    return exit_done;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return exit_fault;
}

}  // namespace assay::suite
