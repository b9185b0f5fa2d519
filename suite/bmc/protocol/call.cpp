#include "suite/bmc/protocol/call.h"

#include <fcntl.h>

#include "report/base/clock.h"
#include "report/base/json.h"

namespace assay::suite {
namespace {

Command bmc_command(const BmcRequest& request, const BmcLogin& login, const fs::path& output) {
    const fs::path program = libexec_folder() / "assay-bmc";
    if (!fs::exists(program))
        throw InputError("{}: is missing. Build Assay with libcurl, or install it again.", program.string());
    open_file(output, O_WRONLY | O_CREAT, 0600);
    // Isolated, so that Ctrl-C does not stop it between a change and its check.
    return {.arguments = {program, to_json(request)},
            .isolate = true,
            .output_file = output,
            .variables = {{bmc_user_variable, login.user}, {bmc_password_variable, login.password}}};
}

}  // namespace

BmcCall::BmcCall(const BmcRequest& request, const BmcLogin& login)
    : task_(request.task),
      deadline_(now() + request.access.task_seconds() + 5 * request.access.timeout),
      process_(bmc_command(request, login, folder_.path() / "response")) {
    process_.forget_descendants();  // They die with it.
}

std::optional<BmcResponse> BmcCall::response() {
    const std::optional<Exit> exit = process_.exit();
    process_.read_output();
    if (!exit && now() < deadline_) return std::nullopt;
    if (!exit || !exit->ok())
        return BmcResponse{.error = fmt::format("assay-bmc {}.", exit ? exit->describe() : "ran out of time")};
    try {
        return from_json<BmcResponse>(read_file(folder_.path() / "response"), "assay-bmc");
    } catch (const InputError& error) {
        return BmcResponse{.error = error.what()};
    }
}

}  // namespace assay::suite
