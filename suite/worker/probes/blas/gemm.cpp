// FP64 GEMM with OpenBLAS: one per core, in that core's local memory, counted as 2n^3 operations. Independent
// GEMMs do not depend on the library's built-in thread limit, and no core waits for another.
#include <cblas.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <random>

#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/buffer.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/openblas/openblas.h"

namespace assay::suite {
namespace {

// Operands are multiples of 1/1024 below 1, so that the result is exact and any wrong bit is detected.
class GemmProblem {
public:
    GemmProblem(int order, const Cpu& cpu)
        : n_(static_cast<std::size_t>(order)),
          buffer_(3 * std::int64_t{order} * order * std::int64_t{sizeof(double)}, Pages::huge, cpu.numa),
          a_(buffer_.as<double>().data()),
          b_(a_ + n_ * n_),
          c_(b_ + n_ * n_),
          probe_(n_) {
        std::minstd_rand random(static_cast<unsigned>(cpu.id) + 1);
        for (double& item : std::span(a_, 2 * n_ * n_))
            item = static_cast<double>(random() % 2047) / 1024 - 1023.0 / 1024;
        for (double& item : probe_) item = static_cast<double>(random() % 15 + 1);
        expected_ = times(a_, times(b_, probe_));
    }

    // C alternates between AB and -AB, so that a call that does nothing is detected.
    double multiply() {
        const double next = multiple_ == 1 ? -1 : 1;
        const auto n = static_cast<int>(n_);
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, next - multiple_, a_, n, b_, n, 1, c_,
                    n);
        multiple_ = next;
        return 2 * std::pow(n, 3);
    }

    // Freivalds' check: C x must equal A (B x).
    bool is_correct() const {
        return std::ranges::equal(times(c_, probe_), expected_,
                                  [&](double found, double expected) { return found == multiple_ * expected; });
    }

private:
    std::vector<double> times(const double* matrix, const std::vector<double>& vector) const {
        std::vector<double> result(n_);
        for (std::size_t column = 0; column < n_; ++column) {
            for (std::size_t row = 0; row < n_; ++row)
                result[row] += matrix[column * n_ + row] * vector[column];
        }
        return result;
    }

    std::size_t n_;
    Buffer buffer_;
    double *a_, *b_, *c_;
    std::vector<double> probe_, expected_;
    double multiple_ = 0;
};

// OpenBLAS has a fixed-size table of buffers, which overflows at about 128 callers. So each core's GEMM runs in
// its own process, and a thread of the team waits for it.
class GemmProcess {
public:
    GemmProcess(int order, const Cpu& cpu) {
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
            throw std::system_error(last_error(), "socketpair");
        socket_ = Descriptor(ends[0]);
        const Descriptor childs_end(ends[1]);
        pid_ = fork();
        if (pid_ < 0) throw std::bad_alloc();
        if (pid_ == 0) serve_commands(childs_end.get(), order, cpu);
    }
    GemmProcess(const GemmProcess&) = delete;
    GemmProcess& operator=(const GemmProcess&) = delete;
    ~GemmProcess() {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }

    double multiply() const { return ask('m'); }
    bool is_correct() const { return ask('v') != 0; }

private:
    [[noreturn]] static void serve_commands(int socket, int order, const Cpu& cpu) try {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pin_to({cpu});
        GemmProblem problem(order, cpu);
        for (char command = 0; read(socket, &command, 1) == 1;) {
            const double answer =
                command == 'm' ? problem.multiply() : static_cast<double>(problem.is_correct());
            send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
        }
        _exit(0);
    } catch (...) {
        _exit(1);
    }

    double ask(char command) const {
        double answer = 0;
        send(socket_.get(), &command, 1, MSG_NOSIGNAL);
        if (recv(socket_.get(), &answer, sizeof answer, MSG_WAITALL) == sizeof answer) return answer;
        throw ProbeFailure(Cause::internal, "a GEMM child process died");
    }

    Descriptor socket_;
    pid_t pid_;
};

class GemmProcesses {
public:
    GemmProcesses(Team& team, int order) : team_(team) {
        for (const std::size_t member : team.everyone())
            processes_.push_back(std::make_unique<GemmProcess>(order, team.cpu(member)));
        verify();  // Waits until all are set up.
    }
    double rate(double seconds) {
        const auto rates = team_.rates(team_.everyone(), seconds,
                                       [&](std::size_t member) { return processes_[member]->multiply(); });
        verify();
        return total(rates);
    }

private:
    // Some OpenBLAS releases give wrong results on CPUs newer than the release. Unlike a hardware fault, that
    // affects every core, and it must not cause a healthy machine to be rejected.
    void verify() {
        std::vector<int> right(team_.size());
        team_.run(team_.everyone(),
                  [&](std::size_t member) { right[member] = processes_[member]->is_correct() ? 1 : 0; });
        const auto wrong = std::ranges::find(right, 0);
        if (wrong == right.end()) return;
        if (right.size() > 1 && std::ranges::count(right, 1) == 0) {
            throw ProbeFailure(Cause::library_missing,
                               fmt::format("every core got a wrong GEMM result, which points to OpenBLAS's {} "
                                           "kernels; a newer OpenBLAS is needed",
                                           openblas_get_corename()));
        }
        throw ProbeFailure(Cause::wrong_result, "a GEMM result is wrong",
                           core_name(team_.cpu(wrong - right.begin())));
    }

    Team& team_;
    std::vector<std::unique_ptr<GemmProcess>> processes_;
};

// The largest matrices that fit in memory and leave time for eight GEMMs. Larger ones get closer to the peak
// rate.
int choose_order(const Bench& bench, Team& team) {
    if (const auto order = number_in(bench.job().chosen, "order")) return static_cast<int>(*order);
    constexpr int block = 192;  // A multiple of every kernel's tile.
    constexpr double library_buffer = 8 * mib;
    const auto cores = static_cast<double>(team.size());
    GemmProcesses trial(team, block);
    const double core_rate = std::max(trial.rate(0.01), trial.rate(0.01)) / cores;
    const double by_time = std::cbrt(core_rate * bench.seconds_left() / 8 / 2);
    const double by_memory =
        std::sqrt(std::max(0.0, static_cast<double>(bench.memory_budget()) / cores - library_buffer) / 24);
    return std::clamp(static_cast<int>(std::min(by_time, by_memory)) / block, 1, 20) * block;
}

}  // namespace

void probe_cpu_gemm(Bench& bench) {
    prepare_openblas(bench);
    Team team(one_per_core(bench.cpus()));
    const int order = choose_order(bench, team);
    GemmProcesses gemms(team, order);

    Measurement m{.metric = "fp64", .unit = Unit::flops, .headline = true, .details = openblas_details()};
    m.details.insert({{"order", order}, {"threads", static_cast<std::int64_t>(team.size())}});
    const Budget budget = bench.budget();
    m.samples = sample(budget, [&] { return gemms.rate(budget.window); });
    bench.emit(m);
}

}  // namespace assay::suite
