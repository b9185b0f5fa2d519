// Runs every kernel that this CPU has against plain arithmetic, and prints its name, and the products in a
// round. It uses no test library, so that it can be cross-compiled and run under qemu-user.
#include <cstdio>
#include <numeric>
#include <string>

#include "kernels/cpu/kernels.h"
#include "report/base/fields.h"

namespace assay::kernels {
namespace {

bool sums_are_exact(const PeakKernel& kernel) {
    const auto holds = [&](std::int64_t rounds, int x, int y) {
        return kernel.run(rounds, x, y) == static_cast<double>(rounds * kernel.products * x * y);
    };
    return holds(0, 3, 5) && holds(1, 1, 1) && holds(7, 2, 9) && holds(kernel.most_rounds, 3, 5);
}

bool streams_right(const StreamKernel& kernel, StreamOp op) {
    constexpr std::size_t count = 2 * stream_block;
    constexpr double untouched = -1;
    alignas(64) std::array<double, count + 8> a{};
    alignas(64) std::array<double, count> b{};
    alignas(64) std::array<double, count> c{};
    a.fill(untouched);
    std::iota(b.begin(), b.end(), 1);
    std::iota(c.begin(), c.end(), 100000);
    const double sum = kernel.run(op, {a.data(), b.data(), c.data(), 3, count});
    for (std::size_t i = 0; i < count; ++i) {
        const std::array due{b[i], 3 * b[i], b[i] + c[i], b[i] + 3 * c[i], untouched, 3.0};
        if (a[i] != due.at(static_cast<std::size_t>(op))) return false;
    }
    return a[count] == untouched &&
           sum == (op == StreamOp::read ? std::accumulate(b.begin(), b.end(), 0.0) : 0);
}

int check_all() {
    int failures = 0;
    const auto note = [&](bool right, const char* name, std::string_view what) {
        std::printf("%s %s %.*s\n", right ? "ok" : "WRONG", name, static_cast<int>(what.size()), what.data());
        failures += right ? 0 : 1;
    };
    for (const auto arithmetic : {Arithmetic::fp64, Arithmetic::fp32, Arithmetic::bf16, Arithmetic::int8}) {
        for (const PeakKernel& kernel : peak_kernels(arithmetic)) {
            note(sums_are_exact(kernel), kernel.name,
                 std::string(report::name_of(arithmetic)) + " " + std::to_string(kernel.products));
        }
    }
    using enum StreamOp;
    for (const StreamKernel& kernel : stream_kernels()) {
        for (const StreamOp op : {copy, scale, add, triad, read, write})
            note(streams_right(kernel, op), kernel.name, report::name_of(op));
    }
    std::array<const void*, 3> ring{};
    const auto link = [&](std::size_t i) { return static_cast<const void*>(&ring.at(i)); };
    ring = {link(2), link(0), link(1)};
    note(chase(link(0), 100) == link(2), "portable", "chase");
    note(count_cycles(640, 3) == 1920, "portable", "cycles");
    return failures;
}

}  // namespace
}  // namespace assay::kernels

int main() { return assay::kernels::check_all() == 0 ? 0 : 1; }
