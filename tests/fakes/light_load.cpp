// Makes the CPU worker sleep for most of its time, so that many hosts can burn in on one small machine.
#include <sys/time.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <string_view>

namespace {

void rest_a_while(int /*signal*/) {
    const timespec pause{0, 200'000'000};
    nanosleep(&pause, nullptr);
}

[[gnu::constructor]] void lighten_cpu_worker() {
    if (std::string_view(program_invocation_short_name) != "assay-worker-cpu") return;
    std::signal(SIGPROF, rest_a_while);
    const itimerval every{{0, 2000}, {0, 2000}};
    setitimer(ITIMER_PROF, &every, nullptr);
}

}  // namespace
