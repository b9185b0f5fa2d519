#include "suite/serve/node_list.h"

#include "report/base/text.h"
#include "report/input/sheet.h"
#include "report/record/fleet.h"
#include "suite/config/hosts.h"
#include "suite/config/rail.h"

namespace assay::suite {
namespace {

enum class Column { other, credential, name, mac, bmc, leaf, write_disk, rail, node_class };

// Vendors' delivery lists often hold each BMC's login, which must not reach a report.
bool names_credential(const std::string& word) {
    const auto holds = [&](const char* part) { return contains(word, part); };
    const auto ends = [&](const char* end) { return word.ends_with(end); };
    return std::ranges::any_of(std::array{"passw", "passphrase", "passcode", "pwd", "secret", "token", "cred",
                                          "login", "user", "kennwort", "motdepasse", "contrase"},
                               holds) ||
           std::ranges::any_of(std::array{"pass", "pw", "key", "account", "auth"}, ends);
}

Column column_named(const std::string& title) {
    std::string word = squeezed(title);
    word.erase(word.find_last_not_of("0123456789") + 1);  // mac1, mac2
    const std::vector<std::pair<Column, std::string>> spellings{
        {Column::name, " name node nodename host hostname server servername "},
        {Column::mac, " mac macs macaddress macaddresses macaddr pxemac pxemacaddress bootmac hwaddr "},
        {Column::bmc, " bmc bmcip bmcipaddress bmcaddress bmcurl bmchost bmchostname ipmiip idracip iloip "},
        {Column::leaf, " switch switchname leaf leafswitch tor "},
        {Column::write_disk, " writedisk writedisks "},
        {Column::rail, " rail "},
        {Column::node_class, " class "}};
    for (const auto& [column, words] : spellings) {
        if (contains(words, " " + word + " ")) return column;
    }
    return names_credential(word) ? Column::credential : Column::other;
}

void add_macs(ListedNode& node, const std::string& cell) {
    // Spaces may separate several addresses, or the bytes of one address.
    for (const std::string& text : canonical_mac(cell) ? std::vector{cell} : split(cell, ",;|/ \n")) {
        const auto mac = canonical_mac(text);
        if (!mac)
            throw InputError(
                "'{}' is not a MAC address. Write it as 52:54:00:ab:cd:ef, in a column formatted as text.",
                text);
        if (std::ranges::count(node.macs, *mac) == 0) node.macs.push_back(*mac);
    }
}

void add_cell(ListedNode& node, Column column, const std::string& title, const std::string& cell) {
    switch (column) {
        case Column::name: {
            std::vector<std::string> hosts;
            add_hosts(hosts, cell);
            if (hosts.size() != 1 || cell.size() > 63)
                throw InputError("'{}' is not one host name of up to 63 characters.", cell);
            if (node.name.empty()) node.name = hosts[0];
            break;
        }
        case Column::mac: add_macs(node, cell); break;
        case Column::bmc:
            if (node.bmc.empty()) node.bmc = cell;
            break;
        case Column::leaf: node.leaf = cell; break;
        case Column::write_disk:
            for (const std::string& serial : split(cell, ",;|\n"))
                node.settings.push_back("write-disk=" + trim(serial));
            break;
        case Column::rail:
            parse_rail(cell);
            node.settings.push_back("rail=" + cell);
            break;
        case Column::node_class: node.settings.push_back(fmt::format("label={}={}", class_label, cell)); break;
        case Column::other:
            // An address with a login in it, such as https://USER:PASSWORD@HOST, is a credential too.
            if (!title.empty() && !(contains(cell, "@") && contains(cell, ":")))
                node.columns.emplace(title, cell);
            break;
        case Column::credential: break;
    }
}

// "node-10-0-0-5", from "https://10.0.0.5".
std::string name_from_bmc(const std::string& address) {
    const std::size_t start = address.find_last_of('@') + 1, scheme = address.find("://", start);
    const std::string rest = lower(address.substr(scheme == std::string::npos ? start : scheme + 3));
    return "node-" + file_safe(join(split(replace_all(rest, "/redfish/v1/systems", ""), ".:/[]"), "-"));
}

ListedNode node_in(const Row& row, const Cells& header, const std::vector<Column>& columns, ListUse use) {
    ListedNode node;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!is_blank(trim(row.cells[i]))) add_cell(node, columns[i], trim(header[i]), trim(row.cells[i]));
    }
    const bool has_address = !node.macs.empty() || !node.bmc.empty();
    if (!has_address && use == ListUse::judging && node.name.empty())
        throw InputError("This node has no name. Give the one that its report has.");
    if (!has_address && use == ListUse::booting)
        throw InputError(
            "This node has no MAC address. Give the address of the port that it boots from, or its BMC.");
    if (contains(node.leaf, "=")) throw InputError("A switch's name cannot contain '='.");
    if (node.name.empty())
        node.name = node.macs.empty() ? name_from_bmc(node.bmc) : name_from_mac(node.macs[0]);
    return node;
}

}  // namespace

std::string name_from_mac(const std::string& mac) { return "node-" + join(split(mac, ":"), ""); }

std::optional<std::string> canonical_mac(std::string_view text) {
    std::vector<std::string> groups = split(lower(text), ":-. '");
    if (groups.size() == 7 && groups[0] == "01") groups.erase(groups.begin());  // As PXELINUX writes it.
    if (groups.size() == 1 && groups[0].starts_with("0x")) groups[0].erase(0, 2);
    if (groups.empty() || 6 % groups.size() != 0) return std::nullopt;
    std::string digits;
    for (std::string& group : groups) {
        if (groups.size() == 6 && group.size() == 1) group.insert(0, "0");  // As macOS and Solaris do.
        if (group.size() != 12 / groups.size() ||
            group.find_first_not_of("0123456789abcdef") != std::string::npos)
            return std::nullopt;
        digits += group;
    }
    std::string mac;
    for (std::size_t i = 0; i < digits.size(); i += 2) mac += (i > 0 ? ":" : "") + digits.substr(i, 2);
    return mac;
}

std::vector<ListedNode> read_node_list(const fs::path& file, ListUse use) {
    const auto is_header = [&](const Cells& cells) {
        return std::ranges::any_of(cells, [&](const std::string& cell) {
            const Column column = column_named(cell);
            return column == Column::mac || column == Column::bmc ||
                   (column == Column::name && use == ListUse::judging);
        });
    };
    TextFile text(file, table_limit);
    Sheet sheet(text, {}, is_header,
                use == ListUse::booting ? "mac or bmc, and perhaps name and switch" : "name, mac or bmc");
    std::vector<Column> columns(sheet.header().size());
    std::ranges::transform(sheet.header(), columns.begin(), column_named);

    std::vector<ListedNode> nodes;
    std::map<std::string, std::size_t> first_lines;
    for (Row row; sheet.next(row);) {
        ListedNode& node = nodes.emplace_back(
            at_place(sheet.place(row), [&] { return node_in(row, sheet.header(), columns, use); }));
        node.place = sheet.place(row);
        std::vector<std::string> own = node.macs;
        own.push_back(lower(node.name));
        for (const std::string& setting : node.settings) {
            const std::string address =
                setting.starts_with("rail=") ? parse_rail(setting.substr(5)).address : "";
            if (contains(address, "/")) own.push_back(address.substr(0, address.find('/')));
        }
        // A node may be named by its own address.
        std::ranges::sort(own);
        own.erase(std::unique(own.begin(), own.end()), own.end());
        for (const std::string& word : own) {
            if (const auto [first, is_new] = first_lines.emplace(word, row.line); !is_new)
                throw InputError("{}: {} is on line {} too. Give each node one row, and addresses of its own.",
                                 sheet.place(row), word, first->second);
        }
    }
    if (nodes.empty()) throw InputError("{}: lists no node. Add a row for each.", file.string());
    return nodes;
}

}  // namespace assay::suite
