#include "report/load/repair_sheet.h"

#include <regex>

#include "report/base/text.h"
#include "report/input/sheet.h"

namespace assay::report {
namespace {

struct RepairColumns {
    std::optional<std::size_t> node, part, action, date, ticket;

    explicit RepairColumns(const Cells& header)
        : node(find_column(header, "node nodename host hostname server name")),
          part(find_column(header, "oldserial oldpart part partserial serial serialnumber sn")),
          action(find_column(header, "action")),
          date(find_column(header, "date repairdate")),
          ticket(find_column(header, "ticket ticketid ticketnumber rma rmanumber case")) {}

    bool are_all_there() const { return node && part && action && date && ticket; }
};

std::string repaired_part_in(const std::string& cell) {
    static const std::regex rounded(R"(\d[.,]\d+E\+\d+)", std::regex::icase);
    static const std::regex label(R"(^('|(s/?n|serial)[: ]+))", std::regex::icase);
    if (std::regex_match(cell, rounded))
        throw InputError("A spreadsheet has rounded the serial '{}'. Write it again, with 'SN ' in front.",
                         cell);
    return is_blank(cell) ? "" : std::regex_replace(cell, label, "");
}

RepairAction repair_action_in(const std::string& cell) {
    const std::string word = lower(cell);
    if (word == "replaced" || word == "replace" || word == "replacement") return RepairAction::replaced;
    if (word == "repaired" || word == "repair") return RepairAction::repaired;
    throw InputError("'{}' is not an action. Write 'replaced' if the part was taken out, or else 'repaired'.",
                     cell);
}

Repair repair_in(const Cells& cells, const RepairColumns& columns, DateOrder order) {
    constexpr std::size_t longest = 200;
    for (const auto& column : {columns.node, columns.part, columns.action, columns.date, columns.ticket}) {
        if (cells[*column].size() > longest)
            throw InputError("A cell has more than {} characters. Put remarks in a column of their own.",
                             longest);
    }
    Repair repair{.node = cells[*columns.node],
                  .part = repaired_part_in(cells[*columns.part]),
                  .action = repair_action_in(cells[*columns.action]),
                  .date = read_date(cells[*columns.date], order),
                  .ticket = is_blank(cells[*columns.ticket]) ? "" : cells[*columns.ticket]};
    if (repair.node.empty()) throw InputError("The row has no node. Give the name that its report has.");
    if (repair.date.size() != std::string_view("2026-04-03").size())
        throw InputError("'{}' is not one day. Write it as 2026-04-03.", cells[*columns.date]);
    return repair;
}

}  // namespace

std::vector<Repair> read_repair_sheet(const fs::path& file) {
    TextFile text(file, written_limit);
    Sheet sheet(
        text, {}, [](const Cells& cells) { return RepairColumns(cells).are_all_there(); },
        "node, part, action, date and ticket");
    const RepairColumns columns(sheet.header());
    const DateOrder order = sheet.order_in({*columns.date});
    std::vector<Repair> repairs;
    std::map<std::string, std::size_t> first_lines;
    for (Row row; sheet.next(row);) {
        if (is_blank(row.cells[*columns.action]) && is_blank(row.cells[*columns.date]))
            continue;  // Not done yet.
        Repair& repair = repairs.emplace_back(
            at_place(sheet.place(row), [&] { return repair_in(row.cells, columns, order); }));
        repair.place = fmt::format("{}:{}", file.filename().string(), row.line);
        // A row that was pasted twice would let one repair count for two retests.
        const std::string key = lower(join(
            {repair.node, repair.part, std::string(name_of(repair.action)), repair.date, repair.ticket}, "\n"));
        if (const auto [first, is_new] = first_lines.emplace(key, row.line); !is_new)
            throw InputError("{}: this repair is on line {} too. Remove one, or give each its own ticket.",
                             sheet.place(row), first->second);
    }
    return repairs;
}

}  // namespace assay::report
