#include "suite/worker/probes/gpu_context/context.h"

#include <bit>
#include <condition_variable>
#include <latch>
#include <mutex>
#include <numeric>

#include "suite/worker/harness/team.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

constexpr const char* visible_variable = "CUDA_VISIBLE_DEVICES";

std::string why_absent(const char* users_choice) {
    if (users_choice == nullptr) return "the driver lists this GPU, but CUDA does not";
    return fmt::format("CUDA does not show this GPU, with {}={}", visible_variable, printable(users_choice));
}

std::vector<DeviceInfo> wanted_devices(Bench& bench, std::vector<ProbeFailure>& failures) {
    const std::vector<std::string>& wanted = bench.job().gpus;
    // A value set by the user is kept. Otherwise CUDA sees only the job's GPUs: another GPU in MIG mode would
    // hide all the others, and a hung one would stop CUDA from starting.
    const std::string& slice = bench.job().mig_slice;
    if (!slice.empty()) setenv(visible_variable, slice.c_str(), 1);
    const char* users_choice = std::getenv(visible_variable);
    if (users_choice == nullptr && !wanted.empty()) setenv(visible_variable, join(wanted, ",").c_str(), 1);
    unsetenv("CUDA_LAUNCH_BLOCKING");  // With it, no work could be queued behind the gate.
    std::vector<DeviceInfo> shown = list_devices();
    // CUDA releases differ in which UUID they report for a MIG slice. Its results are recorded under the UUID
    // of its GPU.
    if (!slice.empty() && shown.size() == 1) shown.front().uuid = wanted.at(0);
    std::ranges::sort(shown, {}, &DeviceInfo::address);
    if (wanted.empty()) return shown;
    std::vector<DeviceInfo> devices;
    for (const std::string& uuid : wanted) {
        if (const auto found = std::ranges::find(shown, uuid, &DeviceInfo::uuid); found != shown.end()) {
            devices.push_back(*found);
        } else {
            failures.emplace_back(Cause::device_absent, why_absent(users_choice), uuid);
        }
    }
    return devices;
}

}  // namespace

GpuContext::GpuContext(DeviceInfo info, const std::vector<Cpu>& cpus)
    : info_(std::move(info)),
      device_(open_device(info_)),
      numa_node_(Root().number<int>("sys/bus/pci/devices/" + info_.address + "/numa_node")),
      tally_on_host_(info_.processors * most_blocks_each * cuda::block_threads + 1),
      tally_(allocate(std::ssize(tally_on_host_) * 8)) {
    if (numa_node_ < 0) numa_node_.reset();
    std::ranges::copy_if(cpus, back_inserter(near_cpus_),
                         [&](const Cpu& cpu) { return cpu.numa == numa_node_; });
    if (near_cpus_.empty()) near_cpus_ = cpus;
    device_->clear(tally_.as(), tally_.bytes);
}

Region GpuContext::allocate(std::int64_t bytes) const {
    Region region{.bytes = (bytes + tile_bytes - 1) / tile_bytes * tile_bytes};
    region.memory = device_->allocate(region.bytes);
    if (region.memory) return region;
    throw ProbeFailure(Cause::resources,
                       fmt::format("{} of the GPU's memory is needed, but only {} is free; is it in use?",
                                   scaled_bytes(bytes), scaled_bytes(device_->free_bytes())),
                       info_.uuid);
}

std::int64_t GpuContext::size_of(std::int64_t most, int parts) const {
    return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::min(most, info_.memory_bytes / parts)));
}

void GpuContext::read(void* to, const void* from, std::int64_t bytes) const {
    device_->copy(to, from, bytes, StreamId::main);
    device_->wait();
}

void GpuContext::launch(const cuda::Kernel& kernel, std::int64_t blocks) const {
    device_->launch(kernel, blocks == 0 ? usual_blocks() : blocks);
}

cuda::Tally GpuContext::tally() const {
    return {tally_.as<cuda::Word>(), tally_.as<cuda::Word>() + tally_on_host_.size() - 1};
}

std::pair<cuda::Word, cuda::Word> GpuContext::take_tally() {
    read(tally_on_host_.data(), tally_.as(), std::ssize(tally_on_host_) * 8);
    device_->clear(tally_.as(), tally_.bytes);
    return {std::accumulate(tally_on_host_.begin(), tally_on_host_.end() - 1, cuda::Word{0}),
            tally_on_host_.back()};
}

cuda::Word GpuContext::new_seed() {
    static std::atomic<cuda::Word> drawn = static_cast<cuda::Word>(now() * 1e6);
    return cuda::scramble(++drawn);
}

void GpuContext::fill(const Region& region, cuda::Word seed) const {
    launch(cuda::Fill{region.as<cuda::Chunk>(), region.chunks(), seed});
}

void GpuContext::verify(const Region& region, cuda::Word seed, std::string_view what) {
    launch(cuda::Verify{region.as<cuda::Chunk>(), region.chunks(), seed, tally()});
    expect_verified(region, seed, 1, what);
}

void GpuContext::expect_verified(const Region& region, cuda::Word seed, int times, std::string_view what) {
    const auto [right, fault] = take_tally();
    const cuda::Word expected = region.chunks() * times;
    if (right == expected && fault == 0) return;
    std::string reason = fmt::format("{}: only {} of {} 16-byte chunks were correct", what, right, expected);
    if (fault > 0 && fault <= region.chunks()) {
        const cuda::Chunk* place = region.as<cuda::Chunk>() + (fault - 1);
        const cuda::Chunk written = cuda::pattern(seed, fault - 1);
        cuda::Chunk found{};
        read(&found, place, sizeof found);
        reason += fmt::format("; at {} the bits {:016x}{:016x} now differ", static_cast<const void*>(place),
                              found.high ^ written.high, found.low ^ written.low);
    }
    wrong(reason);
}

cuda::Word GpuContext::digest(void* memory, std::int64_t bytes) {
    launch(cuda::Digest{static_cast<cuda::Chunk*>(memory), bytes / sizeof(cuda::Chunk), tally()});
    return take_tally().first;
}

void GpuContext::wrong(const std::string& reason) const {
    throw ProbeFailure(Cause::wrong_result, reason, info_.uuid);
}

double GpuContext::warm_up(const Work& work) const {
    device_->timed(1, work, Start::at_once);
    return timed(1, work);
}

int repeats(double seconds, double each) { return static_cast<int>(std::clamp(seconds / each, 1.0, 1e7)); }

GpuContexts open_gpus(Bench& bench) {
    std::vector<ProbeFailure> failures;
    GpuContexts contexts;
    for (const DeviceInfo& info : wanted_devices(bench, failures)) {
        try {
            contexts.push_back(std::make_unique<GpuContext>(info, bench.cpus()));
        } catch (const ProbeFailure& failure) {
            if (bench.job().gpus.empty()) throw;
            failures.emplace_back(failure.cause, failure.what(), info.uuid);
        }
    }
    if (contexts.empty() && failures.empty()) throw ProbeFailure(Cause::device_absent, "CUDA shows no GPU");
    for (const ProbeFailure& failure : failures) {
        // If no GPU is left, the last failure is thrown to end the probe, and the harness records it.
        if (contexts.empty() && &failure == &failures.back()) throw ProbeFailure(failure);
        record_failure(bench, failure, failure.subject);
    }
    // Without persistence mode, CUDA can take seconds to start.
    bench.end_in(std::max(bench.seconds_left(), bench.job().seconds / 2));
    return contexts;
}

std::unique_ptr<GpuContext> open_gpu(Bench& bench) {
    std::unique_ptr<GpuContext> context = std::move(open_gpus(bench).front());
    pin_to(context->near_cpus());
    return context;
}

void on_each(const GpuContexts& contexts, const std::function<void(std::size_t)>& task,
             const TaskMonitor& monitor) {
    std::mutex mutex;
    std::condition_variable finished;
    std::exception_ptr first_error;
    std::size_t running = contexts.size();
    std::latch ready(std::ssize(contexts));
    const auto attempt = [&](const std::function<void()>& step) {
        try {
            step();
        } catch (...) {
            const std::lock_guard lock(mutex);
            if (!first_error) first_error = std::current_exception();
        }
    };
    std::vector<std::jthread> threads;
    threads.reserve(contexts.size());
    for (std::size_t index = 0; index < contexts.size(); ++index) {
        threads.emplace_back([&, index] {
            attempt([&] { pin_to(contexts[index]->near_cpus()); });
            ready.arrive_and_wait();
            attempt([&] { task(index); });
            const std::lock_guard lock(mutex);
            --running;
            finished.notify_one();
        });
    }
    for (bool done = !monitor; !done;) {
        std::unique_lock lock(mutex);
        done = finished.wait_for(lock, std::chrono::milliseconds(100), [&] { return running == 0; });
        monitor(first_error);
    }
    threads.clear();
    if (first_error) std::rethrow_exception(first_error);
}

double seconds_together(const GpuContexts& contexts, const std::function<double(std::size_t)>& timed) {
    std::vector<double> starts(contexts.size());
    std::vector<double> ends(contexts.size());
    on_each(contexts, [&](std::size_t i) {
        starts[i] = now();
        const double seconds = timed(i);
        ends[i] = std::max(now(), starts[i] + seconds);
    });
    return std::ranges::max(ends) - std::ranges::min(starts);
}

void record_failure(Bench& bench, ProbeFailure failure, const std::string& subject) {
    failure.subject = subject;
    for (const Measurement& m : bench.records_of(failure, bench.job().metrics)) bench.emit(m);
}

}  // namespace assay::suite
