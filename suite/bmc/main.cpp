// assay-bmc REQUEST: carries out one BmcRequest, and prints its BmcResponse. The login is in the environment.
#include "report/base/json.h"
#include "report/base/retry.h"
#include "suite/bmc/bmc.h"

namespace assay::suite {
namespace {

void switch_and_wait(Bmc& bmc, bool on, const BmcAccess& access) {
    bmc.switch_power(on);
    const auto has_switched = [&] {
        const std::string state = bmc.power_state();
        return on ? state == "On" || state == "PoweringOn" : state == "Off";
    };
    if (!retry(every(1, 4 * access.timeout), has_switched))
        throw BmcError(
            fmt::format("The BMC took the command, but the power did not go {}.", on ? "on" : "off"));
}

void start_node(Bmc& bmc, const BmcRequest& request, BmcResponse& response) {
    const bool is_off = bmc.power_state() == "Off";
    if (!is_off && !request.restart) {
        response.actions.emplace_back("The node is already on, so nothing was changed.");
        return;
    }
    bmc.check_boot(request.image);
    // First, because some BMCs refuse a boot override while the node is in its power-on self-test.
    if (!is_off) {
        switch_and_wait(bmc, false, request.access);
        response.actions.emplace_back("Switched the power off.");
    }
    BmcJournal journal = BmcJournal::load(request);
    const bool from_media = !request.image.empty();
    if (from_media) bmc.insert_media(request.image, journal);
    if (!bmc.override_boot(from_media, journal))
        response.actions.emplace_back(
            journal.boot ? "The BMC made the one-time boot Continuous. It is cleared once the node has booted."
                         : "The BMC already has this boot override as Continuous, which is left as it is.");
    switch_and_wait(bmc, true, request.access);
    response.started = true;
    response.actions.push_back(
        fmt::format("Powered on, to boot from {}.", from_media ? "assay.iso" : "the network"));
}

// Media is ejected even if the override cannot be cleared.
void restore_bmc(Bmc& bmc, const BmcRequest& request, BmcResponse& response) {
    BmcJournal journal = BmcJournal::load(request);
    try {
        if (journal.boot && bmc.restore_boot(*journal.boot))
            response.actions.emplace_back("Cleared the boot override.");
        journal.boot.reset();
        journal.save();
    } catch (const BmcError& error) {
        response.error = error.what();
    }
    if (!journal.media || request.keep_media) return;
    if (bmc.eject_media(*journal.media)) response.actions.emplace_back("Ejected assay.iso.");
    journal.media.reset();
    journal.save();
}

BmcResponse respond_to(const BmcRequest& request) {
    BmcResponse response;
    try {
        const auto bmc =
            (request.address.is_ipmi() ? ipmi_bmc : redfish_bmc)(request, take_login_from_environment());
        if (request.task == BmcTask::start) {
            start_node(*bmc, request, response);
        } else if (request.task == BmcTask::restore) {
            restore_bmc(*bmc, request, response);
        } else {
            bmc->read(request.task, response);
        }
    } catch (const BmcLost& lost) {
        response.error = lost.what();
        response.refused = lost.refused;
    } catch (const std::runtime_error& error) {
        response.error = error.what();
    }
    return response;
}

}  // namespace
}  // namespace assay::suite

int main(int count, char** words) try {
    using namespace assay::suite;
    if (count != 2) throw InputError("assay-bmc is started by 'assay bmc' and 'assay serve'.");
    std::puts(to_json(respond_to(from_json<BmcRequest>(words[1], "the request"))).c_str());
    return exit_done;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return assay::report::exit_bad_input;
}
