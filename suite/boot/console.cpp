#include "suite/boot/console.h"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "report/base/clock.h"

namespace assay::suite {
namespace {

// A BMC's serial-over-LAN is often this port, and the kernel makes only one serial port a console.
constexpr const char* second_port = "ttyS1";

// 115200 baud, 8N1. No modem line or flow control can stop it, and nothing that comes in is echoed.
void set_up_serial_line(const Descriptor& port) {
    termios line{};
    if (tcgetattr(port.get(), &line) != 0) return;
    cfmakeraw(&line);
    line.c_iflag = 0;
    line.c_oflag = OPOST | ONLCR;
    line.c_cflag = CS8 | CLOCAL;
    cfsetspeed(&line, B115200);
    tcsetattr(port.get(), TCSANOW, &line);
}

}  // namespace

Console::Console(const Root& root, Terminals which) {
    const auto add = [&](const std::string& name) {
        Descriptor device = open_file(root / ("dev/" + name), O_WRONLY | O_NONBLOCK | O_NOCTTY);
        if (!device) return false;
        terminals_.push_back({std::move(device)});
        return true;
    };
    const auto active = split(root.text("sys/class/tty/console/active").value_or("console"), " ");
    for (const std::string& name : active) {
        const bool is_screen = name.size() > 3 && std::isdigit(name[3]) != 0;  // tty0
        if (which == Terminals::all || !is_screen) add(name);
    }
    // The device file is there without the hardware too, and the port's type is then 0.
    const bool is_fitted = root.number(fs::path("sys/class/tty") / second_port / "type") > 0;
    if (is_fitted && std::ranges::count(active, second_port) == 0 && add(second_port))
        set_up_serial_line(terminals_.back().device);
}

void Console::write(std::string_view text) const {
    if (text.empty()) return;
    for (const Terminal& terminal : terminals_) {
        // A blocked serial line is waited for only once. After that its text is dropped, until it accepts data
        // again.
        pollfd ready{terminal.device.get(), POLLOUT, 0};
        std::string_view left = text;
        double end = now() + 2;
        while (!left.empty() && poll(&ready, 1, terminal.stalled ? 0 : 2000) > 0) {
            const ssize_t written = ::write(terminal.device.get(), left.data(), left.size());
            if (written < 0 && errno == EAGAIN && !terminal.stalled && now() < end) continue;
            if (written <= 0) break;
            left.remove_prefix(static_cast<std::size_t>(written));
            terminal.stalled = false;
            end = now() + 2;
        }
        terminal.stalled = !left.empty();
    }
}

void Console::say(std::string_view message) const { write("assay: " + printable(message) + "\n"); }

}  // namespace assay::suite
