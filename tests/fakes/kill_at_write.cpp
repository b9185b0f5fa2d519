// Sends the process SIGKILL at its write number KILL_AT_WRITE, after half of the bytes where that is a journal
// line.
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" ssize_t write(int fd, const void* bytes, size_t count) {
    static long writes = 0;
    const char* fatal = std::getenv("KILL_AT_WRITE");
    if (fatal == nullptr || ++writes != std::strtol(fatal, nullptr, 10))
        return syscall(SYS_write, fd, bytes, count);
    // A write to sysfs is all or nothing.
    syscall(SYS_write, fd, bytes, *static_cast<const char*>(bytes) == '{' ? count / 2 : count);
    return std::raise(SIGKILL);
}
