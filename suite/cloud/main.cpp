// assay-metadata PROVIDER URL [SECONDS]: prints what that metadata service says, as JSON.
#include "report/base/json.h"
#include "report/sign/encoding.h"
#include "suite/cloud/metadata.h"

int main(int count, char** words) try {
    using namespace assay::suite;
    const std::vector<std::string> arguments(words + 1, words + count);
    if (arguments.size() != 2 && arguments.size() != 3)
        throw InputError("usage: assay-metadata PROVIDER URL [SECONDS]");
    Timeouts timeouts;
    if (arguments.size() == 3) {
        timeouts.total = parse_number<double>(arguments[2]).value_or(0);
        if (!(timeouts.total >= 1)) throw InputError("SECONDS must be 1 or more.");
        timeouts.request = std::min(timeouts.request, timeouts.total / 4);
    }
    Metadata metadata = read_metadata(parse_metadata_service(arguments[0] + "=" + arguments[1]), timeouts);
    metadata.user_data = base64(metadata.user_data);
    std::puts(to_json(metadata).c_str());
    return exit_done;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return assay::report::exit_bad_input;
}
