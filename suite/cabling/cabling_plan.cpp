#include "report/base/text.h"
#include "report/input/sheet.h"
#include "suite/cabling/readers.h"

namespace assay::suite {
namespace {

struct PlanSide {
    std::optional<std::size_t> device, port;
};

struct PlanColumns {
    std::array<PlanSide, 2> sides;
    std::optional<std::size_t> label;
};

// Each of `sides` before or after each of `kinds`, as `find_column` takes them.
std::string column_spellings(std::string_view sides, std::string_view kinds) {
    std::string names;
    for (const std::string& kind : split(kinds, " ")) {
        for (const std::string& side : split(sides, " ")) names += fmt::format("{0}{1} {1}{0} ", side, kind);
    }
    return names;
}

PlanSide plan_side(const Cells& header, const std::string& words) {
    PlanSide side{
        find_column(header, column_spellings(words, "device devicename hostname host node switch") + words +
                                " " + column_spellings(words, "name")),
        find_column(header, column_spellings(words, "port portnumber portname interface adapter hca nic"))};
    // In NetBox's form, "name" beside "device" is the port's. A plain "port" belongs to the column before it.
    if (const auto name = find_column(header, column_spellings(words, "name"));
        !side.port && name != side.device)
        side.port = name;
    const std::size_t next = side.device.value_or(header.size()) + 1;
    if (!side.port && next < header.size() &&
        find_column({header[next]}, "port interface device adapter hca nic rail"))
        side.port = next;
    return side;
}

PlanColumns plan_columns(const Cells& header) {
    PlanColumns columns{
        {plan_side(header, "from source src a aend enda sidea local"),
         plan_side(header, "to destination dest dst target b z bend zend endb endz sideb sidez remote peer")},
        find_column(header, "label cablelabel cable cableid")};
    if (!columns.sides[0].device || !columns.sides[1].device)
        columns.sides = {plan_side(header, "host node server"), plan_side(header, "switch leaf tor")};
    return columns;
}

PlannedCable planned_cable(const Row& row, const PlanColumns& columns) {
    const auto cell = [&](const std::optional<std::size_t>& column) {
        const std::string text = column ? trim(row.cells[*column]) : "";
        return is_blank(text) ? "" : text;
    };
    // A spreadsheet may have made a number of the port.
    const auto port = [&](const PlanSide& side) {
        const std::string text = cell(side.port);
        const auto mark = text.find_first_of(".,");
        const bool is_whole = mark != std::string::npos && parse_number<int>(text.substr(0, mark)) &&
                              parse_number<int>(text.substr(mark + 1)) == 0;
        return is_whole ? text.substr(0, mark) : text;
    };
    const auto& [from, to] = columns.sides;
    return {cell(from.device), port(from),          cell(to.device),
            port(to),          cell(columns.label), static_cast<std::int64_t>(row.line)};
}

}  // namespace

std::vector<PlannedCable> read_cabling_plan(const fs::path& file) {
    const auto has_both_sides = [](const Cells& cells) {
        const PlanColumns columns = plan_columns(cells);
        return columns.sides[0].device && columns.sides[1].device;
    };
    TextFile text(file, table_limit);
    Sheet sheet(text, {}, has_both_sides, "from, from port, to and to port");
    const PlanColumns columns = plan_columns(sheet.header());
    // If it were ignored, the cables would pass on any port.
    for (std::size_t column = 0; column < sheet.header().size(); ++column) {
        const bool lacks_a_port = !columns.sides[0].port || !columns.sides[1].port;
        const auto is_port = [&](const PlanSide& side) { return side.port == column; };
        if (lacks_a_port && contains(squeezed(sheet.header()[column]), "port") &&
            std::ranges::none_of(columns.sides, is_port))
            throw InputError(
                "{}: it is not clear which end the column '{}' is about. Name it 'from port' or 'to port'.",
                file.string(), sheet.header()[column]);
    }
    std::vector<PlannedCable> plan;
    std::map<std::string, std::pair<std::string, std::size_t>> taken;  // A port's other end, and its line.
    for (Row row; sheet.next(row);) {
        const PlannedCable cable = planned_cable(row, columns);
        if (cable.from.empty() && cable.to.empty() && cable.from_port.empty() && cable.to_port.empty())
            continue;
        if (cable.from.empty() || cable.to.empty())
            throw InputError("{}: this cable lacks the device at one end. Name both, or remove the row.",
                             sheet.place(row));
        const std::string from = cable.from + " port " + cable.from_port,
                          to = cable.to + " port " + cable.to_port;
        // A plan that goes switch by switch lists each cable between switches twice.
        bool is_repeat = false;
        for (const auto& [port, near, far] :
             {std::tuple{cable.from_port, from, to}, {cable.to_port, to, from}}) {
            if (port.empty()) continue;
            const auto [first, is_new] = taken.emplace(lower(near), std::pair{lower(far), row.line});
            if (first->second.first != lower(far))
                throw InputError("{}: {} has another cable on line {}. Correct one of the two.",
                                 sheet.place(row), near, first->second.second);
            is_repeat = is_repeat || !is_new;
        }
        if (!is_repeat) plan.push_back(cable);
    }
    if (plan.empty()) throw InputError("{}: lists no cable. Add a row for each.", file.string());
    return plan;
}

}  // namespace assay::suite
