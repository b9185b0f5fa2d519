#include "report/import/import.h"

#include "report/console/console_report.h"
#include "report/input/dates.h"
#include "report/render/sections.h"
#include "report/sign/encoding.h"
#include "report/verdict/node/verdict.h"
#include "suite/cli/page_flags.h"
#include "suite/run/run.h"

namespace assay::suite {
namespace {

struct ImportFlags {
    bool json = false;
    std::vector<std::string> files, labels;
    std::string out, name, key, operation, job;
    std::string platform = "unknown";
    std::optional<int> ranks, hosts;
};

Report imported_report(const ImportFlags& flags, Imported imported) {
    Settings settings;
    for (const std::string& label : flags.labels) apply_setting(settings, {"label", label, "--label"});
    const auto platform = enum_named<PlatformKind>(canonical_name(flags.platform));
    if (!platform) throw InputError("--platform: '{}' is not known. Use bare-metal or vm.", flags.platform);
    std::string started = shown_time(std::time(nullptr)) + fmt::format(":{:02}Z", std::time(nullptr) % 60);
    std::ranges::replace(started, ' ', 'T');

    const std::string id = hex(random_bytes(16));
    const fs::path folder = (fs::absolute(flags.out) / "").lexically_normal().parent_path();
    Report report{.schema = report_schema,
                  .run = {.id = id,
                          .started = started,
                          .plan = "import",
                          .labels = settings.labels,
                          .versions = {{"assay", assay_version()}}},
                  .node = {.id = id,
                           .name = flags.name.empty() ? folder.filename().string() : flags.name,
                           .platform = imported.platform},
                  .inventory = std::move(imported.inventory),
                  .measurements = std::move(imported.measurements),
                  .gpu_telemetry = std::move(imported.gpu_telemetry),
                  .health = std::move(imported.health)};
    if (platform != PlatformKind::unknown) report.node.platform.kind = *platform;
    report.run.imported = std::move(imported.files);
    apply_verdict(report);
    return report;
}

// A serial console's log holds a whole report, which is recovered as it was signed.
ExitCode recover_from_console(const ImportFlags& flags, const ConsoleLog& log) {
    if (flags.files.size() > 1 || !flags.labels.empty() || !flags.name.empty() || !flags.key.empty())
        throw InputError(
            "{}: holds a signed report, which cannot be changed. Import it alone, with only --out.",
            log.file.string());
    import_console_report(log.text, log.file, flags.out);
    print(flags.json ? read_file(fs::path(flags.out) / report_file)
                     : fmt::format("Report   {}\nCheck it with 'assay verify'.\n", printable(flags.out)));
    return exit_done;
}

ExitCode import_outputs(const ImportFlags& flags) {
    Imported imported = import_files({flags.files.begin(), flags.files.end()},
                                     {flags.ranks, flags.hosts, flags.operation, flags.job});
    if (imported.console_log) return recover_from_console(flags, *imported.console_log);
    const Key key = flags.key.empty() ? Key::generate() : Key::load_private(flags.key);
    for (const std::string& note : imported.notes) warn(note);
    const Report report = imported_report(flags, std::move(imported));
    const Files files = report_files(report);
    write_signed_folder(flags.out, files, key);

    std::string text;
    for (const ImportedFile& file : report.run.imported)
        text += printable(fmt::format("Read     {} ({})", file.file, file.tool)) + "\n";
    const Verdict& verdict = report.verdict;
    text += wrap(printable(fmt::format("Verdict  {}: {}", name_of(verdict.result), verdict.scope)), 9);
    for (const Finding& f : verdict.findings)
        text += wrap(
            printable(fmt::format("Finding  {} [{}] {}", name_of(f.severity), f.rule, finding_text(f))), 9);
    print(flags.json
              ? files.at(report_file)
              : text + fmt::format("Report   {}\nSigner   {}\n", printable(flags.out), key.fingerprint()));
    return exit_done;
}

}  // namespace

void add_import(CLI::App& app, int& status) {
    const auto [command, flags] = add_command(
        app, "import", "Make a report from other tools' output, or a console log", status, import_outputs);
    command
        ->add_option("files", flags->files,
                     "Output of a benchmark, such as OSU, nccl-tests, fio or HPL; of an application, such as "
                     "GROMACS or vLLM; or of "
                     "dmesg, nvidia-smi -q -x, dmidecode or lspci -vvv")
        ->type_name("FILE")
        ->required();
    add_valued(*command, "--out", flags->out, "DIR", "The report folder to create")->required();
    add_valued(*command, "--label", flags->labels, "KEY=VALUE", "A label to record in the report");
    add_valued(*command, "--name", flags->name, "TEXT",
               "The node's name in the report (default: the folder's name)");
    add_valued(*command, "--key", flags->key, "FILE", "The private key to sign with (default: a new key)");
    add_valued(*command, "--platform", flags->platform, "bare-metal|vm", "What the files were measured on");
    add_valued(*command, "--ranks", flags->ranks, "N",
               "The number of ranks of a collective or a job, if the output does not say")
        ->check(CLI::Range(1, 1 << 24));
    add_valued(*command, "--hosts", flags->hosts, "N",
               "The number of hosts that it ran on, if the output does not say")
        ->check(CLI::Range(1, 1 << 24));
    add_valued(*command, "--operation", flags->operation, "NAME",
               "The collective that nccl-tests ran, if the output does not say");
    add_valued(*command, "--job", flags->job, "NAME",
               "A name for an application's work. Give the same one only to runs of the same input");
}

}  // namespace assay::suite
