// Flips one bit of what a net worker receives, past TCP's checksum, as a faulty NIC or switch can.
#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>

extern "C" ssize_t recv(int socket, void* bytes, size_t count, int flags) {
    static std::atomic<int> large_reads = 0;
    static const auto real = reinterpret_cast<decltype(&recv)>(dlsym(RTLD_NEXT, "recv"));
    const ssize_t got = real(socket, bytes, count, flags);
    if (got > 20000 && ++large_reads == 50) static_cast<char*>(bytes)[got / 2] ^= 4;
    return got;
}
