// Redfish's writes. Vendors differ in which they accept, and some accept one and then drop it.
#include "report/base/clock.h"
#include "report/base/retry.h"
#include "suite/bmc/redfish_inventory.h"

namespace assay::suite {
namespace {

BootOverride override_in(const Json& system) {
    return {text_at(system, {"Boot", "BootSourceOverrideEnabled"}).value_or("Disabled"),
            text_at(system, {"Boot", "BootSourceOverrideTarget"}).value_or("None"),
            text_at(system, {"Boot", "BootSourceOverrideMode"}).value_or("")};
}

bool is_among(const std::vector<std::string>& all, const std::string& one) {
    return std::ranges::count(all, one) > 0;
}

bool is_loaded(const Json& drive) { return json_at(drive, {"Inserted"}) == true; }

// Some BMCs give only the name of the file.
bool holds_image(const Json& drive, const std::string& image) {
    const auto held = text_at(drive, {"Image"});
    const std::string name = fs::path(image).filename();
    return held ? held == image || held == name : is_loaded(drive) && text_at(drive, {"ImageName"}) == name;
}

class RedfishBmc : public Bmc {
public:
    RedfishBmc(const BmcRequest& request, const BmcLogin& login) : request_(request), client_(request, login) {}

    void read(BmcTask task, BmcResponse& response) override {
        BmcInventory& inventory = response.inventory;
        if (task == BmcTask::power && !request_.power_source.empty()) {
            response.power_source = request_.power_source;
            inventory.watts = watts_in(client_.get(request_.power_source));
            return;
        }
        RedfishReader reader(client_, request_.address.system, inventory);
        const auto wants = [&](BmcTask part) { return task == part || task == BmcTask::inventory; };
        if (task == BmcTask::inventory) reader.read_reset_types();
        if (wants(BmcTask::identity)) {
            reader.read_firmware();
            reader.read_bios_settings();
        }
        if (wants(BmcTask::macs)) reader.read_macs();
        if (wants(BmcTask::power)) response.power_source = reader.find_power();
        if (wants(BmcTask::snapshot)) {
            reader.read_logs();
            reader.read_sensors();
        }
    }

    std::string power_state() override {
        const auto state = text_at(client_.get(system_path()), {"PowerState"});
        if (!state) throw BmcError("The BMC does not say whether the node is on.");
        return *state;
    }

    void switch_power(bool on) override {
        const auto target = text_at(host().system(), {"Actions", "#ComputerSystem.Reset", "target"});
        if (!target) throw BmcError("The BMC offers no way to switch the power.");
        host().read_reset_types();
        const std::vector<std::string>& offered = found_.system.reset_types;
        std::string type = on ? "On" : "ForceOff";
        for (const char* other : {"ForceOn", "PushPowerButton"}) {
            if (on && !is_among(offered, type) && is_among(offered, other)) type = other;
        }
        const RedfishAnswer answer = client_.post(*target, {{"ResetType", type}});
        if (!answer.ok()) throw BmcError(fmt::format("The BMC refused {}, with {}.", type, answer.describe()));
    }

    void check_boot(const std::string& image) override {
        const std::string target = boot_target(!image.empty());
        if (!found_.system.boot_targets.empty() && !is_among(found_.system.boot_targets, target))
            throw BmcError(fmt::format("The BMC does not offer the boot target {}.", target));
        if (!image.empty()) drive_for(image);
    }

    void insert_media(const std::string& image, BmcJournal& journal) override {
        // An earlier run may have served the image at another address.
        if (journal.media && journal.media->image != image) eject_media(*journal.media);
        const Json drive = drive_for(image);
        const std::string path = link_at(drive, {});
        journal.media = MediaChange{path, image};
        journal.save();
        if (is_loaded(drive)) return;
        // Some BMCs refuse the optional parameters, and others need them.
        RedfishAnswer answer;
        for (const Json& body :
             {Json{{"Image", image}}, Json{{"Image", image}, {"Inserted", true}, {"WriteProtected", true}},
              Json{{"Image", image}, {"TransferProtocolType", "HTTP"}, {"TransferMethod", "Stream"}}}) {
            const auto action = text_at(drive, {"Actions", "#VirtualMedia.InsertMedia", "target"});
            answer = action ? client_.post(*action, body) : client_.patch(path, body);
            if (answer.status != 400) break;
        }
        if (!answer.ok() ||
            !retry(every(1, 4 * request_.access.timeout), [&] { return is_loaded(client_.get(path)); }))
            throw BmcError(fmt::format(
                "The BMC did not insert {}, and answered with {}. Check that it can reach that address, and "
                "that it has a licence for virtual media.",
                image, answer.describe()));
    }

    bool override_boot(bool from_media, BmcJournal& journal) override {
        const std::string target = boot_target(from_media);
        const BootOverride before = override_in(client_.get(system_path()));
        if (!journal.boot && before.leads_to(target)) return before.enabled == "Once";
        journal.boot = BootChange{target, journal.boot ? journal.boot->before : before};
        journal.save();
        // The mode is never changed: on some servers it is the lasting one.
        const BootOverride wanted{"Once", target, journal.boot->before.mode};
        const auto holds = [&](const BootOverride& held) {
            return held.leads_to(target) &&
                   (wanted.mode.empty() || held.mode.empty() || held.mode == wanted.mode);
        };
        auto held = write_override(system_path(), wanted, holds);
        if (!held && !pending_path().empty()) held = write_override(pending_path(), wanted, holds);
        if (!held) throw BmcError(fmt::format("The node was left off: the BMC {}.", why_not_));
        return held->enabled == "Once";
    }

    bool restore_boot(const BootChange& change) override {
        const BootOverride& before = change.before;
        const auto is_restored = [&](const BootOverride& held) {
            const bool same_mode = before.mode.empty() || held.mode.empty() || held.mode == before.mode;
            // An override that somebody else has set since is theirs.
            if (held.is_active()) return held.target != change.target;
            return same_mode && !before.is_active();
        };
        const std::string pending = pending_path();
        const bool in_system = !is_restored(override_in(client_.get(system_path())));
        const bool in_pending = !pending.empty() && override_in(client_.get(pending)).leads_to(change.target);
        bool done = !in_system || write_override(system_path(), before, is_restored);
        if (!pending.empty() && (in_pending || !done))
            done = write_override(pending, before, is_restored).has_value();
        if (!done) throw BmcError(fmt::format("The boot override was not cleared: the BMC {}.", why_not_));
        return in_system || in_pending;
    }

    bool eject_media(const MediaChange& change) override {
        host();  // Proves the login, before a 403 about the drive could be taken for its refusal.
        const Json drive = client_.get(change.drive);
        const bool is_unnamed =
            is_loaded(drive) && !text_at(drive, {"Image"}) && !text_at(drive, {"ImageName"});
        if (!holds_image(drive, change.image) && !is_unnamed) return false;
        const auto action = text_at(drive, {"Actions", "#VirtualMedia.EjectMedia", "target"});
        const RedfishAnswer answer =
            action ? client_.post(*action, Json::object())
                   : client_.patch(change.drive, {{"Image", nullptr}, {"Inserted", false}});
        if (!answer.ok() ||
            !retry(every(1, request_.access.timeout), [&] { return !is_loaded(client_.get(change.drive)); }))
            throw BmcError(
                fmt::format("The BMC did not eject assay.iso, and answered with {}.", answer.describe()));
        return true;
    }

private:
    RedfishReader& host() {
        if (!reader_) reader_.emplace(client_, request_.address.system, found_);
        return *reader_;
    }

    std::string system_path() { return link_at(host().system(), {}); }

    // AMI and OpenBMC take the override in a resource of pending settings. Dell has one too, for other things.
    std::string pending_path() {
        const std::string path = link_at(host().system(), {"@Redfish.Settings", "SettingsObject"});
        bool has_override = false;
        read_part(found_, [&] {
            has_override =
                !path.empty() && json_at(client_.get(path), {"Boot"}).contains("BootSourceOverrideTarget");
        });
        return has_override ? path : "";
    }

    // On a Supermicro that has both, Cd means a SATA drive.
    std::string boot_target(bool from_media) {
        host();
        return !from_media ? "Pxe" : is_among(found_.system.boot_targets, "UsbCd") ? "UsbCd" : "Cd";
    }

    // The CD drive that holds this image, or else an empty one. Other people's media is never ejected.
    Json drive_for(const std::string& image) {
        std::string link = link_at(host().system(), {"VirtualMedia"});
        const Json& managers = list_at(host().system(), {"Links", "ManagedBy"});
        if (link.empty() && !managers.empty())
            link = link_at(client_.get(link_at(managers[0], {})), {"VirtualMedia"});
        Json empty;
        bool has_drive = false;
        for (const Json& listed : link.empty() ? std::vector<Json>() : client_.list(link, found_)) {
            Json drive = client_.member(listed);
            const std::vector<std::string> types = texts_at(drive, {"MediaTypes"});
            if (!is_among(types, "CD") && !is_among(types, "DVD")) continue;
            has_drive = true;
            if (is_loaded(drive) && holds_image(drive, image)) return drive;
            if (!is_loaded(drive) && empty.is_null()) empty = drive;
        }
        if (!empty.is_null()) return empty;
        throw BmcError(has_drive ? "The BMC's virtual CD drive holds another image. Eject that first."
                                 : "The BMC has no virtual CD drive. Enable remote media in it, or boot from "
                                   "the network.");
    }

    // Supermicro falls back to Legacy unless the mode is stated, HPE refuses the mode, and some BMCs refuse the
    // target None.
    RedfishAnswer patch_override(const std::string& path, const BootOverride& wanted) {
        Json boot{{"BootSourceOverrideEnabled", wanted.enabled}, {"BootSourceOverrideTarget", wanted.target}};
        if (!wanted.mode.empty()) boot["BootSourceOverrideMode"] = wanted.mode;
        RedfishAnswer answer = client_.patch(path, {{"Boot", boot}});
        if (!answer.ok() && boot.erase("BootSourceOverrideMode") > 0)
            answer = client_.patch(path, {{"Boot", boot}});
        if (!answer.ok() && !wanted.is_active())
            answer = client_.patch(path, {{"Boot", {{"BootSourceOverrideEnabled", "Disabled"}}}});
        return answer;
    }

    // Returns what the BMC holds afterwards, if that is as wanted.
    std::optional<BootOverride> write_override(const std::string& path, const BootOverride& wanted,
                                               const std::function<bool(const BootOverride&)>& is_right) {
        for (int attempt = 0; attempt < 3; ++attempt) {
            const RedfishAnswer answer = patch_override(path, wanted);
            why_not_ = answer.ok() ? "took the boot override, but did not keep it"
                                   : "refused the boot override, with " + answer.describe();
            if (!answer.ok() && answer.status != 503) break;
            sleep_seconds(1);  // Supermicro can answer 200, and revert the override a moment later.
            BootOverride held = override_in(client_.get(path));
            if (is_right(held)) return held;
        }
        return std::nullopt;
    }

    BmcRequest request_;
    RedfishClient client_;
    BmcInventory found_;
    std::optional<RedfishReader> reader_;
    std::string why_not_;
};

}  // namespace

std::unique_ptr<Bmc> redfish_bmc(const BmcRequest& request, const BmcLogin& login) {
    return std::make_unique<RedfishBmc>(request, login);
}

}  // namespace assay::suite
