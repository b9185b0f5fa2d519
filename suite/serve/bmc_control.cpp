#include "suite/serve/bmc_control.h"

#include <fmt/chrono.h>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/input/sheet.h"
#include "report/record/bmc_power.h"
#include "report/sign/encoding.h"
#include "suite/bmc/protocol/journal.h"
#include "suite/serve/bmc_records.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_bmc_calls = 64;
constexpr int most_power_cycles = 2;
constexpr double power_sample_seconds = 30;
constexpr std::size_t kept_snapshots = 3, kept_log_entries = 50, kept_notes = 50;
constexpr const char* bmc_journals = ".state/bmc";

std::string utc_now() { return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))); }

template <class Item>
void keep_last(std::vector<Item>& items, std::size_t count) {
    items.erase(items.begin(), items.end() - static_cast<std::ptrdiff_t>(std::min(items.size(), count)));
}

BmcSnapshot snapshot_of(const BmcInventory& inventory) {
    BmcSnapshot snapshot{
        .time = utc_now(), .power_state = inventory.system.power_state, .sensors = inventory.sensors};
    std::map<std::string, std::size_t> left;
    for (const BmcLogEntry& entry : inventory.log) ++left[entry.log];
    for (const BmcLogEntry& entry : inventory.log) {
        if (left[entry.log]-- <= kept_log_entries) snapshot.log.push_back(entry);
    }
    return snapshot;
}

bool changes_bmc(BmcTask task) { return task == BmcTask::start || task == BmcTask::restore; }

}  // namespace

BmcControl::BmcControl(const std::vector<ListedNode>& nodes, const BmcLogins& logins, BmcRules rules,
                       const Store& store)
    : rules_(std::move(rules)), store_(store) {
    const std::string campaign = store_.campaign().id;
    std::map<std::string, std::string> places;
    for (const ListedNode& listed : nodes) {
        const bool is_needed = rules_.power_on || listed.macs.empty();
        if (listed.bmc.empty() || (!is_needed && logins.empty())) continue;
        const BmcAddress address = at_place(listed.place, [&] { return parse_bmc_address(listed.bmc); });
        const std::optional<BmcLogin> login = logins.find(address, listed.name);
        if (!login && !is_needed) continue;
        // A simulator on loopback may need none.
        if (!login && address.scheme != "http")
            throw InputError(
                "{}: there is no login for this BMC. Set ASSAY_BMC_USER and ASSAY_BMC_PASSWORD, or give "
                "--bmc-credentials.",
                listed.place);
        if (const auto [first, is_new] = places.emplace(lower(address.text()), listed.place); !is_new)
            throw InputError("{}: this BMC is at {} too. Give each node its own.", listed.place, first->second);
        if (address.is_ipmi() && listed.macs.empty())
            throw InputError("{}: IPMI cannot give a node's MAC address. Fill in the column mac.",
                             listed.place);
        if (address.is_ipmi() && !rules_.image.empty())
            throw InputError("{}: IPMI has no virtual media. Give the BMC's Redfish address.", listed.place);
        Node& node = nodes_[listed.name];
        node.address = address;
        node.login = login.value_or(BmcLogin());
        node.record = load_bmc_record(store_.folder(), campaign, listed.name, {store_.key()})
                          .value_or(BmcRecord{campaign, listed.name});
        node.record.bmc.address = address.text();
        node.wants_identity = !node.record.inventory;
        if (node.wants_identity) node.record.bmc.problems.clear();  // What failed before is tried again.
        order_.push_back(listed.name);
    }
    if (rules_.power_on && nodes_.empty())
        throw InputError("--power-on needs the nodes' BMCs. Add the column bmc to the list of --nodes.");
    fs::create_directories(store_.folder() / bmc_journals);
}

// By address, so that a change is never taken back on another BMC if the list was edited.
fs::path BmcControl::journal_of(const Node& node) const {
    return store_.folder() / bmc_journals / hex(sha256(lower(node.address.text())));
}

void BmcControl::launch(Node& node, BmcTask task) {
    const BmcRequest request{.task = task,
                             .address = node.address,
                             .access = rules_.access,
                             .journal = journal_of(node),
                             .image = rules_.image,
                             .restart = node.restart,
                             .keep_media = node.undo != Undo::all,
                             .power_source = node.power_source};
    if (task == BmcTask::restore) node.undo = Undo::nothing;
    node.call = std::make_unique<BmcCall>(request, node.login);
    calling_.insert(node.address.authority());
}

// Nodes that share a BMC take turns, so that it refuses a wrong password only once.
bool BmcControl::may_call(const Node& node) const {
    return calling_.size() < most_bmc_calls && !calling_.contains(node.address.authority());
}

void BmcControl::end_call(Node& node) {
    node.call.reset();
    calling_.erase(node.address.authority());
}

void BmcControl::note_problem(Node& node, const std::string& problem) const {
    std::vector<std::string>& problems = node.record.bmc.problems;
    rules_.say(fmt::format("{}: BMC: {}", node.record.node, problem));
    if (std::ranges::count(problems, problem) == 0) problems.push_back(problem);
    keep_last(problems, kept_notes);
}

std::optional<BmcResponse> BmcControl::collect(Node& node) {
    std::optional<BmcResponse> response = node.call ? node.call->response() : std::nullopt;
    if (!response) return response;
    const BmcTask task = node.call->task();
    end_call(node);
    if (response->refused) {
        for (auto& [name, other] : nodes_)
            other.refused = other.refused || (other.address.authority() == node.address.authority() &&
                                              other.login.user == node.login.user &&
                                              other.login.password == node.login.password);
    }
    for (const std::string& action : response->actions) {
        rules_.say(fmt::format("{}: BMC: {}", node.record.node, action));
        node.record.bmc.actions.push_back(utc_now() + " " + action);
    }
    keep_last(node.record.bmc.actions, kept_notes);
    // One lost reading of the power matters to nobody.
    if (response->error && (task != BmcTask::power || node.refused)) note_problem(node, *response->error);
    return response;
}

void BmcControl::save(Node& node) const {
    node.record.bmc.left_changed = fs::exists(journal_of(node));
    save_bmc_record(store_.folder(), node.record, store_.key());
}

void BmcControl::watch(std::vector<pollfd>& descriptors) const {
    for (const auto& [name, node] : nodes_) {
        if (node.call) node.call->watch(descriptors);
    }
}

void BmcControl::await_any() const {
    std::vector<pollfd> descriptors;
    watch(descriptors);
    if (!descriptors.empty()) wait_for(descriptors, 0.5);
}

void BmcControl::find_macs(std::vector<ListedNode>& nodes) {
    const std::map<std::string, BootTicket> tickets = store_.tickets();
    std::map<std::string, std::vector<std::string>> found;
    std::map<std::string, int> owners;
    std::vector<std::string> waiting;
    for (ListedNode& listed : nodes) {
        if (listed.macs.empty() && tickets.contains(listed.name)) listed.macs = tickets.at(listed.name).macs;
        if (listed.macs.empty()) waiting.push_back(listed.name);
        for (const std::string& mac : listed.macs) ++owners[mac];
    }
    if (!waiting.empty())
        rules_.say(fmt::format("Asking {} for MAC addresses.", counted(waiting.size(), "BMC")));
    for (; !waiting.empty() || !calling_.empty(); await_any()) {
        for (auto& [name, node] : nodes_) {
            if (const auto response = collect(node)) found[name] = response->inventory.system.macs;
        }
        std::erase_if(waiting, [&](const std::string& name) {
            Node& node = nodes_.at(name);
            found.try_emplace(name);
            if (node.refused || !may_call(node)) return node.refused;
            launch(node, BmcTask::macs);
            return true;
        });
    }
    for (const auto& [name, macs] : found) {
        for (const std::string& mac : macs) ++owners[mac];
    }
    for (ListedNode& listed : nodes) {
        if (!found.contains(listed.name)) continue;
        // The USB link between a host and its BMC often has the same address in every node.
        std::ranges::copy_if(found.at(listed.name), std::back_inserter(listed.macs),
                             [&](const std::string& mac) { return owners.at(mac) == 1; });
        Node& node = nodes_.at(listed.name);
        node.bootable = !listed.macs.empty();
        if (node.bootable) continue;
        note_problem(
            node, "It gave no MAC address of the node's own, so the node cannot boot. Fill in the column mac.");
        save(node);
    }
}

// A node that was on already, and never booted into the campaign, may be doing somebody's work.
bool BmcControl::may_cycle(const Node& node) const {
    return rules_.cycle_silent && !ending_ && !node.refused && !node.progress.finished &&
           node.cycles < most_power_cycles && (node.powered || !node.progress.boot.empty());
}

// Decides what is to be done, from what has happened since the last call.
void BmcControl::follow(Node& node, const NodeProgress& progress) const {
    const NodeProgress before = std::exchange(node.progress, progress);
    if (!begun_) {
        node.wants_start = rules_.power_on && node.bootable && !progress.finished;
        node.restart = rules_.reboot_running && progress.boot.empty();
        node.boot_before = progress.boot;
        return;
    }
    // A node that is heard again while it waits for its turn is not switched off.
    if (node.wants_start && progress.last_heard != before.last_heard && !progress.boot.empty())
        node.wants_start = node.restart = false;
    const bool is_starting = node.wants_start || (node.call && node.call->task() == BmcTask::start);
    if ((progress.silent && !before.silent) || progress.crashes > before.crashes) node.wants_snapshot = true;
    if (progress.overdue && !is_starting && (!before.overdue || may_cycle(node))) {
        node.wants_snapshot = true;
        node.wants_start = node.restart = may_cycle(node);
    }
    if (progress.joined && progress.boot != node.boot_before) {
        node.boot_before = progress.boot;
        node.undo = std::max(node.undo, Undo::boot);
    }
    if (progress.finished && !before.finished) node.undo = Undo::all;
}

std::optional<BmcTask> BmcControl::next_task(Node& node) {
    const NodeProgress& progress = node.progress;
    if (node.refused) return std::nullopt;
    if (node.undo != Undo::nothing && fs::exists(journal_of(node))) return BmcTask::restore;
    node.undo = Undo::nothing;
    // Before a power cycle, which would destroy the evidence.
    if (std::exchange(node.wants_snapshot, false)) return BmcTask::snapshot;
    if (node.wants_start) {
        if (now() < next_start_) return std::nullopt;
        next_start_ = now() + rules_.stagger;
        node.wants_start = false;
        node.cycles += node.restart && (node.powered || !progress.boot.empty()) ? 1 : 0;
        node.boot_before = progress.boot;
        return BmcTask::start;
    }
    if (progress.joined && !progress.finished && !progress.silent && !progress.stage.empty() && !ending_ &&
        node.wants_power && now() >= node.next_sample) {
        node.next_sample = now() + power_sample_seconds;
        node.sampled_stage = progress.stage;
        return BmcTask::power;
    }
    // A BMC learns of its node's firmware during the power-on self-test.
    if (progress.joined && std::exchange(node.wants_identity, false)) return BmcTask::identity;
    return std::nullopt;
}

void BmcControl::take(Node& node, BmcTask task, const BmcResponse& response, Collector& collector) {
    const BmcInventory& inventory = response.inventory;
    NodeBmc& bmc = node.record.bmc;
    if (task == BmcTask::power) {
        node.power_failures = response.error ? node.power_failures + 1 : 0;
        if (node.power_failures > 2) node.next_sample = now() + 10 * power_sample_seconds;
        if (!response.power_source.empty()) node.power_source = response.power_source;
        node.wants_power = response.error || !node.power_source.empty();
        // A reading that may be from after the stage would lower its mean.
        if (!inventory.watts || power_stage_of(node.sampled_stage) != power_stage_of(node.progress.stage))
            return;
        add_power_sample(bmc, node.sampled_stage, *inventory.watts);
    } else if (task == BmcTask::start) {
        node.powered = node.powered || response.started;
        if (response.error) node.undo = Undo::all;
        collector.note_power_on(response.started ? node.record.node : "");
        node.progress.overdue = false;
    } else if (task == BmcTask::snapshot && (!response.error || inventory.system.power_state)) {
        bmc.silences.push_back(snapshot_of(inventory));
        keep_last(bmc.silences, kept_snapshots);
    } else if (task == BmcTask::identity && !response.error) {
        node.record.inventory = {.system = inventory.system,
                                 .firmware = inventory.firmware,
                                 .bios_settings = inventory.bios_settings};
    }
    if (task != BmcTask::power && !inventory.problems.empty())
        note_problem(node,
                     fmt::format("{} could not be read, such as {}",
                                 counted(inventory.problems.size(), "resource"), inventory.problems.front()));
    save(node);
}

void BmcControl::poll(Collector& collector) {
    for (const std::string& name : order_) {
        Node& node = nodes_.at(name);
        const BmcTask task = node.call ? node.call->task() : BmcTask::inventory;
        node.progress.stage = collector.progress(name).stage;
        if (const auto response = collect(node)) take(node, task, *response, collector);
    }
    for (const std::string& name : order_) follow(nodes_.at(name), collector.progress(name));
    if (!std::exchange(begun_, true) && rules_.power_on) collector.note_power_on("");
    // Nodes take turns, so that slow BMCs early in the list do not starve the others.
    for (std::size_t tried = 0; tried < order_.size() && calling_.size() < most_bmc_calls; ++tried) {
        Node& node = nodes_.at(order_[turn_]);
        turn_ = (turn_ + 1) % order_.size();
        if (const auto task = may_call(node) ? next_task(node) : std::nullopt) launch(node, *task);
    }
    for (const auto& [name, node] : nodes_) {
        const bool is_starting =
            (node.wants_start && !node.refused) || (node.call && node.call->task() == BmcTask::start);
        collector.hold(name, is_starting || may_cycle(node));
    }
}

void BmcControl::finish(Collector& collector, const std::function<bool()>& is_stopped) {
    ending_ = true;
    for (auto& [name, node] : nodes_) {
        follow(node, collector.progress(name));
        node.wants_start = false;
    }
    std::set<std::string> restored;
    for (bool some_wait = true; some_wait || !calling_.empty();) {
        await_any();
        some_wait = false;
        for (auto& [name, node] : nodes_) {
            if (is_stopped()) node.wants_snapshot = node.wants_identity = false;
            if (node.call && !changes_bmc(node.call->task()) && is_stopped()) {
                end_call(node);
            }
            const BmcTask task = node.call ? node.call->task() : BmcTask::inventory;
            if (const auto response = collect(node)) take(node, task, *response, collector);
            if (!may_call(node)) {
                some_wait = true;
                continue;
            }
            if (restored.insert(name).second) node.undo = Undo::all;
            if (const auto next = next_task(node)) launch(node, *next);
        }
    }
    warn_of_leftovers();
}

void BmcControl::warn_of_leftovers() const {
    for (const std::string& name : Root(store_.folder()).list(bmc_journals)) {
        if (name.starts_with('.')) continue;
        const fs::path file = store_.folder() / bmc_journals / name;
        rules_.say(
            fmt::format("{} may still hold Assay's boot override or media. Run the same command again, or "
                        "clear them in the BMC.",
                        from_json<BmcJournal>(read_file(file), file).address));
    }
}

}  // namespace assay::suite
