#include "suite/run/supervisor/interrupts.h"

#include <sys/signalfd.h>
#include <unistd.h>

namespace assay::suite {

Interrupts::Interrupts() {
    sigset_t stops;
    sigemptyset(&stops);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        // Under nohup a hang-up must stay ignored.
        struct sigaction action{};
        sigaction(number, nullptr, &action);
        if (number != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&stops, number);
    }
    sigprocmask(SIG_BLOCK, &stops, &previous_);
    signals_ = Descriptor(signalfd(-1, &stops, SFD_NONBLOCK | SFD_CLOEXEC));
}

Interrupts::~Interrupts() {
    requested();
    sigprocmask(SIG_SETMASK, &previous_, nullptr);
}

bool Interrupts::requested() {
    signalfd_siginfo info{};
    while (read(signals_.get(), &info, sizeof info) > 0) requested_ = true;
    return requested_;
}

}  // namespace assay::suite
