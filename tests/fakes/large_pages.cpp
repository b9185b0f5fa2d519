// Tells a program that the kernel's pages have 64 KiB, as those of a Grace machine do.
#include <dlfcn.h>
#include <unistd.h>

long sysconf(int name) noexcept {
    const auto real = reinterpret_cast<decltype(&sysconf)>(dlsym(RTLD_NEXT, "sysconf"));
    return name == _SC_PAGESIZE ? 65536 : real(name);
}
