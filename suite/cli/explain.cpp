#include "report/catalog/rules.h"
#include "suite/cli/commands.h"

namespace assay::suite {
namespace {

struct ExplainOptions {
    bool json = false;
    std::string rule;
};

ExitCode explain(const ExplainOptions& options) {
    const std::string id = canonical_name(options.rule);
    const RuleInfo* rule = find_rule(id);
    if (rule == nullptr) {
        std::vector<std::string> known;
        for (const RuleInfo& other : rule_registry()) known.emplace_back(other.id);
        const std::optional<std::string> near = nearest(id, known);
        throw InputError("There is no rule '{}'. {}", options.rule,
                         near ? "Did you mean '" + *near + "'?" : "The manual lists them all in findings.md.");
    }
    if (options.json) {
        print_json({{"rule", rule->id},
                    {"severity", rule->severity},
                    {"meaning", rule->meaning},
                    {"action", rule->action},
                    {"can_be_intended", rule->can_be_intended}});
        return exit_done;
    }
    std::string text = fmt::format("{} ({})\n\n{}\n{}", rule->id, rule->severity, wrap(rule->meaning),
                                   wrap(std::string("What to do: ") + rule->action));
    if (rule->can_be_intended)
        text += "\n" + wrap(fmt::format(
                           R"(If this is how the machine is meant to be, add intended = ["{}"] to the order.)",
                           rule->id));
    print(text);
    return exit_done;
}

}  // namespace

void add_explain(CLI::App& app, int& status) {
    const auto [command, options] = add_command(
        app, "explain", "Say what a finding's rule means, and what to do about it", status, explain);
    command->add_option("rule", options->rule, "The rule's id, such as slow-gpu")
        ->type_name("RULE")
        ->required();
}

}  // namespace assay::suite
