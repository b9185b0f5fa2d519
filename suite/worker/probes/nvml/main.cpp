// The only program that calls NVML, because any NVML call can hang forever. tuning/host/nvml.h starts it.
#include "report/base/error.h"
#include "report/base/text.h"
#include "suite/worker/probes/nvml/library.h"

namespace assay::suite {
namespace {

int serve_verb(const std::vector<std::string>& words) {
    const std::string verb = words.empty() ? "" : words[0];
    if (verb == "survey" && words.size() >= 2)
        return survey(parse_number<double>(words[1]).value_or(1), {words.begin() + 2, words.end()});
    if (verb == "watch") return watch({words.begin() + 1, words.end()});
    if (verb == "hold") return hold({words.begin() + 1, words.end()});
    if (verb == "get" && words.size() == 3) return get_setting(words[1], words[2]);
    if (verb == "set" && words.size() == 4) return set_setting(words[1], words[2], words[3]);
    std::fputs("This is an internal worker program. Use 'assay' instead.\n", stderr);
    return exit_fault;
}

}  // namespace
}  // namespace assay::suite

int main(int argc, char** argv) try {
    const int status = assay::suite::serve_verb({argv + 1, argv + argc});
    std::fflush(stdout);
    std::_Exit(status);  // A thread may still be stuck in NVML.
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return assay::report::exit_fault;
}
