// A page for a terminal, and as Markdown.
#include <fmt/core.h>

#include <algorithm>

#include "report/base/text.h"
#include "report/render/page.h"

namespace assay::report {
namespace {

bool has_rows(const Table& table) { return !table.rows.empty(); }

std::string hanging(const std::string& text, const std::string& indent) {
    return wrap(indent + printable(text), indent.size() + 2);
}

std::string indented_table(const Table& table) {
    std::string text;
    bool starts_line = true;
    for (const char letter : as_text(table, terminal_columns - 2)) {
        if (starts_line && letter != '\n') text += "  ";
        text += letter;
        starts_line = letter == '\n';
    }
    return text;
}

// Escapes markup, and also text that would become a link, a mention or a list.
std::string markdown_escaped(std::string_view raw) {
    const std::string text = printable(raw);
    const auto first_word = text.find_first_not_of("0123456789 ");
    std::string safe;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const std::string_view letter(&text[i], 1);
        const bool starts_list =
            i == first_word && contains("-+.)=", letter) && !contains("0123456789", text.substr(i + 1, 1));
        const bool starts_link =
            text.compare(i, 3, "://") == 0 || (i >= 3 && lower(text.substr(i - 3, 4)) == "www.");
        if (contains("<>&", letter)) {
            safe += text[i] == '<' ? "&lt;" : text[i] == '>' ? "&gt;" : "&amp;";
        } else {
            safe += contains("\\`*_[]|~#!$@", letter) || starts_list || starts_link ? "\\" : "";
            safe += letter;
        }
    }
    return safe;
}

std::string markdown_table(const Table& table) {
    const std::size_t columns = std::max(table.header.size(), table.rows.front().size());
    const auto line_of = [&](std::vector<std::string> cells) {
        cells.resize(columns);
        for (std::string& cell : cells) cell = markdown_escaped(cell);
        return "| " + join(cells, " | ") + " |\n";
    };
    std::string text = table.title.empty() ? "\n" : "\n### " + markdown_escaped(table.title) + "\n\n";
    text += line_of(table.header) + "| " + join(std::vector<std::string>(columns, "---"), " | ") + " |\n";
    for (const auto& row : table.rows) text += line_of(row);
    return text;
}

}  // namespace

std::string page_text(const Page& page) {
    std::string text = hanging(page.headline, "");
    for (const std::string& reason : page.reasons) text += hanging(reason, "  ");
    for (const Section& section : page.sections) {
        if (section.lines.empty() && std::ranges::none_of(section.tables, has_rows)) continue;
        text += "\n" + hanging(section.title, "");
        for (const std::string& line : section.lines) text += hanging(line, "  ");
        for (const Table& table : section.tables) text += indented_table(table);
    }
    return text;
}

std::string page_markdown(const Page& page) {
    const auto list_of = [](const std::vector<std::string>& lines) {
        std::string list = lines.empty() ? "" : "\n";
        for (const std::string& line : lines) list += "- " + markdown_escaped(line) + "\n";
        return list;
    };
    std::string text = fmt::format("# {}\n\n**{}**\n{}", markdown_escaped(page.title),
                                   markdown_escaped(page.headline), list_of(page.reasons));
    for (const Section& section : page.sections) {
        if (section.lines.empty() && std::ranges::none_of(section.tables, has_rows)) continue;
        text += "\n## " + markdown_escaped(section.title) + "\n" + list_of(section.lines);
        for (const Table& table : section.tables) text += has_rows(table) ? markdown_table(table) : "";
    }
    return text;
}

}  // namespace assay::report
