#include "tests/gpu/simulated_device.h"

#include <unistd.h>

#include <mutex>
#include <numeric>

#include "report/base/text.h"
#include "suite/worker/harness/bench.h"

namespace assay::suite {
namespace {

// tests/gpus.py holds the same figures.
constexpr double fma_rate = 0.75e9;
constexpr double product_rate = 1e11;
constexpr double transform_rate = 1e9;
constexpr double memory_rate = 1e9;
constexpr double host_rate = 1e8;
constexpr double peer_rate = 4e8;
constexpr double load_seconds = 5e-7;
constexpr double peer_load_seconds = 2e-6;
constexpr double tick_seconds = 2e-6;
constexpr double slowness = 3;

// Whose each allocation is, by its end.
class Owners {
public:
    void set(const std::byte* memory, std::int64_t bytes, const void* owner) {
        const std::lock_guard lock(mutex_);
        owners_.erase(memory + bytes);
        if (owner != nullptr) owners_[memory + bytes] = {memory, owner};
    }
    const void* of(const void* memory) {
        const std::lock_guard lock(mutex_);
        const auto found = owners_.upper_bound(static_cast<const std::byte*>(memory));
        return found != owners_.end() && found->second.first <= memory ? found->second.second : nullptr;
    }

private:
    std::mutex mutex_;
    std::map<const std::byte*, std::pair<const std::byte*, const void*>> owners_;
};

Owners& owners() {
    static Owners all;
    return all;
}

template <class Body>
void run_threads(const Body& body, cuda::Word threads) {
    for (cuda::Word thread = 0; thread < threads; ++thread) body(thread, threads);
}

template <class Body>
double modelled_seconds(const Body& body, cuda::Word threads, bool local) {
    if constexpr (requires { body.rounds; }) {
        return 2.0 * Body::chains * Body::depth * body.rounds * static_cast<double>(threads) / fma_rate;
    } else if constexpr (requires { body.chunks; }) {
        return static_cast<double>(body.chunks) * (std::is_same_v<Body, cuda::Copy> ? 32 : 16) / memory_rate;
    } else if constexpr (requires { body.steps; }) {
        return static_cast<double>(body.steps) * (local ? load_seconds : peer_load_seconds);
    }
    return tick_seconds;
}

}  // namespace

SimulatedDevice::SimulatedDevice(FakeGpu gpu, DeviceInfo info)
    : gpu_(std::move(gpu)),
      info_(std::move(info)),
      fault_(gpu_.text("fault")),
      free_(info_.memory_bytes - gpu_.number("taken_bytes")),
      wrong_product_(gpu_.number("wrong_product")),
      wrong_copy_(gpu_.number("wrong_copy")) {
    gpu_.put("used", "1");
}

std::shared_ptr<void> SimulatedDevice::allocate(std::int64_t bytes) {
    if (bytes > free_) return nullptr;
    free_ -= bytes;
    auto* memory = new std::byte[bytes];
    std::fill_n(memory, bytes, std::byte{0xA5});
    owners().set(memory, bytes, this);
    return {memory, [this, bytes](std::byte* freed) {
                wait();
                owners().set(freed, bytes, nullptr);
                free_ += bytes;
                delete[] freed;
            }};
}

std::shared_ptr<void> SimulatedDevice::pin(std::span<std::byte> memory) {
    return {memory.data(), [this](void* /*memory*/) { wait(); }};
}

bool SimulatedDevice::reach(const DeviceInfo& /*peer*/) { return gpu_.number("peers", 1) != 0; }

bool SimulatedDevice::owns(const void* memory) const { return owners().of(memory) == this; }

void SimulatedDevice::spoil(void* byte) const {
    if (fault_ == "wrong") *static_cast<std::byte*>(byte) ^= std::byte{0x10};
}

void SimulatedDevice::decay(const cuda::Invert& sweep) const {
    if ((fault_ == "fades" && now() > last_written_ + 0.05) || (fault_ == "coupled" && sweep.downwards))
        sweep.memory[sweep.chunks / 3].low ^= 4U;
}

void SimulatedDevice::queue(StreamId stream_id, double seconds, Work work) {
    clocks_.at(static_cast<std::size_t>(stream_id)) += seconds * (fault_ == "slow" ? slowness : 1);
    queued_.push_back(std::move(work));
    last_was_product_ = false;
}

void SimulatedDevice::launch(const cuda::Kernel& kernel, std::int64_t blocks) {
    const cuda::Word threads = blocks * cuda::block_threads;
    const auto queue_body = [&]<class Body>(const Body& body) {
        bool local = true;
        if constexpr (std::is_same_v<Body, cuda::Chase>) local = owns(body.words);
        queue(StreamId::main, modelled_seconds(body, threads, local), [this, body, threads] {
            if (fault_ == "idle") return;
            if constexpr (std::is_same_v<Body, cuda::Invert>) decay(body);
            run_threads(body, threads);
            last_written_ = now();
            if constexpr (std::is_same_v<Body, cuda::Fill>) spoil(&body.to[body.chunks / 2].high);
            if constexpr (
                requires { body.rounds; } || requires { body.steps; } || std::is_same_v<Body, cuda::Tick>) {
                if (fault_ == "wrong") ++body.tally.sums[0];
            }
        });
    };
    std::visit(queue_body, kernel);
}

void SimulatedDevice::clear(void* memory, std::int64_t bytes) {
    queue(StreamId::main, 0, [=] { std::memset(memory, 0, bytes); });
}

void SimulatedDevice::copy(void* to, const void* from, std::int64_t bytes, StreamId stream_id) {
    const bool with_host = owners().of(to) == nullptr || owners().of(from) == nullptr;
    // Its copy engine is a little slower than a kernel.
    const double rate = with_host ? host_rate : owns(to) && owns(from) ? 0.45 * memory_rate : peer_rate;
    // The tally's copies are not of a whole number of tiles.
    const bool is_spoilt = bytes % 4096 == 0 && ++copies_ == wrong_copy_;
    queue(stream_id, static_cast<double>(bytes) / rate, [=] {
        std::memcpy(to, from, bytes);
        if (is_spoilt) *static_cast<std::byte*>(to) ^= std::byte{1};
    });
}

void SimulatedDevice::hand_over(StreamId stream_id) {
    double& other = clocks_.at(1 - static_cast<std::size_t>(stream_id));
    other = std::max(other, clocks_.at(static_cast<std::size_t>(stream_id)));
}

std::vector<Routine> SimulatedDevice::plan(const Gemm& gemm, int most) {
    // Such as "fp8" for a format, or "256x256x256" for a shape.
    const auto is_listed = [&](const char* fact) {
        constexpr std::array formats{"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "fp8-fast", "fp4", "int8"};
        const std::vector<std::string> listed = split(gpu_.text(fact), " ");
        return std::ranges::count(listed, formats.at(static_cast<std::size_t>(gemm.format))) +
                   std::ranges::count(listed, fmt::format("{}x{}x{}", gemm.m, gemm.n, gemm.k)) >
               0;
    };
    if (is_listed("lacks") || (gemm.format == cuda::Format::bf16 && info_.capability < 80)) return {};
    if (is_listed("refuses"))
        return {{"refused", [] { throw GemmUnsupported("cublasLtMatmul: not supported"); }}};

    const auto result = std::make_shared<std::vector<std::byte>>();
    const auto compute = [this, gemm, result](unsigned number) {
        if (result->empty()) *result = exact_product(gemm);
        std::ranges::copy(*result, static_cast<std::byte*>(gemm.d));
        if (fault_ == "wrong") std::memset(gemm.d, 0x55, result->size() / 2);
        if ((fault_ == "flaky" && number % 5 == 0) || number == wrong_product_)
            *static_cast<std::byte*>(gemm.d) ^= std::byte{1};
    };
    // The library's first guess is not the best, and neither is every shape.
    std::vector<Routine> routines;
    const bool is_best_shape = fault_ == "odd-shapes" ? gemm.k == gemm.m : gemm.k > 2 * gemm.m;
    for (const double pace : {0.8, 1.0}) {
        const double seconds = 2 * static_cast<double>(gemm.m * gemm.n * gemm.k) /
                               (product_rate * pace * (is_best_shape ? 1 : 0.9));
        routines.push_back({fmt::format("pace {}", pace), [this, seconds, compute] {
                                if (last_was_product_) queued_.pop_back();  // This one overwrites it.
                                queue(StreamId::main, seconds,
                                      [compute, number = ++products_] { compute(number); });
                                last_was_product_ = true;
                            }});
    }
    routines.resize(std::min(most, 2));
    return routines;
}

Work SimulatedDevice::plan(const Transforms& transforms) {
    return [this, transforms] {
        queue(StreamId::main,
              5.0 * transforms.length * std::log2(transforms.length) * transforms.count / transform_rate,
              [this, transforms] {
                  exact_transforms(transforms);
                  if (fault_ == "wrong") std::memset(transforms.out, 0, std::size_t{8} * transforms.length);
              });
    };
}

void SimulatedDevice::wait() {
    last_was_product_ = false;
    for (const Work& work : std::exchange(queued_, {})) work();
}

double SimulatedDevice::timed(int count, const Work& work, Start /*start*/) {
    while (fault_ == "hang") pause();
    hand_over(StreamId::main);
    const double start = clocks_[0];
    for (int i = 0; i < count; ++i) work();
    hand_over(StreamId::side);
    wait();
    return clocks_[0] - start;
}

// As CUDA does it: in the variable's order, up to its first bad entry; and a MIG instance hides all else.
std::vector<DeviceInfo> list_devices() {
    const std::vector<FakeGpu> gpus = fake_gpus();
    std::vector<int> order(gpus.size());
    std::iota(order.begin(), order.end(), 0);
    if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
        order.clear();
        for (const std::string& name : split(visible, ",")) {
            for (const FakeGpu& gpu : gpus) {
                if (name == gpu.text("slice"))
                    return {{0, "GPU" + name.substr(3), gpu.text("address"), 1, 90, 8 * mib, 64 * kib}};
            }
            const auto named =
                std::ranges::find(gpus, name, [](const FakeGpu& gpu) { return gpu.text("uuid"); });
            const int index = parse_number<int>(name).value_or(static_cast<int>(named - gpus.begin()));
            if (index < 0 || index >= std::ssize(gpus)) break;
            order.push_back(index);
        }
    }
    std::vector<DeviceInfo> devices;
    for (const int index : order) {
        const FakeGpu& gpu = gpus[index];
        if (gpu.text("fabric") == "in-progress")
            throw ProbeFailure(Cause::misconfigured,
                               "cudaGetDeviceCount: system not yet initialized (CUDA error 802)");
        if (gpu.has_fault("mig")) return {{.uuid = "GPU-of-a-mig-instance"}};
        devices.push_back({static_cast<int>(devices.size()), gpu.text("uuid"), gpu.text("address"), 1,
                           static_cast<int>(gpu.number("capability", 90)), 8 * mib, 64 * kib});
    }
    return devices;
}

std::unique_ptr<Device> open_device(const DeviceInfo& info) {
    const std::vector<FakeGpu> gpus = fake_gpus();
    return std::make_unique<SimulatedDevice>(
        *std::ranges::find(gpus, info.address, [](const FakeGpu& gpu) { return gpu.text("address"); }), info);
}

}  // namespace assay::suite
