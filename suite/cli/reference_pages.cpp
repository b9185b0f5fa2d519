#include "suite/cli/reference_pages.h"

#include "report/base/text.h"
#include "report/catalog/rules.h"
#include "suite/config/setting_table.h"

namespace assay::suite {
namespace {

constexpr const char* generated_note =
    "<!-- ci/docs writes this page from the program's own table. Edit the table, not the page. -->\n";

std::string markdown_row(const std::vector<std::string>& cells) {
    std::string row = "|";
    for (const std::string& cell : cells)
        row += " " + replace_all(cell, "|", "\\|") + (cell.empty() ? "|" : " |");
    return row + "\n";
}

std::string notes_on(const SettingInfo& setting) {
    std::vector<std::string> notes;
    if (setting.repeats) notes.emplace_back("May be repeated");
    if (setting.in_image == InImage::needs_a_folder) notes.emplace_back("Not in the image");
    if (setting.in_fleet == InFleet::per_node)
        notes.emplace_back("Under `assay serve`, a column of the node list");
    if (setting.in_fleet == InFleet::set_by_collector || setting.in_fleet == InFleet::refused)
        notes.emplace_back("Not under `assay serve`");
    return join(notes, ". ");
}

std::string settings_rows(bool of_run) {
    std::string rows =
        "| Setting | Value | What it does | Default | Notes |\n| --- | --- | --- | --- | --- |\n";
    for (const SettingInfo& setting : setting_table()) {
        if ((setting.used_by == UsedBy::run) != of_run) continue;
        rows += markdown_row({fmt::format("`{}`", setting.name), fmt::format("`{}`", setting.placeholder),
                              setting.help, setting.default_value, notes_on(setting)});
    }
    return rows;
}

}  // namespace

std::string settings_page() {
    return std::string(generated_note) +
           "# Settings\n\n"
           "A setting has one name wherever you give it: as a flag (`--plan quick`), in a TOML file (`plan = "
           "\"quick\"`), on the image's\n"
           "kernel command line (`assay.plan=quick`) or in a cloud's user data. [Commands](commands.md) "
           "describes the files.\n\n"
           "A `TIME` is written as `90s`, `10m`, `1h30min`, `2d` or `2w`, and a `SIZE` as `512 MiB` or `64 "
           "GB`. Yes and no may also be\n"
           "written as `true` and `false`, `on` and `off`, or `1` and `0`.\n\n"
           "## For `assay run` and the image\n\n" +
           settings_rows(true) + "\n## For the image only\n\n" + settings_rows(false);
}

std::string findings_page() {
    std::string page =
        std::string(generated_note) +
        "# Findings\n\n"
        "Each finding in a verdict has a rule id. Look it up here, or run `assay explain RULE`. The worst "
        "severity decides the\n"
        "[verdict](verdict.md): reject, then incomplete. Warnings alone accept.\n\n"
        "An order can list the rules marked with a star as [intended](orders.md). They then only warn.\n";
    std::optional<Topic> topic;
    for (const RuleInfo& rule : rule_registry()) {
        if (std::exchange(topic, rule.topic) != rule.topic)
            page += fmt::format(
                "\n## {}\n\n| Rule | Severity | What it means | What to do |\n| --- | --- | --- | --- |\n",
                name_of(rule.topic));
        page += markdown_row({fmt::format("`{}`{}", rule.id, rule.can_be_intended ? " \\*" : ""), rule.severity,
                              rule.meaning, rule.action});
    }
    return page;
}

}  // namespace assay::suite
