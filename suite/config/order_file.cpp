#include "suite/config/order_file.h"

#include <set>

#include "report/base/error.h"
#include "report/catalog/probes.h"
#include "report/catalog/rules.h"
#include "report/input/decode.h"
#include "report/input/document.h"
#include "report/input/quantity.h"
#include "report/sign/encoding.h"
#include "report/verdict/node/order_names.h"
#include "report/verdict/node/order_parts.h"
#include "report/verdict/node/order_scope.h"
#include "suite/config/order_cluster.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_kinds = 64;

int whole_number(const std::string& text) {
    const auto number = parse_number<int>(trim(text));
    if (!number || *number < 1) throw InputError("'{}' is not a count. Give a whole number from 1 up.", text);
    return *number;
}

std::optional<double> number_for(Match match, const std::string& text) {
    if (is_text(match)) return std::nullopt;
    switch (match) {
        case Match::watts: return parse_watts(text);
        case Match::flag:
            if (const auto flag = parse_boolean(trim(text))) return *flag ? 1 : 0;
            throw InputError("'{}' is neither true nor false. Write one of those.", text);
        case Match::memory: return parse_size(text, Gigabyte::binary);
        case Match::capacity: return parse_size(text, Gigabyte::decimal);
        case Match::transfers: return parse_transfers(text);
        case Match::bit_rate: break;
        default: return whole_number(text);
    }
    const Quantity rate = parse_quantity(text);
    if (rate.unit != Unit::bytes_per_second)
        throw InputError(R"('{}' is not a link rate. Write, for example, "400 Gb/s".)", text);
    return rate.value * 8;
}

// Text that was pasted from a vendor's quote has trademark signs and special spaces that no firmware prints.
std::string without_trade_marks(std::string text) {
    for (const std::string_view mark : {"\u00ae", "\u2122"}) text = replace_all(std::move(text), mark, " ");
    return with_plain_spaces(std::move(text));
}

void check_version(const std::string& text) {
    const std::string version = minimum_version(text).value_or(trim(text));
    const bool is_minimum = minimum_version(text).has_value();
    if (version.find_first_of("<>=") != std::string::npos ||
        (is_minimum && (version.find_first_of("0123456789") == std::string::npos ||
                        version.find_first_of("*,") != std::string::npos)))
        throw InputError(R"('{}' is not a version. Write one as "2.21.5", "2.21.*" or ">= 2.21".)", text);
}

void set_property(OrderedParts& table, const std::string& name, const Entry& entry) {
    const std::string value = without_trade_marks(entry.value);
    const PartProperty* property = find_property(table.kind, name);
    if (property == nullptr) {
        std::vector<std::string> known;
        if (is_countable(table.kind)) known.emplace_back("count");
        for (const PartProperty& other : part_properties()) {
            if (table.kind == other.kind) known.emplace_back(other.name);
        }
        throw InputError("[{}] has no key '{}'. {}", table.kind, name, suggest(name, known));
    }
    if (trim(value).empty()) throw InputError("{} has no value. Give one, or leave it out.", name);
    // As numbers, 2.10 would be 2.1, and 0x2b would be 43.
    if ((property->match == Match::text || is_version(property->match)) && !entry.quoted)
        throw InputError("{} is text. Put it in quotes.", name);
    if (is_version(property->match)) check_version(value);
    if (name == "attachment" && lower(trim(value)) != "local" && lower(trim(value)) != "network")
        throw InputError("'{}' is not an attachment. {}", value, suggest(value, {"local", "network"}));
    if (name == "platform" && !enum_named<PlatformKind>(lower(trim(value))))
        throw InputError("'{}' is not a platform. {}", value, suggest(value, {"bare-metal", "vm"}));
    const std::optional<double> number = number_for(property->match, value);
    const auto earlier = std::ranges::find(table.properties, name, &OrderedProperty::name);
    if (earlier == table.properties.end()) return table.properties.push_back({name, {value}, number});
    if (number) throw InputError("{} is given twice. Give only the lowest acceptable value.", name);
    earlier->any_of.push_back(value);
}

void add_to_parts(Order& order, const std::string& kind, const Entry& entry, const std::string& place) {
    const std::size_t depth = entry.path.size();
    if (depth != 2 && (depth != 3 || !is_countable(kind)))
        throw InputError("'{}' is out of place. Write [{}], and its keys on the lines below.",
                         join(entry.path, "."), kind);
    const std::string name = depth == 3 ? lower(entry.path[1]) : "";
    auto table = std::ranges::find_if(order.parts,
                                      [&](const OrderedParts& t) { return t.kind == kind && t.name == name; });
    if (table == order.parts.end())
        table = order.parts.insert(table, {.kind = kind, .name = name, .place = place});
    const std::string key = canonical_name(entry.path.back());
    if (key != "count" || !is_countable(kind)) return set_property(*table, key, entry);
    if (table->count) throw InputError("count is given twice. Give only the lowest acceptable value.");
    table->count = whole_number(entry.value);
}

void set_floor_parameter(Floor& floor, const std::string& word) {
    const auto equals = word.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == word.size())
        throw InputError("'{}' is not a parameter. Write NAME=VALUE, such as bytes=8 or subject=core:*.", word);
    const std::string name = lower(word.substr(0, equals));
    std::string value = word.substr(equals + 1);
    if (name == "bytes" && !parse_number<std::int64_t>(value))
        value = std::to_string(static_cast<std::int64_t>(parse_size(value, Gigabyte::binary)));
    if (name == "subject") {
        floor.subject = value;
    } else {
        floor.params[name] = value;
    }
}

// The key is "PROBE METRIC NAME=VALUE...". Unquoted, cpu.flops.fp64 is three keys to TOML.
Floor floor_from(const Entry& entry, const std::string& place) {
    std::vector<std::string> words = split(join({entry.path.begin() + 1, entry.path.end()}, "."), " \t");
    if (!words.empty() && std::ranges::count(words[0], '.') > 1) {
        const auto dot = words[0].rfind('.');
        words.insert(words.begin() + 1, words[0].substr(dot + 1));
        words[0].resize(dot);
    }
    if (words.size() < 2)
        throw InputError(
            R"(A floor names a probe and a metric. Write, for example, "cpu.flops fp64" = "2 TFLOP/s".)");
    Floor floor{.probe = canonical_name(words[0]), .metric = canonical_name(words[1]), .place = place};
    const auto probe = std::ranges::find(catalog(), floor.probe, &Probe::name);
    if (probe == catalog().end()) {
        std::vector<std::string> known;
        for (const Probe& other : catalog()) known.emplace_back(other.name);
        throw InputError("There is no probe '{}'. {}", words[0], suggest(floor.probe, known));
    }
    if (std::ranges::count(probe->metric_names(), floor.metric) == 0)
        throw InputError("{} has no metric '{}'. {}", floor.probe, words[1],
                         suggest(floor.metric, probe->metric_names()));
    for (std::size_t i = 2; i < words.size(); ++i) set_floor_parameter(floor, words[i]);
    settle_scale(floor);
    const Quantity quantity = parse_quantity(entry.value);
    floor.value = quantity.value;
    floor.unit = quantity.unit;
    return floor;
}

void add_health_source(Order& order, const std::string& value) {
    const std::vector<std::string> known(health_sources.begin(), health_sources.end());
    const std::string name = canonical_name(value);
    if (std::ranges::count(known, name) == 0)
        throw InputError("There is no health source '{}'. {}", value, suggest(name, known));
    order.health.push_back(name);
}

void add_intended_finding(Order& order, const std::string& value) {
    std::vector<std::string> known;
    for (const RuleInfo& rule : rule_registry()) {
        if (rule.can_be_intended) known.emplace_back(rule.id);
    }
    const std::string name = canonical_name(value);
    if (std::ranges::count(known, name) == 0)
        throw InputError("'{}' is not a finding that an order can list as intended. {}", value,
                         suggest(name, known));
    order.intended.push_back(name);
}

void add_entry(Order& order, const Entry& entry, const std::string& place) {
    const std::string first = canonical_name(entry.path.front());
    const bool is_plain_key = entry.path.size() == 1;
    if (std::ranges::count(part_properties(), first, &PartProperty::kind) > 0) {
        add_to_parts(order, first, entry, place);
    } else if (first == "floors") {
        order.floors.push_back(floor_from(entry, place));
    } else if (first == "name" && is_plain_key) {
        order.name = entry.value;
    } else if (first == "probes" && is_plain_key) {
        for (const std::string& probe : probes_matching(entry.value)) {
            if (std::ranges::count(order.probes, probe) == 0) order.probes.push_back(probe);
        }
    } else if (first == "health" && is_plain_key) {
        add_health_source(order, entry.value);
    } else if (first == "intended" && is_plain_key) {
        add_intended_finding(order, entry.value);
    } else if (first == "burn-in" && is_plain_key) {
        const double seconds = parse_duration(entry.value);
        if (seconds == 0)
            throw InputError("A burn-in cannot last '{}'. Give its length, or leave it out.", entry.value);
        order.burn_in_seconds = std::max(order.burn_in_seconds.value_or(0), seconds);
    } else {
        const std::string key = join(entry.path, ".");
        const bool is_top_key = first == "name" || first == "probes" || first == "health" ||
                                first == "intended" || first == "burn-in";
        throw InputError("An order has no key '{}'. {}", key,
                         is_top_key ? fmt::format("Write {} = ... above the first table.", first)
                                    : suggest(first, {"name", "probes", "health", "intended", "burn-in", "node",
                                                      "gpus", "cpu", "memory", "nics", "rdma-ports", "disks",
                                                      "software", "floors", "cluster", "kinds"}));
    }
}

// [kinds.NAME] holds what an order holds, for the nodes of that kind.
void add_to_kind(Order& order, Entry entry, const std::string& place) {
    if (entry.path.size() < 3)
        throw InputError(
            "A kind of node needs a name. Write, for example, [kinds.gpu], and its keys on the lines below.");
    const std::string name = lower(entry.path[1]);
    auto kind = std::ranges::find(order.kinds, name, &Order::name);
    if (kind == order.kinds.end()) {
        if (order.kinds.size() == most_kinds)
            throw InputError("An order can have at most {} kinds of node. Divide it.", most_kinds);
        kind = order.kinds.insert(kind, {.name = name});
    }
    entry.path.erase(entry.path.begin(), entry.path.begin() + 2);
    const std::string key = canonical_name(entry.path.front());
    if (entry.path.size() == 1 && set_count(*kind, key, entry.value)) return;
    if (entry.path.size() == 1 && key == "names") return kind->names.push_back(entry.value);
    if (key == "name" || key == "burn-in" || key == "cluster" || key == "kinds")
        throw InputError(
            "'{}' is for the whole order, and not for one kind of node. Move it out of [kinds.{}].", key, name);
    if (entry.path.size() == 1 && key != "probes" && key != "health" && key != "intended")
        throw InputError("[kinds.{}] has no key '{}'. {}", name, key,
                         suggest(key, {"nodes", "may-be-out", "names", "probes", "health", "intended"}));
    const std::size_t floors = kind->floors.size();
    add_entry(*kind, entry, place);
    if (kind->floors.size() > floors && needs_other_hosts(kind->floors.back()) &&
        !is_link_floor(kind->floors.back()))
        throw InputError("This floor is for several hosts together. Move it to [floors].");
}

void add_to_order(Order& order, const Entry& entry, const std::string& place) {
    const std::string first = canonical_name(entry.path.front());
    const std::string key = canonical_name(entry.path.back());
    if (first == "kinds") return add_to_kind(order, entry, place);
    if (entry.path.size() == 1 && (key == "nodes" || key == "may-be-out"))
        throw InputError("'{}' is out of place. Write it below [cluster].", key);
    if (first != "cluster") return add_entry(order, entry, place);
    if (entry.path.size() != 2 || !set_count(order, key, entry.value))
        throw InputError("[cluster] has no key '{}'. {}", key, suggest(key, {"nodes", "may-be-out"}));
}

void check_tables_are_counted(const Order& order, const fs::path& source) {
    for (const OrderedParts& table : order.parts) {
        if (table.count || std::ranges::count(order.parts, table.kind, &OrderedParts::kind) == 1) continue;
        throw InputError("{}: there are several tables of {}. Give each a count.",
                         (source.parent_path() / table.place).string(), table.kind);
    }
}

// The parser would merge the items of a list of tables into one.
void refuse_lists_of_tables(const std::string& text, const std::string& source) {
    int number = 1;
    for (std::size_t start = 0; start < text.size(); ++number) {
        const std::size_t end = std::min(text.find('\n', start), text.size());
        if (trim(text.substr(start, end - start)).starts_with("[["))
            throw InputError(
                "{}:{}: an order cannot have [[lists]] of tables. Name each table, as in [disks.boot] and "
                "[disks.data].",
                source, number);
        start = end + 1;
    }
}

}  // namespace

Order parse_order(const std::string& text, const std::string& source) {
    const std::vector<Entry> entries = parse_document(text, source, Empties::refused);
    refuse_lists_of_tables(plain_text(text), source);
    // The report is for others to read, so it names the file without its folder.
    const std::string file = fs::path(source).filename();
    Order order{.name = file, .sha256 = hex(sha256(plain_text(text)))};
    for (const Entry& entry : entries) {
        try {
            add_to_order(order, entry, file + entry.place.substr(source.size()));
        } catch (const InputError& error) {
            throw InputError("{}: {}", entry.place, error.what());
        }
    }
    check_tables_are_counted(order, source);
    for (const Order& kind : order.kinds) check_tables_are_counted(order_of_kind(order, kind), source);
    settle_counts(order, source);
    if (order.parts.empty() && order.floors.empty() && order.probes.empty() && order.health.empty() &&
        order.intended.empty() && !order.burn_in_seconds && !order.nodes && order.kinds.empty())
        throw InputError("{}: the order asks for nothing. 'assay expect' writes an order from a good report.",
                         source);
    return order;
}

Order load_order(const std::string& file) { return parse_order(read_file(file, written_limit), file); }

}  // namespace assay::suite
