#include "suite/boot/watchdog.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/watchdog.h>
#include <sys/ioctl.h>

#include <condition_variable>

#include "report/base/process.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

constexpr int watchdog_seconds = 60;

void reboot_on_panic(bool wanted) {
    const Root root;
    std::ignore = root.write("proc/sys/kernel/panic", wanted ? "10" : "0");
    for (const char* trigger : {"panic_on_oops", "hardlockup_panic"})
        std::ignore = root.write(fs::path("proc/sys/kernel") / trigger, wanted ? "1" : "0");
}

}  // namespace

Watchdog::Watchdog() {
    reboot_on_panic(true);
    // Without a hardware watchdog, the kernel's softdog still catches a machine on which no process can run.
    if (!Root().exists("dev/watchdog")) run_command({{"modprobe", "softdog"}}, 60);
    device_ = open_file("/dev/watchdog", O_WRONLY);
    if (!device_) {
        message_ = fmt::format("No watchdog could be armed ({}): the machine will not reboot if it locks up.",
                               last_error().message());
        return;
    }
    int seconds = watchdog_seconds;
    ioctl(device_.get(), WDIOC_SETTIMEOUT, &seconds);
    ioctl(device_.get(), WDIOC_GETTIMEOUT, &seconds);
    message_ =
        fmt::format("The watchdog {} is armed, for {} s.",
                    Root().text("sys/class/watchdog/watchdog0/identity").value_or("of this machine"), seconds);
    feeder_ = std::jthread([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any pause;
        while (!pause.wait_for(lock, stop, std::chrono::seconds(3), [&] { return stop.stop_requested(); }))
            std::ignore = write_all(device_.get(), ".");
    });
}

Watchdog::~Watchdog() {
    feeder_ = {};
    if (device_) std::ignore = write_all(device_.get(), "V");  // Without this "magic close", it stays armed.
    reboot_on_panic(false);
}

bool Watchdog::caused_this_boot() {
    const Root root;
    return std::ranges::any_of(root.list("sys/class/watchdog"), [&](const std::string& name) {
        return (root.number<unsigned>("sys/class/watchdog/" + name + "/bootstatus").value_or(0) &
                WDIOF_CARDRESET) != 0;
    });
}

}  // namespace assay::suite
